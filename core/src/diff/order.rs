//! The order of changes, which leaves no gap wherever a run dies.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use crate::model::{Action, Cause, Change, ObjectId, PrincipalId, State};

/// Whatever gives comes before whatever takes, but for an offboarding, which waits for nothing that it does not need.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    LeaversRoles,
    LeaversLogins,
    LeaversSessions,
    LeaversColumns,
    LeaversPrivileges,
    NewRoles,
    Attributes,
    NewMemberships,
    Grants,
    Owners,
    GrantsToOldOwners,
    Promotions,
    /// A table's revoke would clear its columns.
    RevokesOnColumns,
    /// A grantor needs its way into a container for as long as it revokes what is in there.
    RevokesInSchemas,
    RevokesInDatabases,
    OtherRevokes,
    Demotions,
    EndedMemberships,
    MembershipsTurnedRound,
    AttributesSwitchedOff,
    DroppedRoles,
    ExpiredSessions,
}

pub(super) fn sort(state: &State, changes: &mut [Change]) {
    let waiting = leavers_that_wait(state, changes);
    changes.sort_by_cached_key(|change| {
        let first = change.objects.first().copied();
        // A chain of options is taken from its far end.
        let (role, depth) = match change.action {
            Action::Join { role, .. } => (state.name(role), 0),
            Action::Leave { role, depth, .. } => (state.name(role), depth),
            Action::Revoke { depth, .. } => ("", depth),
            _ => ("", 0),
        };
        let container = state.sort_key(first.and_then(|id| state.object(id).parent));
        let kind = first.map(|id| (state.object(id).is_future(), state.object(id).kind));
        let object = first.map(|id| {
            let object = state.object(id);
            (
                object.name(),
                object.signature(),
                object.owner.map(|owner| state.name(owner)),
            )
        });
        let stage = stage(state, change, &waiting);
        (
            stage,
            Reverse(depth),
            kind,
            container,
            state.name(change.principal),
            role,
            object,
            change.action.clone(),
        )
    });
}

fn stage(state: &State, change: &Change, waiting: &FxHashSet<PrincipalId>) -> Stage {
    let first = change.objects.first().copied();
    if matches!(change.cause, Cause::Offboarded(_)) {
        match change.action {
            Action::Alter { .. } => return Stage::LeaversLogins,
            Action::EndSessions => return Stage::LeaversSessions,
            _ if waiting.contains(&change.principal) => {}
            Action::Revoke { .. } if first.is_some_and(|id| state.is_column(id)) => {
                return Stage::LeaversColumns;
            }
            Action::Revoke { .. } => return Stage::LeaversPrivileges,
            _ => return Stage::LeaversRoles,
        }
    }
    match change.action {
        Action::Create(_) => Stage::NewRoles,
        Action::Alter { .. } if change.narrows() => Stage::AttributesSwitchedOff,
        Action::Alter { .. } => Stage::Attributes,
        Action::Join {
            after_leave: false, ..
        } => Stage::NewMemberships,
        Action::Join { .. } => Stage::MembershipsTurnedRound,
        Action::Grant {
            after_owner: false, ..
        } => Stage::Grants,
        Action::Grant { .. } => Stage::GrantsToOldOwners,
        Action::Own { .. } => Stage::Owners,
        Action::SetLevel { .. } if change.narrows() => Stage::Demotions,
        Action::SetLevel { .. } => Stage::Promotions,
        Action::Revoke { .. } => match first {
            Some(id) if state.is_column(id) => Stage::RevokesOnColumns,
            Some(id) if state.is_in_schema(id) => Stage::RevokesInSchemas,
            Some(id) if state.vocabulary.is_in_database(state.object(id).kind) => {
                Stage::RevokesInDatabases
            }
            _ => Stage::OtherRevokes,
        },
        Action::Leave { .. } => Stage::EndedMemberships,
        Action::Drop { .. } => Stage::DroppedRoles,
        Action::EndSessions => Stage::ExpiredSessions,
    }
}

/// The leavers whose grants and memberships must keep their usual place: someone has access through them, or their
/// revokes rest on other changes. Their login ends first all the same.
fn leavers_that_wait(state: &State, changes: &[Change]) -> FxHashSet<PrincipalId> {
    let mut waiting = FxHashSet::default();
    let of_leavers = || {
        changes
            .iter()
            .filter(|change| matches!(change.cause, Cause::Offboarded(_)))
    };
    if of_leavers().next().is_none() {
        return waiting;
    }
    for row in state
        .memberships
        .iter()
        .filter(|row| !row.is_system_granted && Some(row.member) != state.login)
    {
        waiting.insert(row.role);
    }
    let mut handed_over: FxHashSet<ObjectId> = FxHashSet::default();
    let mut login_gains_a_role = false;
    for change in changes {
        match change.action {
            Action::Revoke {
                grantor: Some(grantor),
                ..
            } => waiting.extend([grantor, change.principal]),
            Action::Leave {
                grantor: Some(grantor),
                ..
            } => waiting.extend([grantor]),
            Action::Own { .. } => handed_over.extend(&change.objects),
            Action::Join { .. } => login_gains_a_role |= Some(change.principal) == state.login,
            _ => {}
        }
    }
    for change in of_leavers() {
        let mut touched = change
            .objects
            .iter()
            .flat_map(|&id| state.self_and_containers(id));
        if login_gains_a_role || touched.any(|id| handed_over.contains(&id)) {
            waiting.insert(change.principal);
        }
    }
    waiting
}
