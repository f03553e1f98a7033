//! Future grants: recording them, and applying them to a new object.

use super::access::Actor;
use super::privileges::{Action, check_stage_order};
use super::revoke::Revoked;
use super::{Account, FutureGrant, Grant, Grantor, Id, OWNERSHIP, USAGE};
use crate::snowflake::Rows;
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::kinds::{DATABASE_ROLE, FUNCTION, Kind, SHARE, STAGE, USER};
use crate::snowflake::sql::Name;

impl Account {
    /// Finds a container, and checks that the actor may set this grantee's future grants there.
    pub(super) fn future_container(
        &self,
        actor: &Actor,
        kind: &Kind,
        name: &Name,
        grantee: Id,
    ) -> Result<Id> {
        if !kind.on_future {
            return Err(SqlError::unsupported(format!(
                "future grants on objects of type {}",
                kind.keyword
            )));
        }
        if self[grantee].kind == USER || self[grantee].kind == SHARE {
            return Err(SqlError::unsupported("future grants to a user or a share"));
        }
        if self.is_shared(grantee) {
            return Err(SqlError::unsupported(
                "future grants to a shared database role",
            ));
        }
        let id = self.resolve(actor, name)?;
        self.check_database_role_scope(grantee, id)?;
        let may_manage = self.manages(actor, id)
            || (self[id].has("MANAGED ACCESS") && actor.has_role(self[id].owner));
        if !may_manage || self.imported_database(id).is_some() || self.is_information_schema(id) {
            return Err(self.insufficient(id));
        }
        Ok(id)
    }

    /// Future grants on stages follow the same rule about READ and WRITE as grants on one stage.
    fn check_future_order(
        &self,
        action: Action,
        container: Id,
        privileges: &[String],
        grantee: Id,
    ) -> Result<()> {
        let mut held = Vec::new();
        for future in &self[container].future_grants {
            if future.grantee == grantee && future.kind == STAGE {
                held.push(future.privilege.as_str());
            }
        }
        check_stage_order(action, privileges, &held)
    }

    /// Whether the grantee is a database role whose database the actor may not use.
    pub(super) fn lacks_database_usage(&self, actor: &Actor, grantee: Id) -> bool {
        self[grantee].kind == DATABASE_ROLE
            && !self.holds(&actor.active, USAGE, self[grantee].parent)
    }

    /// Records future grants. A container has at most one future owner for each kind.
    pub(super) fn grant_future(
        &mut self,
        actor: &Actor,
        container: Id,
        kind: &'static Kind,
        privileges: &[String],
        grantee: Id,
        grant_option: bool,
    ) -> Result<Rows> {
        if self.lacks_database_usage(actor, grantee) {
            return Err(self.insufficient(self[grantee].parent));
        }
        if kind == STAGE {
            self.check_future_order(Action::Grant, container, privileges, grantee)?;
        }
        self[grantee].granting_containers.insert(container);
        let futures = &mut self[container].future_grants;
        for privilege in privileges {
            let existing = futures.iter_mut().find(|future| {
                (future.grantee == grantee || privilege == OWNERSHIP)
                    && future.kind == kind
                    && future.privilege == *privilege
            });
            match existing {
                Some(future) if future.grantee == grantee => future.grant_option |= grant_option,
                Some(_) => {
                    return Err(SqlError::unsupported(
                        "a second future OWNERSHIP grant on one object type",
                    ));
                }
                None => futures.push(FutureGrant {
                    kind,
                    privilege: privilege.clone(),
                    grantee,
                    grant_option,
                }),
            }
        }
        Ok(Rows::done())
    }

    /// Removes future grants. Without USAGE on a database role's database, the statement succeeds
    /// and removes nothing.
    pub(super) fn revoke_future(
        &mut self,
        actor: &Actor,
        container: Id,
        kind: &Kind,
        privileges: &[String],
        grantee: Id,
        revoked: Revoked,
    ) -> Result<Rows> {
        if self.lacks_database_usage(actor, grantee) {
            return Ok(Rows::done());
        }
        if kind == STAGE && revoked == Revoked::Privilege {
            self.check_future_order(Action::Revoke, container, privileges, grantee)?;
        }
        self[container].future_grants.retain_mut(|future| {
            let is_named = future.grantee == grantee
                && future.kind == kind
                && privileges.contains(&future.privilege);
            if is_named {
                future.grant_option = false;
            }
            revoked == Revoked::GrantOption || !is_named
        });
        Ok(Rows::done())
    }

    /// The container whose future grants apply to a new object. The nearest one with any future
    /// grant on the kind, to any grantee, hides those further out.
    fn nearest_future_container(&self, id: Id) -> Option<Id> {
        let kind = self[id].kind;
        self.self_and_containers(self[id].parent)
            .find(|&container| {
                self[container]
                    .future_grants
                    .iter()
                    .any(|future| future.kind == kind)
            })
    }

    /// Gives a new object the owner and the grants that future grants name.
    pub(super) fn apply_future_grants(&mut self, id: Id) {
        let kind = self[id].kind;
        if kind == FUNCTION && self[id].has("EXTERNAL") {
            return;
        }
        let Some(container) = self.nearest_future_container(id) else {
            return;
        };
        let mut futures = self[container].future_grants.clone();
        futures.retain(|future| future.kind == kind);

        // The owner comes first, since it is the grantor of the rest. A database's future owner
        // does not apply in a managed access schema.
        if let Some(ownership) = futures.iter().find(|future| future.privilege == OWNERSHIP)
            && (container == self[id].parent || !self.is_in_managed_schema(id))
        {
            self.set_owner(id, Some(ownership.grantee));
        }
        for future in futures {
            if future.privilege != OWNERSHIP && self.suits_stage(id, &future.privilege) {
                let grant = Grant {
                    privilege: future.privilege,
                    grantee: future.grantee,
                    grantor: self[id].owner.map_or(Grantor::System, Grantor::Role),
                    grant_option: future.grant_option,
                    expires_on: None,
                };
                self.add_grant(id, grant);
            }
        }
    }
}
