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
