//! What a role holds, what it can see, and what it may grant to others.

use std::collections::BTreeSet;

use super::{Account, IMPORTED_PRIVILEGES, Id, OWNERSHIP, ROOT, USAGE};
use crate::snowflake::kinds::{DATABASE_ROLE, ROLE};
use crate::snowflake::sql::Name;

/// Who runs a statement.
pub struct Actor {
    /// The session's primary role, which owns whatever the statement creates.
    pub role: Id,
    /// The role in use and everything that it inherits.
    pub active: BTreeSet<Id>,
    /// Whether an active role holds MANAGE GRANTS on the account.
    pub manages_grants: bool,
    pub database: Option<Id>,
    pub schema: Option<Id>,
}

impl Actor {
    /// Whether `role` is one of the active roles. `None`, as for an object with no owner, is not.
    pub fn has_role(&self, role: Option<Id>) -> bool {
        role.is_some_and(|role| self.active.contains(&role))
    }
}

impl Account {
    /// A grantee and every role beneath it. All but database roles also have PUBLIC.
    pub(super) fn inherited_roles(&self, grantee: Id) -> BTreeSet<Id> {
        let mut found = BTreeSet::new();
        let mut pending = vec![grantee];
        if self[grantee].kind != DATABASE_ROLE {
            pending.push(self.public);
        }
        while let Some(role) = pending.pop() {
            if found.insert(role) {
                pending.extend(&self[role].roles);
            }
        }
        found
    }

    /// Whether one of `roles` owns the object or was granted the privilege on it.
    pub(super) fn holds(&self, roles: &BTreeSet<Id>, privilege: &str, id: Id) -> bool {
        if self[id].is_owned_by_any(roles) {
            return true;
        }
        self[id]
            .grants
            .iter()
            .any(|row| row.privilege == privilege && roles.contains(&row.grantee))
    }

    /// Whether the actor can see the object, leaving its containers aside. Any privilege is enough,
    /// and so is owning the managed access schema that it lies in.
    pub(super) fn is_visible(&self, actor: &Actor, id: Id) -> bool {
        if actor.manages_grants || id == ROOT || actor.active.contains(&id) {
            return true;
        }
        let object = &self[id];
        // What Snowflake puts in a database, such as INFORMATION_SCHEMA, has no owner and no
        // grants.
        let comes_with_database = object.owner.is_none() && object.parent != ROOT;
        comes_with_database
            || actor.has_role(object.owner)
            || actor.has_role(self.grant_manager(id))
            || object
                .grants
                .iter()
                .any(|row| actor.has_role(Some(row.grantee)))
    }

    /// Whether the actor can see the object, its schema and its database.
    pub(super) fn is_visible_with_containers(&self, actor: &Actor, id: Id) -> bool {
        actor.manages_grants
            || self
                .self_and_containers(id)
                .all(|id| self.is_visible(actor, id))
    }

    /// The role that decides on an object's grants: its owner, or in a managed access schema the
    /// schema's.
    pub(super) fn grant_manager(&self, id: Id) -> Option<Id> {
        if self.is_in_managed_schema(id) {
            self[self[id].parent].owner
        } else {
            self[id].owner
        }
    }

    /// The role recorded as grantor if the actor grants this, or `None` if it may not.
    pub(super) fn grantor(
        &self,
        actor: &Actor,
        privilege: &str,
        id: Id,
        grantee: Id,
    ) -> Option<Id> {
        let object = &self[id];
        if actor.has_role(self.grant_manager(id)) {
            return object.owner;
        }
        // A grant option gives no authority in a managed access schema.
        if !self.is_in_managed_schema(id) {
            for row in &object.grants {
                let is_grantable = row.grant_option && row.privilege == privilege;
                if is_grantable && row.grantee != grantee && actor.active.contains(&row.grantee) {
                    return Some(row.grantee);
                }
            }
        }
        if actor.manages_grants {
            return Some(object.owner.unwrap_or(actor.role));
        }
        None
    }

    /// Whether the grantee holds the privilege by any route, or `None` if the grantee or the object
    /// does not exist.
    pub fn judge(&self, mut grantee: Name, privilege: &str, object: &Name) -> Option<bool> {
        if grantee.kind == ROLE && grantee.parts.len() == 2 {
            grantee.kind = DATABASE_ROLE;
        }
        let all_seeing = Actor {
            role: self.public,
            active: BTreeSet::new(),
            manages_grants: true,
            database: None,
            schema: None,
        };
        let roles = self.inherited_roles(self.resolve(&all_seeing, &grantee).ok()?);
        let id = self.resolve(&all_seeing, object).ok()?;
        let kind = self[id].kind;
        Some(if privilege == OWNERSHIP {
            self[id].is_owned_by_any(&roles)
        } else if kind.is_role() {
            privilege == USAGE && roles.contains(&id)
        } else if let Some(database) = self.imported_database(id) {
            let reading = if kind.is_relation() { "SELECT" } else { USAGE };
            (privilege == reading || privilege == IMPORTED_PRIVILEGES)
                && self.holds(&roles, USAGE, database)
        } else {
            self.holds(&roles, privilege, id) && kind.accepts(privilege)
        })
    }
}
