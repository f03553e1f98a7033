//! Which roles a role can act as and which privileges it has, by the rules that the server applies
//! to a statement.

use regrant_core::backend::{
    Edge, Implied, Membership, ObjectId, PrincipalId, Reached, RoleGraph, State,
};
use rustc_hash::FxHashMap;

use crate::kinds::DATABASE;

/// The predefined role whose members may end the connections of any role but a superuser.
pub(super) const SIGNAL_ROLE: &str = "pg_signal_backend";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct RolesKey {
    member: PrincipalId,
    edge: Edge,
    database: Option<ObjectId>,
}

/// Remembers answers about one state. It has to be told when that state's memberships or owners
/// change.
#[derive(Default)]
pub(super) struct AccessCache {
    /// It is built when an answer first needs it.
    index: Option<MembershipIndex>,
    roles: FxHashMap<RolesKey, Vec<PrincipalId>>,
}

struct MembershipIndex {
    graph: RoleGraph,
    /// By member, the indexes of its rows in the state.
    rows: FxHashMap<PrincipalId, Vec<usize>>,
    /// By role, the members that have the ADMIN option on it.
    admins: FxHashMap<PrincipalId, Vec<PrincipalId>>,
}

impl MembershipIndex {
    fn of(state: &State) -> Self {
        let mut rows: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut admins: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (index, row) in state.memberships.iter().enumerate() {
            rows.entry(row.member).or_default().push(index);
            if row.options.admin {
                admins.entry(row.role).or_default().push(row.member);
            }
        }
        Self {
            graph: RoleGraph::of(state),
            rows,
            admins,
        }
    }

    fn rows_of(&self, member: PrincipalId) -> impl Iterator<Item = usize> {
        self.rows.get(&member).into_iter().flatten().copied()
    }
}

impl AccessCache {
    /// Forgets all that rests on memberships, after a change to some.
    pub fn forget_memberships(&mut self) {
        *self = Self::default();
    }

    /// Forgets who is in `pg_database_owner`, after a change of owner.
    pub fn forget_owners(&mut self) {
        self.roles.retain(|key, _| key.database.is_none());
    }

    fn index(&mut self, state: &State) -> &MembershipIndex {
        self.index.get_or_insert_with(|| MembershipIndex::of(state))
    }

    /// The rows that put `member` directly in `role`, one for each grantor.
    pub fn rows(
        &mut self,
        state: &State,
        role: PrincipalId,
        member: PrincipalId,
    ) -> Vec<Membership> {
        let of_member = self.index(state).rows_of(member);
        let rows = of_member.map(|index| state.memberships[index]);
        rows.filter(|row| row.role == role).collect()
    }

    /// The members that have the ADMIN option on `role`, some more than once.
    pub fn admins(&mut self, state: &State, role: PrincipalId) -> Vec<PrincipalId> {
        let admins = self.index(state).admins.get(&role);
        admins.cloned().unwrap_or_default()
    }

    /// `roles` and their members at any depth.
    pub fn members_of(&mut self, state: &State, roles: Vec<PrincipalId>, edge: Edge) -> Reached {
        self.index(state).graph.members_of(roles, edge)
    }

    /// `member` and its roles at any depth, nearest first.
    ///
    /// Within `database`, that database's owner is also a member of `pg_database_owner`.
    pub fn roles_of(
        &mut self,
        state: &State,
        member: PrincipalId,
        edge: Edge,
        database: Option<ObjectId>,
    ) -> &[PrincipalId] {
        let key = RolesKey {
            member,
            edge,
            database,
        };
        self.roles.entry(key).or_insert_with(|| {
            let index = self.index.get_or_insert_with(|| MembershipIndex::of(state));
            find_roles(state, index, key)
        })
    }

    /// Whether `role` can use `privilege` on `object`.
    pub fn has_privilege(
        &mut self,
        state: &State,
        role: PrincipalId,
        object: ObjectId,
        privilege: &str,
    ) -> bool {
        if state.principal(role).is("superuser") {
            return true;
        }
        let object_kind = state.object(object).kind;
        let needed = state.kind(object).set(&[privilege]);
        let database = if object_kind == DATABASE {
            None
        } else {
            state.database_of(object)
        };
        let roles = self.roles_of(state, role, Edge::Inherit, database);
        // Predefined roles such as `pg_read_all_data` have privileges that no entry shows.
        for entry in state.entries_with_implied(object) {
            if entry.privileges.contains(needed) && is_among(state, entry.grantee, roles) {
                return true;
            }
        }
        false
    }

    /// The nearest of `member` and its roles that has the ADMIN option on `role`.
    pub fn nearest_admin(
        &mut self,
        state: &State,
        member: PrincipalId,
        role: PrincipalId,
        edge: Edge,
    ) -> Option<PrincipalId> {
        let admins = self.admins(state, role);
        let roles = self.roles_of(state, member, edge, None);
        roles.iter().copied().find(|held| admins.contains(held))
    }

    /// Whether `actor`, which is no superuser, can end the connections of `login`.
    pub fn may_signal(&mut self, state: &State, actor: PrincipalId, login: PrincipalId) -> bool {
        if state.principal(login).is("superuser") {
            return false;
        }
        let roles = self.roles_of(state, actor, Edge::Inherit, None);
        let signal_role = state.find_principal(SIGNAL_ROLE);
        roles.contains(&login) || signal_role.is_some_and(|role| roles.contains(&role))
    }
}

/// Whether what is granted to `grantee` reaches someone who has `roles`.
fn is_among(state: &State, grantee: PrincipalId, roles: &[PrincipalId]) -> bool {
    Some(grantee) == state.everyone || roles.contains(&grantee)
}

fn find_roles(state: &State, index: &MembershipIndex, key: RolesKey) -> Vec<PrincipalId> {
    let reached = index.graph.roles_of([key.member], key.edge);
    let mut roles = nearest_first(state, index, &reached, key.edge);
    if let Some(database) = key.database
        && let Some(owner) = state.object(database).owner
        && reached.contains(owner)
    {
        for implied in &state.implied {
            if let Implied::DatabaseOwnerIn(role) = *implied {
                roles.push(role);
            }
        }
    }
    roles
}

/// The roles by their distance. Those that are equally near are in the order of the memberships
/// that lead to them, which decides the grantor that a plan expects and the role that a hazard
/// names.
fn nearest_first(
    state: &State,
    index: &MembershipIndex,
    reached: &Reached,
    edge: Edge,
) -> Vec<PrincipalId> {
    let distances = reached.distances();
    let mut first_rows = FxHashMap::default();
    for member in reached.iter() {
        for position in index.rows_of(member) {
            let row = &state.memberships[position];
            if edge.allows(row.options) && distances[&row.role] == distances[&member] + 1 {
                let first = first_rows.entry(row.role).or_insert(position);
                *first = position.min(*first);
            }
        }
    }
    let mut roles: Vec<PrincipalId> = reached.iter().collect();
    roles.sort_by_key(|role| (distances[role], first_rows.get(role)));
    roles
}
