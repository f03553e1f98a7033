//! New memberships that would close a cycle.
//!
//! A server refuses a cycle even for a moment. If `a` is in `b` and the policy wants `b` in `a`
//! instead, the new membership has to wait for the old one to go. If the policy wants both, that is
//! a mistake.

use rustc_hash::FxHashSet;

use crate::graph::{Edge, RoleGraph};
use crate::model::{Action, Change, Membership, PrincipalId, State};
use crate::problems::{Problem, Problems};
use crate::wanted::Wanted;

#[derive(PartialEq, Eq, Hash)]
struct RowKey {
    role: PrincipalId,
    member: PrincipalId,
    grantor: Option<PrincipalId>,
}

/// Marks the joins among `changes` that have to wait, and reports those that can never be made.
pub(super) fn break_cycles(
    state: &State,
    wanted: &Wanted,
    changes: &mut [Change],
    problems: &Problems,
) {
    if !changes
        .iter()
        .any(|change| matches!(change.action, Action::Join { .. }))
    {
        return;
    }
    let mut with_old_rows = RoleGraph::of(state);
    let mut afterwards = rows_that_stay(state, changes);

    for change in changes {
        let member = change.principal;
        let Action::Join {
            role,
            ref mut after_leave,
            ..
        } = change.action
        else {
            continue;
        };
        *after_leave = is_in(&with_old_rows, role, member);
        if *after_leave
            && is_in(&afterwards, role, member)
            && let Some(stated) = wanted.membership(role, member)
        {
            let message = format!(
                "{member} cannot be a member of {role}, since {role} is a member of {member}",
                member = state.name(member),
                role = state.name(role),
            );
            problems.error(
                Problem::new(stated.span, message)
                    .help("memberships cannot form a cycle; remove one of them"),
            );
        }
        with_old_rows.add(Membership::new(role, member));
        afterwards.add(Membership::new(role, member));
    }
}

fn is_in(graph: &RoleGraph, inner: PrincipalId, outer: PrincipalId) -> bool {
    graph.roles_of([inner], Edge::Any).contains(outer)
}

fn rows_that_stay(state: &State, changes: &[Change]) -> RoleGraph {
    let mut going = FxHashSet::default();
    for change in changes {
        if let Action::Leave {
            role,
            grantor,
            only: None,
            ..
        } = change.action
        {
            going.insert(RowKey {
                role,
                member: change.principal,
                grantor,
            });
        }
    }
    let mut graph = RoleGraph::default();
    for &row in &state.memberships {
        if !going.contains(&RowKey {
            role: row.role,
            member: row.member,
            grantor: row.grantor,
        }) {
            graph.add(row);
        }
    }
    graph
}
