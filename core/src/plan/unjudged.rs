//! The access that a plan did not judge, and that "in sync" must therefore name.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::{SHOWN, Unmanaged};
use crate::diff::Difference;
use crate::graph::RoleGraph;
use crate::model::{Implied, KindId, ObjectId, Place, Presence, PrincipalId, Privileges, State};
use crate::wanted::{Effect, Management, Wanted};
use crate::words::some_of;

/// What is held under a pattern that passes over the object, and so neither gives nor takes it.
pub(super) fn passed_over(&Difference { after, wanted, .. }: &Difference<'_>) -> Option<String> {
    let mut samples = BTreeSet::new();
    for (id, object) in after.objects() {
        if object.presence != Presence::ExactOnly {
            continue;
        }
        for entry in after.entries(id) {
            let who = entry.grantee;
            let mut unjudged = wanted.reached(id, who, |effect| effect == Effect::Spare);
            if wanted.is_managed(who) {
                unjudged |= wanted.reached(id, who, Effect::allows);
            }
            unjudged -= wanted.reached(id, who, Effect::grants);
            if Some(who) != object.owner && entry.privileges.overlaps(unjudged) {
                samples.insert(format!(
                    "{} on {}",
                    after.name(who),
                    after.describe_fully(id)
                ));
            }
        }
    }
    if samples.is_empty() {
        return None;
    }
    Some(format!(
        "a pattern passes over these, so only an exact name grants or revokes them: {}",
        some_of(samples, SHOWN)
    ))
}

/// What a pattern would have given or handed over, had it not skipped the object.
pub(super) fn skipped(&Difference { after, wanted, .. }: &Difference<'_>) -> Option<String> {
    let mut names = BTreeSet::new();
    for &id in &wanted.skipped {
        if !wanted.owners.contains_key(&id) && !wanted.grants_on(id) {
            names.insert(after.describe_fully(id));
        }
    }
    if names.is_empty() {
        return None;
    }
    Some(format!(
        "a pattern skips what came with an extension or a share; name it exactly to reach it: {}",
        some_of(names, SHOWN)
    ))
}

/// For each principal, why it is listed.
type Reasons = BTreeMap<PrincipalId, String>;

/// The undeclared superusers, and the undeclared principals with access in scope: their own, or a
/// role's that the policy did not give them. `holders` are those with access of their own.
pub(super) fn unmanaged(
    &Difference { after, wanted, .. }: &Difference<'_>,
    holders: BTreeSet<PrincipalId>,
) -> Vec<Unmanaged> {
    let mut reasons = Reasons::new();
    for id in holders {
        reasons.insert(id, "holds access in scope".to_owned());
    }
    for id in superusers(after, wanted) {
        if is_undeclared(after, wanted, id) {
            reasons.insert(id, "superuser".to_owned());
        }
    }
    add_members(after, wanted, &mut reasons);
    remove_role_of_database_owners(after, &mut reasons);

    let mut unmanaged = Vec::new();
    for (id, reason) in reasons {
        unmanaged.push(Unmanaged {
            principal: after.name(id).to_owned(),
            reason,
        });
    }
    unmanaged.sort_by(|a, b| a.principal.cmp(&b.principal));
    unmanaged
}

fn is_undeclared(state: &State, wanted: &Wanted, id: PrincipalId) -> bool {
    state.principal(id).exists
        && matches!(
            wanted.management(id),
            Management::Unmanaged | Management::OtherTeams
        )
}

/// Those with the attribute, and those whose level on the system itself reaches into everything,
/// unless the policy states their level there.
fn superusers(state: &State, wanted: &Wanted) -> Vec<PrincipalId> {
    let mut superusers = Vec::new();
    for (id, principal) in state.principals() {
        if principal.is("superuser") {
            superusers.push(id);
        }
    }
    for &system in state.children(None) {
        if state.kind(system).place != Place::System {
            continue;
        }
        let reaching_in = levels_that_reach_in(state, state.object(system).kind);
        for entry in state.entries(system) {
            if entry.privileges.overlaps(reaching_in)
                && !has_stated_level(wanted, system, entry.grantee)
            {
                superusers.push(entry.grantee);
            }
        }
    }
    superusers
}

fn levels_that_reach_in(state: &State, kind: KindId) -> Privileges {
    let mut levels = Privileges::NONE;
    for implied in &state.implied {
        if let Implied::Within { outer, needed, .. } = *implied
            && outer == kind
        {
            levels |= needed;
        }
    }
    levels
}

fn has_stated_level(wanted: &Wanted, id: ObjectId, who: PrincipalId) -> bool {
    wanted
        .clauses_on(id)
        .any(|clause| matches!(clause.effect, Effect::Level(_)) && clause.is_about(who))
}

/// Adds the undeclared members, at any depth, of the roles that have access.
fn add_members(state: &State, wanted: &Wanted, reasons: &mut Reasons) {
    let mut unstated = RoleGraph::default();
    for &row in &state.memberships {
        if !row.is_system_granted
            && is_undeclared(state, wanted, row.member)
            && !wanted.wants_membership(row.role, row.member)
        {
            unstated.add(row);
        }
    }

    let mut with_access = Vec::new();
    for (id, _) in state.principals() {
        if reasons.contains_key(&id)
            || !is_undeclared(state, wanted, id)
            || state.holds_everywhere(id)
        {
            with_access.push(id);
        }
    }

    // A member of several roles is listed under one. Depth first from the first name makes that the
    // same one in every run.
    with_access.sort_by_key(|&id| std::cmp::Reverse(state.name(id)));
    let mut visited = FxHashSet::default();
    while let Some(role) = with_access.pop() {
        if !visited.insert(role) {
            continue;
        }
        for row in unstated.direct_members(role) {
            reasons
                .entry(row.member)
                .or_insert_with(|| format!("member of {}", state.name(role)));
            with_access.push(row.member);
        }
    }
}

/// A role that stands for each database's owner says nothing new where those owners are listed
/// themselves.
fn remove_role_of_database_owners(state: &State, reasons: &mut Reasons) {
    for &id in state.children(None) {
        let is_owner_listed = state
            .object(id)
            .owner
            .is_some_and(|owner| reasons.contains_key(&owner));
        if state.is_database(id) && !is_owner_listed {
            return;
        }
    }
    for implied in &state.implied {
        if let Implied::DatabaseOwnerIn(role) = implied {
            reasons.remove(role);
        }
    }
}
