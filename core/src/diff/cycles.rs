//! New memberships that would close a cycle.
//!
//! A server refuses a cycle even for a moment. If `a` is in `b` and the policy wants `b` in `a`
//! instead, the new membership has to wait for the old one to go. If the policy wants both, that is
//! a mistake.

use rustc_hash::{FxHashMap, FxHashSet};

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
    let suspects = perhaps_on_a_cycle(state, changes);
    if suspects.is_empty() {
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
        if !suspects.contains(&role) || !suspects.contains(&member) {
            continue;
        }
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

/// The roles that could be on a cycle, were every join made and no membership ended. Mostly there
/// are none, and this sees so without a search for each join.
///
/// A role with no members is on no cycle. Taking such roles away leaves others with none, until only
/// the cycles are left, and the roles that they lead to.
fn perhaps_on_a_cycle(state: &State, changes: &[Change]) -> FxHashSet<PrincipalId> {
    let mut rows = Vec::new();
    for change in changes {
        if let Action::Join { role, .. } = change.action {
            rows.push(Membership::new(role, change.principal));
        }
    }
    if rows.is_empty() {
        return FxHashSet::default();
    }
    rows.extend(&state.memberships);
    let graph = RoleGraph::from_iter(rows);

    let mut member_counts = FxHashMap::default();
    let mut without_members = Vec::new();
    for (id, _) in state.principals() {
        let count = graph.direct_members(id).len();
        member_counts.insert(id, count);
        if count == 0 {
            without_members.push(id);
        }
    }
    while let Some(id) = without_members.pop() {
        for row in graph.direct_roles(id) {
            let count = member_counts.entry(row.role).or_default();
            *count -= 1;
            if *count == 0 {
                without_members.push(row.role);
            }
        }
    }
    member_counts.retain(|_, count| *count > 0);
    member_counts.into_keys().collect()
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
