//! The kinds of object, and the levels of access to each.
//!
//! Juju has no separate privileges. Each kind has a ladder of levels, such as `read`, `write` and
//! `admin` on a model, and a level includes those below it.

use std::sync::{Arc, LazyLock};

use regrant_core::backend::{Grading, Kind, KindId, Place, Privileges, Vocabulary};

pub(crate) const CONTROLLER: KindId = KindId(0);
/// JAAS's audit log. A policy has no key for it, and only offboarding changes it.
pub(crate) const AUDIT_LOG: KindId = KindId(1);
pub(crate) const CLOUD: KindId = KindId(2);
pub(crate) const MODEL: KindId = KindId(3);
pub(crate) const OFFER: KindId = KindId(4);
/// One of the Juju controllers behind JAAS. Only JAAS has the kinds from this one on.
pub(crate) const BACKING_CONTROLLER: KindId = KindId(5);
/// Any other relation to anything in JAAS, such as `administrator on serviceaccount-ci`. As with
/// the audit log, only offboarding changes it.
pub(crate) const OTHER_PERMISSION: KindId = KindId(6);

/// An index into a kind's [`levels`]. An `Option<Level>` is `None` for no access, which compares as
/// lower than any level.
pub(crate) type Level = usize;

/// The lowest level on the controller.
pub(crate) const LOGIN: Level = 0;
/// The lowest level on an offer that keeps its relations running.
pub(crate) const CONSUME: Level = 1;

static VOCABULARY: LazyLock<Arc<Vocabulary>> = LazyLock::new(|| {
    let mut vocabulary = Vocabulary::default();
    vocabulary.kinds = vec![
        ladder(
            "controller",
            "controllers",
            Place::System,
            &["login", "superuser"],
        ),
        ladder("audit log", "audit logs", Place::System, &["read"]),
        ladder(
            "cloud",
            "clouds",
            Place::Standalone,
            &["add-model", "admin"],
        ),
        ladder(
            "model",
            "models",
            Place::Standalone,
            &["read", "write", "admin"],
        ),
        ladder(
            "offer",
            "offers",
            Place::Standalone,
            &["read", "consume", "admin"],
        ),
        ladder(
            "backing controller",
            "backing controllers",
            Place::Standalone,
            &["add-model", "admin"],
        ),
        ladder("permission", "permissions", Place::Standalone, &["granted"]),
    ];
    Arc::new(vocabulary)
});

fn ladder(
    name: &'static str,
    plural: &'static str,
    place: Place,
    levels: &'static [&'static str],
) -> Kind {
    let mut kind = Kind::new(name, plural, place, levels);
    kind.grading = Grading::Ladder;
    // Being the owner in a model's name gives no access.
    kind.has_owner = false;
    kind
}

/// The vocabulary with every kind.
pub(crate) fn vocabulary() -> Arc<Vocabulary> {
    VOCABULARY.clone()
}

pub(crate) fn kind(id: KindId) -> &'static Kind {
    VOCABULARY.kind(id)
}

/// The names of a kind's levels, from the lowest up.
pub(crate) fn levels(id: KindId) -> &'static [&'static str] {
    kind(id).privileges
}

/// The highest level, whose holders administer the object: `superuser` on the controller, and
/// `admin` elsewhere.
pub(crate) fn admin_level(kind: KindId) -> Level {
    levels(kind).len() - 1
}

pub(crate) fn admin_level_name(kind: KindId) -> &'static str {
    level_name(kind, Some(admin_level(kind)))
}

/// A level as a policy writes it, which is `none` for no access.
pub(crate) fn level_name(kind: KindId, level: Option<Level>) -> &'static str {
    let Some(level) = level else {
        return "none";
    };
    levels(kind).get(level).unwrap_or(&"none")
}

/// What is stored for someone at `level`: that level alone, without those that it includes.
pub(crate) fn as_privileges(level: Option<Level>) -> Privileges {
    match level {
        Some(level) => Privileges::one(level),
        None => Privileges::NONE,
    }
}

/// JAAS's relation for each level. Anyone may log in to JAAS, so `login` has none.
pub(crate) fn jaas_relations(kind: KindId) -> &'static [&'static str] {
    match kind {
        OFFER => &["reader", "consumer", "administrator"],
        MODEL => &["reader", "writer", "administrator"],
        CLOUD | BACKING_CONTROLLER => &["can_addmodel", "administrator"],
        AUDIT_LOG => &["audit_log_viewer"],
        CONTROLLER => &["", "administrator"],
        _ => &[],
    }
}
