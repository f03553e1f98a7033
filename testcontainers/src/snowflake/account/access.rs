//! What a role holds, what it can see, and what it may grant to others.

use std::collections::BTreeSet;

use super::imported::reading_privilege;
use super::{
    Account, Grant, Grantor, IMPORTED_PRIVILEGES, Id, MANAGE_GRANTS, OWNERSHIP, ROOT, USAGE,
};
use crate::snowflake::kinds::{APPLICATION_ROLE, DATABASE_ROLE, ROLE, USE_AI_FUNCTION, USER};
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
    /// A grantee and every role beneath it. Account roles and users also have PUBLIC.
    pub(super) fn inherited_roles(&self, grantee: Id) -> BTreeSet<Id> {
        let mut found = BTreeSet::new();
        let mut pending = vec![grantee];
        if self[grantee].kind == ROLE || self[grantee].kind == USER {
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
        self[id].is_owned_by_any(roles) || self.is_granted(roles, privilege, id)
    }

    /// Whether one of `roles` was granted the privilege, on the object or by an inherited grant.
    fn is_granted(&self, roles: &BTreeSet<Id>, privilege: &str, id: Id) -> bool {
        self[id]
            .grants
            .iter()
            .any(|row| row.privilege == privilege && roles.contains(&row.grantee))
            || self
                .inherited_on(id)
                .iter()
                .any(|row| row.privilege == privilege && roles.contains(&row.grantee))
    }

    /// Whether the actor has MANAGE GRANTS on the account, or on a database or schema that is or
    /// holds the object. Owning the container does not count.
    pub(super) fn manages(&self, actor: &Actor, id: Id) -> bool {
        actor.manages_grants
            || self
                .self_and_containers(id)
                .any(|id| self.is_granted(&actor.active, MANAGE_GRANTS, id))
    }

    /// Whether the actor can see the object, leaving its containers aside. Any privilege is enough,
    /// and so is owning the managed access schema that it lies in. An inherited grant shows both
    /// what it covers and the container that it was made on.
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
            || object
                .inherited_grants
                .iter()
                .chain(self.inherited_on(id))
                .any(|row| actor.has_role(Some(row.grantee)))
            || self.manages(actor, id)
    }

    /// Whether the actor can see the object, its schema and its database.
    pub(super) fn is_visible_with_containers(&self, actor: &Actor, id: Id) -> bool {
        actor.manages_grants
            || self
                .self_and_containers(id)
                .all(|id| self.is_visible(actor, id))
    }

    /// The role that decides on an object's grants: its owner, or in a managed access schema the
    /// schema's, or for an application role the application's.
    pub(super) fn grant_manager(&self, id: Id) -> Option<Id> {
        if self.is_in_managed_schema(id) || self[id].kind == APPLICATION_ROLE {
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
        if id == ROOT {
            // MANAGE GRANTS is no help with a privilege on the account.
            let held = if privilege.starts_with(USE_AI_FUNCTION) {
                "USE AI FUNCTIONS"
            } else {
                privilege
            };
            return self
                .option_holder(actor, held, id, grantee)
                .or_else(|| self.option_holder(actor, privilege, id, grantee));
        }
        let manager = self.grant_manager(id);
        let owner = self[id].owner.or(manager).unwrap_or(actor.role);
        if privilege == MANAGE_GRANTS {
            // Neither owning a container nor managing it is enough to delegate that.
            if actor.manages_grants {
                return Some(owner);
            }
            return self
                .self_and_containers(id)
                .find_map(|id| self.option_holder(actor, privilege, id, grantee));
        }
        if actor.has_role(manager) {
            return Some(owner);
        }
        // A grant option gives no authority in a managed access schema.
        if !self.is_in_managed_schema(id)
            && let Some(holder) = self.option_holder(actor, privilege, id, grantee)
        {
            return Some(holder);
        }
        if self.manages(actor, id) {
            Some(owner)
        } else {
            None
        }
    }

    /// An active role that holds the privilege with the grant option. The grantee itself counts
    /// only if it cannot lose the privilege, or it could keep it by granting it to itself.
    fn option_holder(&self, actor: &Actor, privilege: &str, id: Id, grantee: Id) -> Option<Id> {
        let can_pass_on = |row: &&Grant| {
            row.grant_option
                && row.privilege == privilege
                && actor.active.contains(&row.grantee)
                && (row.grantee != grantee || row.grantor == Grantor::System)
        };
        Some(self[id].grants.iter().find(can_pass_on)?.grantee)
    }

    /// An actor to whom every name resolves.
    pub(super) fn all_seeing(&self) -> Actor {
        Actor {
            role: self.public,
            active: BTreeSet::new(),
            manages_grants: true,
            database: None,
            schema: None,
        }
    }

    /// Whether the grantee holds the privilege by any route, or `None` if the grantee or the object
    /// does not exist.
    pub fn judge(&self, mut grantee: Name, privilege: &str, object: &Name) -> Option<bool> {
        if grantee.kind == ROLE && grantee.parts.len() == 2 {
            grantee.kind = DATABASE_ROLE;
        }
        let all_seeing = self.all_seeing();
        let roles = self.inherited_roles(self.resolve(&all_seeing, &grantee).ok()?);
        let id = self.resolve(&all_seeing, object).ok()?;
        let kind = self[id].kind;
        Some(if privilege == OWNERSHIP {
            self[id].is_owned_by_any(&roles)
        } else if kind.is_role() {
            privilege == USAGE && roles.contains(&id)
        } else if let Some(database) = self.imported_database(id) {
            (privilege == reading_privilege(kind) || privilege == IMPORTED_PRIVILEGES)
                && self.holds(&roles, USAGE, database)
        } else {
            let comes_with_ownership = privilege != MANAGE_GRANTS && self.accepts(kind, privilege);
            self.is_granted(&roles, privilege, id)
                || (comes_with_ownership && self[id].is_owned_by_any(&roles))
        })
    }
}
