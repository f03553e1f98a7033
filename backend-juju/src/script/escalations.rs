//! Changes that give far more than they say: the hazards `superuser` and `widens`.

use std::collections::BTreeSet;

use regrant_core::backend::{Action, ObjectId, PrincipalId, Script, some_of};

use super::analysis::{Analysis, Demotion};
use crate::MAX_EXAMPLES;
use crate::kinds::{self, BACKING_CONTROLLER, CONTROLLER};
use crate::state::object_name;

/// Adds these hazards to `script`.
pub(super) fn report(analysis: &Analysis<'_>, script: &mut Script) {
    report_new_superusers(analysis, script);
    for demotion in &analysis.demotions {
        if demotion.to.is_none() {
            report_revoke_that_gives(analysis, demotion, script);
        }
    }
}

/// One grant to `everyone@external` or to a JAAS group makes many superusers, so this compares
/// everyone's effective level and does not go by the changes.
fn report_new_superusers(analysis: &Analysis<'_>, script: &mut Script) {
    let mut granted_on = BTreeSet::new();
    let mut has_new_members = false;
    for change in analysis.changes.iter().filter(|change| !change.narrows()) {
        granted_on.extend(change.objects.iter().copied());
        has_new_members |= matches!(change.action, Action::Join { .. });
    }
    let mut found = BTreeSet::new();
    for (id, object) in analysis.after.objects() {
        let is_controller = matches!(object.kind, CONTROLLER | BACKING_CONTROLLER);
        if is_controller && (has_new_members || granted_on.contains(&id)) {
            report_new_admins(analysis, id, &mut found, script);
        }
    }
}

/// `found` are the new administrators of JAAS itself, who need no mention for each backing
/// controller.
fn report_new_admins(
    analysis: &Analysis<'_>,
    controller: ObjectId,
    found: &mut BTreeSet<PrincipalId>,
    script: &mut Script,
) {
    let name = object_name(analysis.after, controller);
    let mut new_superusers = BTreeSet::new();
    for (id, principal) in analysis.after.principals() {
        if !analysis.wanted.is_offboarded(id)
            && analysis.levels_after.is_admin(id, controller)
            && !analysis.levels_before.is_admin(id, controller)
            && !found.contains(&id)
        {
            new_superusers.insert(principal.name.to_string());
            if name.kind == CONTROLLER {
                found.insert(id);
            }
        }
    }
    if !new_superusers.is_empty() {
        let what = match name.kind {
            CONTROLLER => "superuser, which administers every model and offer".to_owned(),
            _ => format!("admin on {name}, which administers every model and offer there"),
        };
        let message = format!("{what}, goes to {}", some_of(&new_superusers, MAX_EXAMPLES));
        script.hazard_about("superuser", new_superusers, message);
    }
}

/// Before 4.0, a user's own grant overrides a higher one of `everyone@external`. Revoking Bob's
/// `read` gives him `write` if that is what `everyone@external` has.
fn report_revoke_that_gives(analysis: &Analysis<'_>, revoke: &Demotion, script: &mut Script) {
    let Demotion {
        principal, object, ..
    } = *revoke;
    let Some(grant) = analysis.levels_after.grant(principal, object) else {
        return;
    };
    let level_before = analysis.levels_before.level(principal, object);
    if grant.granted_on != object || Some(grant.level) <= level_before {
        return;
    }
    let user = analysis.after.name(principal);
    let name = object_name(analysis.after, object);
    let message = format!(
        "without a grant of their own, {user} gets {} on {name} through {}",
        kinds::level_name(name.kind, Some(grant.level)),
        analysis.after.name(grant.holder)
    );
    script.hazard_about("widens", [user.to_owned(), name.text], message);
}
