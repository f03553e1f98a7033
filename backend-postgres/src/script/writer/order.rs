//! Which changes may share a statement, and which may not even share a transaction.

use regrant_core::backend::{
    Action, Cause, Change, Difference, Edge, PrincipalId, RoleGraph, State,
};
use rustc_hash::FxHashSet;

use crate::script::Input;
use crate::script::group::StepGroup;

/// The parts of a plan that share no transaction, so that a failure in one does not undo an
/// earlier one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// Offboarded roles lose their logins, attributes and memberships.
    LeaversRoles,
    /// A signal cannot be rolled back. It must also follow the COMMIT that keeps the login from
    /// connecting again.
    Sessions,
    /// Offboarded roles lose their privileges.
    LeaversPrivileges,
    Rest,
}

/// A change with its position in the plan.
#[derive(Clone, Copy)]
pub(super) struct PlannedChange<'a> {
    pub index: usize,
    pub change: &'a Change,
    phase: Phase,
}

/// Gives each change its phase. The core starts a plan with the parts of an offboarding that depend
/// on nothing else, and only those get phases of their own.
pub(super) fn assign_phases(changes: &[Change]) -> Vec<PlannedChange<'_>> {
    let mut planned = Vec::with_capacity(changes.len());
    let mut is_leading_offboarding = true;
    for (index, change) in changes.iter().enumerate() {
        is_leading_offboarding &= matches!(change.cause, Cause::Offboarded(_));
        let phase = match change.action {
            Action::EndSessions => Phase::Sessions,
            _ if !is_leading_offboarding => Phase::Rest,
            Action::Revoke { .. } => Phase::LeaversPrivileges,
            _ => Phase::LeaversRoles,
        };
        planned.push(PlannedChange {
            index,
            change,
            phase,
        });
    }
    planned
}

/// Cuts the groups wherever the phase changes.
pub(super) fn split_by_phase(
    changes: &[PlannedChange<'_>],
    groups: Vec<StepGroup>,
) -> Vec<Vec<StepGroup>> {
    let mut phases: Vec<Vec<StepGroup>> = Vec::new();
    let mut previous = None;
    for group in groups {
        let phase = Some(changes[group.first_change()].phase);
        match phases.last_mut() {
            Some(current) if phase == previous => current.push(group),
            _ => phases.push(vec![group]),
        }
        previous = phase;
    }
    phases
}

/// Finds the runs of changes that can all be written from the state before the first of them.
/// Bringing that state up to date takes as long as a list is, so it is done once for a run.
pub(super) struct Runs<'a> {
    state: &'a State,
    /// The roles whose memberships decide how others' are changed: the login's own at any time, and
    /// those with an ADMIN option.
    authorities: FxHashSet<PrincipalId>,
}

impl<'a> Runs<'a> {
    pub fn of(input: &Input<'a>) -> Self {
        let Difference { before, after, .. } = *input.difference;
        let rows = before.memberships.iter().chain(&after.memberships);
        let graph: RoleGraph = rows.clone().copied().collect();
        let own = before.login.into_iter().chain(input.facts.current_role);
        let mut authorities: FxHashSet<_> = graph.roles_of(own, Edge::Any).iter().collect();
        authorities.extend(rows.filter(|row| row.options.admin).map(|row| row.member));
        Self {
            state: before,
            authorities,
        }
    }

    /// Whether two neighbouring changes are in one run.
    pub fn share_one(&self, first: &PlannedChange<'_>, second: &PlannedChange<'_>) -> bool {
        let is_plain_membership = |change: &Change| {
            matches!(change.action, Action::Join { .. } | Action::Leave { .. })
                && !self.authorities.contains(&change.principal)
        };
        let (one, next) = (first.change, second.change);
        let are_plain_memberships = is_plain_membership(one)
            && is_plain_membership(next)
            && one.narrows() == next.narrows();
        first.phase == second.phase
            && (are_plain_memberships || are_independent(self.state, one, next))
    }
}

/// Whether two neighbouring changes of one run may share statements.
pub(super) fn share_statements(
    input: &Input<'_>,
    first: &PlannedChange<'_>,
    second: &PlannedChange<'_>,
) -> bool {
    are_independent(input.difference.before, first.change, second.change)
        && !stands_alone(input, first.change)
        && !stands_alone(input, second.change)
}

/// A change that may be given up gets statements of its own, so that a missing right can be traced
/// to it. A superuser misses no right.
fn stands_alone(input: &Input<'_>, change: &Change) -> bool {
    !input.facts.is_superuser && input.may_give_up(change)
}

/// Whether two neighbouring changes may share a statement or change places.
fn are_independent(state: &State, first: &Change, second: &Change) -> bool {
    match first.action {
        Action::Grant { after_owner, .. } => match second.action {
            Action::Grant {
                after_owner: other, ..
            } => other == after_owner && are_on_one_level(state, first, second),
            _ => false,
        },
        Action::Revoke { depth, .. } => match second.action {
            Action::Revoke { depth: other, .. } => {
                other == depth && are_on_one_level(state, first, second)
            }
            _ => false,
        },
        Action::Own { .. } => matches!(second.action, Action::Own { .. }),
        Action::Drop { .. } => matches!(second.action, Action::Drop { .. }),
        _ => false,
    }
}

/// Whether the objects of both changes lie at the same level, such as within a schema, and are
/// either both defaults or both existing objects.
fn are_on_one_level(state: &State, first: &Change, second: &Change) -> bool {
    let Some(&one) = first.objects.first() else {
        return second.objects.is_empty();
    };
    let Some(&other) = second.objects.first() else {
        return false;
    };
    state.kind(one).place == state.kind(other).place
        && state.object(one).is_future() == state.object(other).is_future()
}
