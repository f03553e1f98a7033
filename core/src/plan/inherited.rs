//! Inherited grants and future owners that keep a policy from meaning what it says.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::SHOWN;
use crate::diff::Difference;
use crate::model::{ObjectId, PrincipalId, Privileges, State};
use crate::problems::{Problem, Problems};
use crate::wanted::{Clause, Effect, Wanted};
use crate::words::some_of;

fn has_inherited_grants(state: &State) -> bool {
    let mut objects = state.objects();
    objects.any(|(id, object)| object.is_inherited() && !state.entries(id).is_empty())
}

/// Reports each `revoke` on what its role inherits all the same. Such a policy would be in sync and
/// protect nothing.
pub(super) fn check_revokes(difference: &Difference<'_>, problems: &Problems) {
    let Difference { after, wanted, .. } = *difference;
    if !has_inherited_grants(after) {
        return;
    }
    let mut reported = FxHashSet::default();
    for (id, _) in after.objects() {
        for clause in wanted.clauses_on(id) {
            if !clause.effect.revokes_wholly() {
                continue;
            }
            for stand_in in after.inherited_above(id) {
                if let Some(problem) = outweighed(after, id, clause, stand_in)
                    && reported.insert((clause.span, stand_in))
                {
                    problems.error(problem);
                }
            }
        }
    }
}

/// The mistake, if a grant on `stand_in` gives what `clause` takes on the object `id`.
fn outweighed(state: &State, id: ObjectId, clause: &Clause, stand_in: ObjectId) -> Option<Problem> {
    let revoked = state.translate(clause.privileges, id, stand_in);
    let entry = state
        .entries(stand_in)
        .iter()
        .find(|entry| clause.is_about(entry.grantee) && entry.privileges.overlaps(revoked))?;

    let who = state.name(entry.grantee);
    let kind = state.kind(stand_in);
    let privileges = Vec::from_iter(kind.names(entry.privileges & revoked)).join(", ");
    let message = format!(
        "{who} has {privileges} on {}, and a revoke on {} cannot narrow that",
        state.describe(stand_in),
        state.describe(id),
    );
    let key = kind.plural.replace(' ', "_");
    let help = format!(
        "end that grant with `{{ from: {who}, privileges: [{privileges}], {key}: ['{}'], \
         inherited: true }}` under `revoke`, with all of that in scope, and grant what should stay",
        state.path(stand_in),
    );
    Some(Problem::new(clause.span, message).help(help))
}

/// An inherited grant that also reaches beyond the scope is not the policy's to revoke. If it gives
/// a managed role something in scope that no rule does, the target is not in sync all the same.
pub(super) fn beyond_scope(difference: &Difference<'_>) -> Option<String> {
    let Difference { after, wanted, .. } = *difference;
    if !has_inherited_grants(after) {
        return None;
    }
    let mut seen = FxHashSet::default();
    let mut unstated = BTreeSet::new();
    for (id, object) in after.objects() {
        if object.is_stand_in()
            || !wanted.is_in_scope(id)
            || !seen.insert((object.parent, object.kind, wanted.list_of(id)))
        {
            continue;
        }
        for stand_in in after.inherited_by(id) {
            for entry in after.entries(stand_in) {
                let who = entry.grantee;
                let held = after.translate(entry.privileges, stand_in, id);
                if wanted.is_managed(who) && !allowed(after, wanted, id, who).contains(held) {
                    let grant = format!("{} on {}", after.name(who), after.describe(stand_in));
                    unstated.insert(grant);
                }
            }
        }
    }
    if unstated.is_empty() {
        return None;
    }
    Some(format!(
        "managed roles inherit what no rule gives them, by grants that also reach out of scope: \
         {}; widen `scope` so that an apply revokes those, or state that access",
        some_of(unstated, SHOWN)
    ))
}

/// The same for a managed role that is the future owner of a database of which the scope has only
/// some schemas. No later plan would show what that gives it, since an owner is never drift.
pub(super) fn future_owners_beyond_scope(difference: &Difference<'_>) -> Option<String> {
    let Difference { after, wanted, .. } = *difference;
    if wanted.partly_in_scope.is_empty() {
        return None;
    }
    let mut unstated = BTreeSet::new();
    for (id, object) in after.objects() {
        if after.stands_for_new_objects(id)
            && object
                .parent
                .is_some_and(|it| !after.object(it).is_stand_in())
            && wanted.is_in_scope(id)
            && let Some(stand_in) = after.future_owner_of(id)
            && let Some(owner) = after.object(stand_in).owner
            && wanted.is_managed(owner)
            && !wanted.owners.contains_key(&stand_in)
        {
            unstated.insert(format!(
                "{} of {}",
                after.name(owner),
                after.describe(stand_in)
            ));
        }
    }
    if unstated.is_empty() {
        return None;
    }
    Some(format!(
        "managed roles are future owners by no rule, and that also reaches out of scope: {}; widen \
         `scope` so that an apply ends that, or state it under `owners`",
        some_of(unstated, SHOWN)
    ))
}

/// What the rules let `who` have on the object, directly or by inheritance.
fn allowed(state: &State, wanted: &Wanted, id: ObjectId, who: PrincipalId) -> Privileges {
    let mut allowed = wanted.reached(id, who, Effect::allows);
    for stand_in in state.inherited_by(id) {
        let stated = wanted.reached(stand_in, who, Effect::allows);
        allowed |= state.translate(stated, stand_in, id);
    }
    allowed
}
