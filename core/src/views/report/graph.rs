//! Which memberships the page draws: one drawing for each set of roles that are connected.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::drawing::{Drawing, Node, RolesByName};
use crate::access::effective_memberships;
use crate::graph::{Edge, Reached, RoleGraph};
use crate::model::{Membership, Origin, PrincipalId, State};

/// A drawing with more arrows takes long to lay out, and nobody could follow it.
const MOST_ARROWS: usize = 400;

/// The memberships of one target.
pub(super) struct RoleDrawings {
    /// The largest first.
    pub drawings: Vec<Drawing>,
    /// How many principals have too many memberships among them to draw.
    pub undrawn: usize,
}

impl RoleDrawings {
    pub fn new(state: &State) -> Self {
        let mut rows = effective_memberships(state);
        rows.retain(|row| is_worth_drawing(state, row));
        let graph = RoleGraph::from_iter(rows.iter().copied());

        let mut drawings = Vec::new();
        let mut undrawn = 0;
        for principals in connected_sets(state, &rows) {
            let nodes = nodes(state, &graph, &principals);
            let arrows: usize = nodes.iter().map(|node| node.roles.len()).sum();
            if arrows <= MOST_ARROWS {
                drawings.push(Drawing::new(&nodes));
            } else {
                undrawn += principals.iter().count();
            }
        }
        drawings.sort_by_key(|drawing| Reverse(drawing.boxes.len()));
        Self { drawings, undrawn }
    }
}

/// A membership is not, if it gives no access or is the same on every server.
fn is_worth_drawing(state: &State, row: &Membership) -> bool {
    let is_built_in = state.principal(row.role).origin == Origin::BuiltIn
        && state.principal(row.member).origin == Origin::BuiltIn;
    !is_built_in && Edge::InheritOrSet.allows(row.options)
}

/// The sets of principals that `rows` connect, in the order of the first name in each.
fn connected_sets(state: &State, rows: &[Membership]) -> Vec<Reached> {
    // With each membership in both directions, a walk finds all that is connected to its start.
    let mut both_ways = RoleGraph::default();
    for row in rows {
        both_ways.add(Membership::new(row.role, row.member));
        both_ways.add(Membership::new(row.member, row.role));
    }
    let mut seen: FxHashSet<PrincipalId> = FxHashSet::default();
    let mut sets = Vec::new();
    for row in rows {
        if !seen.contains(&row.role) {
            let set = both_ways.roles_of([row.role], Edge::Any);
            seen.extend(set.iter());
            sets.push(set);
        }
    }
    sets.sort_by_cached_key(|set| set.iter().map(|id| state.name(id)).min());
    sets
}

/// Principals that have no members share a node if they agree in this.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct LeafKey<'a> {
    is_login: bool,
    roles: RolesByName<'a>,
}

/// The nodes for one connected set, in the order of their first names.
fn nodes<'a>(state: &'a State, graph: &RoleGraph, principals: &Reached) -> Vec<Node<'a>> {
    let mut nodes = Vec::new();
    let mut leaves: BTreeMap<LeafKey<'a>, Vec<&str>> = BTreeMap::new();
    for id in principals.iter() {
        let is_login = state.principal(id).can_log_in();
        let roles = direct_roles(state, graph, id);
        if graph.direct_members(id).is_empty() {
            let key = LeafKey { is_login, roles };
            leaves.entry(key).or_default().push(state.name(id));
        } else {
            nodes.push(Node {
                names: vec![state.name(id)],
                is_login,
                roles,
            });
        }
    }
    for (key, mut names) in leaves {
        names.sort_unstable();
        nodes.push(Node {
            names,
            is_login: key.is_login,
            roles: key.roles,
        });
    }
    nodes.sort_by_key(|node| node.names[0]);
    nodes
}

/// A pair can have a row from each grantor, and one that inherits is enough.
fn direct_roles<'a>(state: &'a State, graph: &RoleGraph, member: PrincipalId) -> RolesByName<'a> {
    let mut roles = RolesByName::new();
    for row in graph.direct_roles(member) {
        *roles.entry(state.name(row.role)).or_default() |= row.options.inherit;
    }
    roles
}
