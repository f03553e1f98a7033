//! The kinds of object, each with its ladder of levels.

use std::sync::{Arc, LazyLock};

use regrant_core::backend::{Kind, KindId, Place, Privileges, Vocabulary};

pub(crate) const CONTROLLER: KindId = KindId(0);
/// JAAS's audit log. A policy has no key for it, and only offboarding changes it.
pub(crate) const AUDIT_LOG: KindId = KindId(1);
pub(crate) const CLOUD: KindId = KindId(2);
pub(crate) const MODEL: KindId = KindId(3);
pub(crate) const OFFER: KindId = KindId(4);

/// On the controller's ladder.
pub(crate) const LOGIN: usize = 0;
/// On an offer's ladder: the lowest level that keeps relations running.
pub(crate) const CONSUME: usize = 1;

static VOCABULARY: LazyLock<Arc<Vocabulary>> = LazyLock::new(|| {
    let ladder = |name, plural, place, levels| {
        let mut kind = Kind::new(name, plural, place, levels);
        // Being the owner in a model's name gives no access.
        (kind.is_ladder, kind.has_owner) = (true, false);
        kind
    };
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
    ];
    Arc::new(vocabulary)
});

pub(crate) fn vocabulary() -> Arc<Vocabulary> {
    VOCABULARY.clone()
}

pub(crate) fn kind(kind: KindId) -> &'static Kind {
    VOCABULARY.kind(kind)
}

/// The levels of a kind, from the lowest up.
pub(crate) fn levels(id: KindId) -> &'static [&'static str] {
    kind(id).privileges
}

/// The level that administers an object.
pub(crate) fn top(kind: KindId) -> usize {
    levels(kind).len() - 1
}

pub(crate) fn level_name(kind: KindId, level: Option<usize>) -> &'static str {
    level
        .and_then(|level| levels(kind).get(level))
        .unwrap_or(&"none")
}

/// What is stored for someone who is at `level`.
pub(crate) fn stored(level: Option<usize>) -> Privileges {
    level.map_or(Privileges::NONE, Privileges::one)
}

/// JAAS's relation for each level. Anyone may log in to JAAS, so `login` has none.
pub(crate) fn relations(kind: KindId) -> &'static [&'static str] {
    match kind {
        OFFER => &["reader", "consumer", "administrator"],
        MODEL => &["reader", "writer", "administrator"],
        CLOUD => &["can_addmodel", "administrator"],
        AUDIT_LOG => &["audit_log_viewer"],
        _ => &["", "administrator"],
    }
}
