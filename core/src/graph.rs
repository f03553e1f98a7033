//! The graph of memberships, which answers every question of who is in what.
//!
//! Say `alice` inherits from `analysts`, which may only switch to `admins`:
//!
//! ```text
//! alice --inherit, set--> analysts --set--> admins
//! ```
//!
//! Along [`Edge::Inherit`], alice reaches `analysts`, whose privileges she has at once. Along
//! [`Edge::Set`] she reaches `admins` too, which takes a SET ROLE. The same edges, walked the other
//! way, give a role's members.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::model::{MemberOptions, Membership, PrincipalId, State};

/// Which memberships a walk follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Edge {
    /// Those that give the role's privileges at once.
    Inherit,
    /// Those that allow a switch to the role.
    Set,
    /// Those that do either. The row that a role's creator gets does neither.
    InheritOrSet,
    /// Every membership, whatever it allows.
    Any,
}

impl Edge {
    /// Whether a membership with these options is such an edge.
    pub fn allows(self, options: MemberOptions) -> bool {
        match self {
            Self::Inherit => options.inherit,
            Self::Set => options.set,
            Self::InheritOrSet => options.inherit || options.set,
            Self::Any => true,
        }
    }
}

/// Memberships, indexed by both of their ends.
///
/// ```
/// use std::sync::Arc;
/// use regrant_core::backend::{Edge, Membership, RoleGraph, State};
///
/// let mut state = State::new(Arc::default());
/// let alice = state.add_principal("alice");
/// let analysts = state.add_principal("analysts");
/// let admins = state.add_principal("admins");
/// let mut after_switching = Membership::new(admins, analysts);
/// after_switching.options.inherit = false;
/// state.memberships = vec![Membership::new(analysts, alice), after_switching];
///
/// let graph = RoleGraph::of(&state);
/// assert!(!graph.roles_of([alice], Edge::Inherit).contains(admins));
/// assert_eq!(graph.roles_of([alice], Edge::Set).path_to(admins), [alice, analysts, admins]);
/// ```
#[derive(Clone, Debug, Default)]
pub struct RoleGraph {
    by_member: FxHashMap<PrincipalId, Vec<Membership>>,
    by_role: FxHashMap<PrincipalId, Vec<Membership>>,
}

#[derive(Clone, Copy)]
enum Direction {
    ToRoles,
    ToMembers,
}

impl RoleGraph {
    /// The graph of all memberships in `state`.
    pub fn of(state: &State) -> Self {
        state.memberships.iter().copied().collect()
    }

    /// Adds a membership. Of two equally short paths, a walk finds the one that was added first.
    pub(crate) fn add(&mut self, row: Membership) {
        self.by_member.entry(row.member).or_default().push(row);
        self.by_role.entry(row.role).or_default().push(row);
    }

    /// The rows that put `member` directly in a role.
    pub(crate) fn direct_roles(&self, member: PrincipalId) -> &[Membership] {
        self.rows(member, Direction::ToRoles)
    }

    /// The rows that put someone directly in `role`.
    pub(crate) fn direct_members(&self, role: PrincipalId) -> &[Membership] {
        self.rows(role, Direction::ToMembers)
    }

    /// `members` themselves, and the roles that they are in at any depth.
    pub fn roles_of(&self, members: impl IntoIterator<Item = PrincipalId>, edge: Edge) -> Reached {
        self.roles_avoiding(members, edge, &BTreeSet::new())
    }

    /// The same, without the memberships in the `avoided` roles.
    pub(crate) fn roles_avoiding(
        &self,
        members: impl IntoIterator<Item = PrincipalId>,
        edge: Edge,
        avoided: &BTreeSet<PrincipalId>,
    ) -> Reached {
        let is_followed =
            |row: &Membership| edge.allows(row.options) && !avoided.contains(&row.role);
        self.walk(members, Direction::ToRoles, is_followed)
    }

    /// `roles` themselves, and their members at any depth.
    pub fn members_of(&self, roles: impl IntoIterator<Item = PrincipalId>, edge: Edge) -> Reached {
        self.walk(roles, Direction::ToMembers, |row| edge.allows(row.options))
    }

    fn rows(&self, from: PrincipalId, direction: Direction) -> &[Membership] {
        let index = match direction {
            Direction::ToRoles => &self.by_member,
            Direction::ToMembers => &self.by_role,
        };
        match index.get(&from) {
            Some(rows) => rows,
            None => &[],
        }
    }

    /// A breadth-first search, in which the result is its own queue.
    fn walk(
        &self,
        starts: impl IntoIterator<Item = PrincipalId>,
        direction: Direction,
        is_followed: impl Fn(&Membership) -> bool,
    ) -> Reached {
        let mut found = IndexMap::default();
        for start in starts {
            found.insert(start, None);
        }
        let mut next = 0;
        while let Some((&from, _)) = found.get_index(next) {
            for row in self.rows(from, direction) {
                let to = match direction {
                    Direction::ToRoles => row.role,
                    Direction::ToMembers => row.member,
                };
                if is_followed(row) {
                    found.entry(to).or_insert(Some(from));
                }
            }
            next += 1;
        }
        Reached { came_from: found }
    }
}

impl FromIterator<Membership> for RoleGraph {
    fn from_iter<T: IntoIterator<Item = Membership>>(rows: T) -> Self {
        let mut graph = Self::default();
        for row in rows {
            graph.add(row);
        }
        graph
    }
}

/// The principals that a walk of a [`RoleGraph`] found.
#[derive(Clone, Debug, Default)]
pub struct Reached {
    /// Each principal with the one that led to it. A start has none.
    came_from: IndexMap<PrincipalId, Option<PrincipalId>, FxBuildHasher>,
}

impl Reached {
    /// Whether the walk started at `id` or came to it.
    pub fn contains(&self, id: PrincipalId) -> bool {
        self.came_from.contains_key(&id)
    }

    /// The principals, nearest first.
    pub fn iter(&self) -> impl Iterator<Item = PrincipalId> + '_ {
        self.came_from.keys().copied()
    }

    /// By principal, how many memberships lie between it and the nearest start.
    pub fn distances(&self) -> FxHashMap<PrincipalId, usize> {
        let mut distances = FxHashMap::default();
        for (&id, previous) in &self.came_from {
            let distance = previous.map_or(0, |previous| distances[&previous] + 1);
            distances.insert(id, distance);
        }
        distances
    }

    /// The shortest chain from a start to `id`, with both ends. It is just `id` if the walk did
    /// not come to that.
    pub fn path_to(&self, id: PrincipalId) -> Vec<PrincipalId> {
        let mut path = vec![id];
        let mut current = id;
        while let Some(&Some(previous)) = self.came_from.get(&current) {
            path.push(previous);
            current = previous;
        }
        path.reverse();
        path
    }
}
