//! The shortest chains of memberships into one role.
//!
//! The search starts at the role, so one serves all of its members. Say that 100 people are in
//! `support`, which is in the roles of 2,000 tenants. From a tenant's role it finds the 101 members
//! and nothing else, where a search from each person would go through all 2,000 roles.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::graph::{Edge, RoleGraph};
use crate::model::{PrincipalId, State};

/// A member's first step toward the role.
#[derive(Clone, Copy)]
struct Hop {
    next: PrincipalId,
    /// How many memberships lie between the member and the role.
    distance: u32,
}

/// How each member of one role comes to it, at any depth.
pub(super) struct PathsInto {
    role: PrincipalId,
    hops: IndexMap<PrincipalId, Hop, FxBuildHasher>,
}

impl PathsInto {
    /// Of two equally short chains, the one with the earlier names is taken. So every run shows the
    /// same, whatever order the server gave.
    pub fn search(
        state: &State,
        graph: &RoleGraph,
        role: PrincipalId,
        edge: Edge,
        avoided: &BTreeSet<PrincipalId>,
    ) -> Self {
        let mut hops = IndexMap::default();
        let start = Hop {
            next: role,
            distance: 0,
        };
        hops.insert(role, start);
        // A breadth-first search, in which the result is its own queue.
        let mut index = 0;
        while let Some((&next, &Hop { distance, .. })) = hops.get_index(index) {
            index += 1;
            if avoided.contains(&next) {
                continue;
            }
            let hop = Hop {
                next,
                distance: distance + 1,
            };
            for row in graph.direct_members(next) {
                if !edge.allows(row.options) {
                    continue;
                }
                let known = hops.entry(row.member).or_insert(hop);
                if known.distance == hop.distance
                    && known.next != next
                    && state.name(next) < state.name(known.next)
                {
                    *known = hop;
                }
            }
        }
        Self { role, hops }
    }

    /// The role itself, and its members.
    pub fn members(&self) -> impl Iterator<Item = PrincipalId> {
        self.hops.keys().copied()
    }

    /// How many memberships lie between `member` and the role, if any lead there.
    pub fn distance(&self, member: PrincipalId) -> Option<u32> {
        Some(self.hops.get(&member)?.distance)
    }

    /// The chain from `member` to the role, with both ends. It is just the role if there is none.
    pub fn path_from(&self, mut member: PrincipalId) -> Vec<PrincipalId> {
        let mut path = Vec::new();
        while member != self.role
            && let Some(hop) = self.hops.get(&member)
        {
            path.push(member);
            member = hop.next;
        }
        path.push(self.role);
        path
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::access::memberships::Memberships;
    use crate::model::Membership;

    #[test]
    fn a_search_from_the_role_finds_the_chain_that_one_from_each_member_does() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut state = State::new(Arc::default());
            let mut ids = Vec::from_iter(('a'..='l').map(|name| name.to_string()));
            random.shuffle(&mut ids);
            let ids = Vec::from_iter(ids.iter().map(|name| state.add_principal(name)));
            for _ in 0..25 {
                let role = random.usize(1..ids.len());
                let mut row = Membership::new(ids[role], ids[random.usize(..role)]);
                row.options.inherit = random.u8(..5) > 0;
                state.memberships.push(row);
            }
            let graph = Memberships::of(&state).graph;
            let avoided = BTreeSet::from([ids[random.usize(..ids.len())]]);

            for &role in &ids {
                let paths = PathsInto::search(&state, &graph, role, Edge::Inherit, &avoided);
                for &member in &ids {
                    let reached = graph.roles_avoiding([member], Edge::Inherit, &avoided);
                    assert_eq!(paths.distance(member).is_some(), reached.contains(role));
                    assert_eq!(
                        paths.path_from(member),
                        reached.path_to(role),
                        "seed {seed}"
                    );
                }
            }
        }
    }
}
