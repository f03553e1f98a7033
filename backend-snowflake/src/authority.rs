//! What the roles of the session that applies allow it to do.

use regrant_core::backend::{Edge, ObjectId, PrincipalId, Privileges, Reached, RoleGraph, State};

use crate::catalog;
use crate::facts::Facts;
use crate::kinds::MANAGE_GRANTS;

/// `principals` and PUBLIC, which everyone has, with every role that those hold at any depth.
/// `graph` is that of `state`.
pub(crate) fn held_roles(
    state: &State,
    graph: &RoleGraph,
    principals: impl IntoIterator<Item = PrincipalId>,
) -> Reached {
    graph.roles_of(principals.into_iter().chain(state.everyone), Edge::Any)
}

/// Whether `user` can log in with `role`.
pub(crate) fn can_use_role(state: &State, user: PrincipalId, role: PrincipalId) -> bool {
    held_roles(state, &RoleGraph::of(state), [user]).contains(role)
}

/// The roles that are active in a session, in one state of the account.
pub(crate) struct Authority<'a> {
    state: &'a State,
    active_roles: Reached,
}

impl<'a> Authority<'a> {
    /// The authority of the primary and the secondary roles together.
    pub fn new(state: &'a State, facts: &Facts) -> Self {
        let graph = RoleGraph::of(state);
        let held_by_user = held_roles(state, &graph, state.login);
        let mut in_use = Vec::from_iter(state.find_principal(&facts.primary_role));
        for name in &facts.secondary_roles {
            // A secondary role is gone from the session as soon as the user loses it.
            if let Some(role) = state.find_principal(name)
                && held_by_user.contains(role)
            {
                in_use.push(role);
            }
        }
        Self {
            state,
            active_roles: held_roles(state, &graph, in_use),
        }
    }

    /// The authority of the primary role alone, which is all that counts for CREATE.
    pub fn of_primary_role(state: &'a State, facts: &Facts) -> Self {
        let primary_role = state.find_principal(&facts.primary_role);
        Self {
            state,
            active_roles: held_roles(state, &RoleGraph::of(state), primary_role),
        }
    }

    pub fn is_active(&self, role: PrincipalId) -> bool {
        self.active_roles.contains(role)
    }

    pub fn owns(&self, object: ObjectId) -> bool {
        match self.state.object(object).owner {
            Some(owner) => self.is_active(owner),
            None => false,
        }
    }

    /// Whether it has `privilege` on `object`, by a grant or as the owner.
    pub fn holds(&self, privilege: &str, object: ObjectId) -> bool {
        self.owns(object) || self.is_granted(privilege, object)
    }

    fn is_granted(&self, privilege: &str, object: ObjectId) -> bool {
        let grantees = catalog::grantees_of(self.state, object, &[privilege]);
        grantees.into_iter().any(|role| self.is_active(role))
    }

    /// Whether the system role called `name` is active.
    pub fn has_role(&self, name: &str) -> bool {
        let role = self.state.find_principal(name);
        role.is_some_and(|role| self.is_active(role))
    }

    /// Whether it has MANAGE GRANTS on the object, or on its schema or its database.
    pub fn manages_grants_around(&self, object: ObjectId) -> bool {
        let mut levels = self.state.self_and_containers(object);
        levels.any(|level| self.is_granted(MANAGE_GRANTS, level))
    }

    /// What it may pass on without being the owner.
    pub fn grantable(&self, object: ObjectId) -> Privileges {
        let mut grantable = Privileges::NONE;
        for entry in self.state.entries(object) {
            if self.is_active(entry.grantee) {
                grantable |= entry.grantable;
            }
        }
        grantable
    }

    pub fn holds_on_account(&self, privilege: &str) -> bool {
        match catalog::account(self.state) {
            Some(account) => self.holds(privilege, account),
            None => false,
        }
    }

    /// Whether it sees, and may change, every grant.
    pub fn manages_grants(&self) -> bool {
        self.holds_on_account(MANAGE_GRANTS)
    }
}
