//! What a role holds, sees and may pass on.

use std::collections::BTreeSet;

use super::{Account, IMPORTED_PRIVILEGES, Id, OWNERSHIP, ROOT, USAGE};
use crate::snowflake::kinds::{DATABASE_ROLE, ROLE};
use crate::snowflake::sql::Name;

/// Who runs a statement.
pub struct Actor {
    pub role: Id,
    /// The role in use and everything that it inherits.
    pub active: BTreeSet<Id>,
    pub manages_grants: bool,
    pub database: Option<Id>,
    pub schema: Option<Id>,
}

impl Actor {
    pub fn is(&self, role: Option<Id>) -> bool {
        role.is_some_and(|role| self.active.contains(&role))
    }
}

impl Account {
    /// A grantee and every role beneath it. All but database roles also have PUBLIC.
    pub(super) fn inherited(&self, grantee: Id) -> BTreeSet<Id> {
        let mut found = BTreeSet::new();
        let mut pending = vec![grantee];
        pending.extend((self[grantee].kind != DATABASE_ROLE).then_some(self.public));
        while let Some(role) = pending.pop() {
            if found.insert(role) {
                pending.extend(&self[role].roles);
            }
        }
        found
    }

    pub(super) fn holds(&self, roles: &BTreeSet<Id>, privilege: &str, id: Id) -> bool {
        self[id].owner.is_some_and(|owner| roles.contains(&owner))
            || self[id]
                .grants
                .iter()
                .any(|row| row.privilege == privilege && roles.contains(&row.grantee))
    }

    pub(super) fn is_visible(&self, actor: &Actor, id: Id) -> bool {
        if actor.manages_grants || id == ROOT || actor.active.contains(&id) {
            return true;
        }
        let object = &self[id];
        let comes_with_database = object.owner.is_none() && object.parent != ROOT;
        comes_with_database
            || actor.is(object.owner)
            || object.grants.iter().any(|row| actor.is(Some(row.grantee)))
    }

    pub(super) fn is_visible_with_containers(&self, actor: &Actor, id: Id) -> bool {
        actor.manages_grants || self.lineage(id).all(|id| self.is_visible(actor, id))
    }

    /// The role that decides on an object's grants: its owner, or in a managed access schema the schema's.
    pub(super) fn controller(&self, id: Id) -> Option<Id> {
        self[if self.is_in_managed_schema(id) {
            self[id].parent
        } else {
            id
        }]
        .owner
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
        if actor.is(self.controller(id)) {
            return object.owner;
        }
        let delegated = object
            .grants
            .iter()
            .find(|row| {
                row.option
                    && row.privilege == privilege
                    && row.grantee != grantee
                    && actor.is(Some(row.grantee))
            })
            .filter(|_| !self.is_in_managed_schema(id));
        delegated.map(|row| row.grantee).or(actor
            .manages_grants
            .then(|| object.owner.unwrap_or(actor.role)))
    }

    /// `None` if the grantee or the object does not exist.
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
        let roles = self.inherited(self.resolve(&all_seeing, &grantee).ok()?);
        let id = self.resolve(&all_seeing, object).ok()?;
        let kind = self[id].kind;
        Some(if privilege == OWNERSHIP {
            self[id].owner.is_some_and(|owner| roles.contains(&owner))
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
