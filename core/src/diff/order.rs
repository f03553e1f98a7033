//! The order of changes, which leaves no gap wherever a run dies.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use crate::model::{Action, Cause, Change, KindId, ObjectId, PrincipalId, SortName, State};
use crate::wanted::Wanted;

/// Whatever gives comes before whatever takes. The exception is an offboarding, which waits for
/// nothing that it does not need.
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

/// A change's place in the plan. Only the first two fields matter to the server. The others make
/// every run list the same changes in the same order, whatever ids its read gave.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SortKey<'a> {
    stage: Stage,
    /// A chain of options is taken from its far end.
    depth: Reverse<u32>,
    is_stand_in: bool,
    is_inherited: bool,
    kind: Option<KindId>,
    container: Vec<SortName<'a>>,
    principal: &'a str,
    role: &'a str,
    object: Option<SortName<'a>>,
    owner: Option<&'a str>,
    action: Action,
}

pub(super) fn sort(state: &State, wanted: &Wanted, changes: &mut [Change]) {
    let waiting = leavers_that_wait(state, changes);
    changes.sort_by_cached_key(|change| {
        sort_key(state, change, stage(state, wanted, change, &waiting))
    });
}

fn sort_key<'a>(state: &'a State, change: &Change, stage: Stage) -> SortKey<'a> {
    let mut key = SortKey {
        stage,
        depth: Reverse(0),
        is_stand_in: false,
        is_inherited: false,
        kind: None,
        container: Vec::new(),
        principal: state.name(change.principal),
        role: "",
        object: None,
        owner: None,
        action: change.action.clone(),
    };
    if let Action::Join { role, .. } | Action::Leave { role, .. } = change.action {
        key.role = state.name(role);
    }
    if let Action::Leave { depth, .. } | Action::Revoke { depth, .. } = change.action {
        key.depth = Reverse(depth);
    }
    if let Some(&first) = change.objects.first() {
        let object = state.object(first);
        key.is_stand_in = object.is_stand_in();
        key.is_inherited = object.is_inherited();
        key.kind = Some(object.kind);
        key.container = state.sort_key(object.parent);
        key.object = Some(state.sort_name(first));
        key.owner = state.owner_name(first);
    }
    key
}

fn stage(
    state: &State,
    wanted: &Wanted,
    change: &Change,
    waiting: &FxHashSet<PrincipalId>,
) -> Stage {
    let usual = usual_stage(state, change);
    if !matches!(change.cause, Cause::Offboarded(_)) {
        return usual;
    }
    match change.action {
        Action::Alter { .. } => Stage::LeaversLogins,
        Action::EndSessions => Stage::LeaversSessions,
        // A dropout joins the role of former logins before they leave that of current ones.
        Action::Join { .. } => usual,
        Action::Leave { role, .. }
            if wanted.marks_logins(role) && wanted.has_dropped_out(change.principal) =>
        {
            usual
        }
        _ if waiting.contains(&change.principal) => usual,
        Action::Revoke { .. } if usual == Stage::RevokesOnColumns => Stage::LeaversColumns,
        Action::Revoke { .. } => Stage::LeaversPrivileges,
        _ => Stage::LeaversRoles,
    }
}

fn usual_stage(state: &State, change: &Change) -> Stage {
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
        Action::Revoke { .. } | Action::Disown => match change.objects.first().copied() {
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

/// The leavers whose grants and memberships must keep their usual place: someone has access through
/// them, or their revokes rest on other changes. Their login ends first all the same.
fn leavers_that_wait(state: &State, changes: &[Change]) -> FxHashSet<PrincipalId> {
    let mut waiting = FxHashSet::default();
    let offboardings: Vec<&Change> = changes
        .iter()
        .filter(|change| matches!(change.cause, Cause::Offboarded(_)))
        .collect();
    if offboardings.is_empty() {
        return waiting;
    }

    for row in &state.memberships {
        if !row.is_system_granted && Some(row.member) != state.login {
            waiting.insert(row.role);
        }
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
            Action::Join { .. } if Some(change.principal) == state.login => {
                login_gains_a_role = true
            }
            _ => {}
        }
    }

    // The authority to revoke may come only with the login's new role, or with the new owner.
    for change in offboardings {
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
