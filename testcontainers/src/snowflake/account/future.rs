//! Future grants: recording them, and applying them to a new object.

use super::access::Actor;
use super::privileges::check_stage_order;
use super::{Account, FutureGrant, Grant, Id, OWNERSHIP, USAGE};
use crate::snowflake::Rows;
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::kinds::{DATABASE_ROLE, FUNCTION, Kind, STAGE, USER};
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
        if self[grantee].kind == USER {
            return Err(SqlError::unsupported("future grants to a user"));
        }
        let id = self.resolve(actor, name)?;
        self.check_reach(grantee, id)?;
        let may_manage =
            actor.manages_grants || (self[id].has("MANAGED ACCESS") && actor.is(self[id].owner));
        if !may_manage || self.imported_database(id).is_some() || self.is_information_schema(id) {
            return Err(self.insufficient(id));
        }
        Ok(id)
    }

    fn check_future_order(
        &self,
        granting: bool,
        container: Id,
        privileges: &[String],
        grantee: Id,
    ) -> Result<()> {
        check_stage_order(granting, privileges, |name| {
            let mut futures = self[container].future_grants.iter();
            futures.any(|future| {
                future.grantee == grantee && future.kind == STAGE && future.privilege == name
            })
        })
    }

    pub(super) fn lacks_database_usage(&self, actor: &Actor, grantee: Id) -> bool {
        self[grantee].kind == DATABASE_ROLE
            && !self.holds(&actor.active, USAGE, self[grantee].parent)
    }

    pub(super) fn grant_future(
        &mut self,
        actor: &Actor,
        container: Id,
        kind: &'static Kind,
        privileges: &[String],
        grantee: Id,
        option: bool,
    ) -> Result<Rows> {
        if self.lacks_database_usage(actor, grantee) {
            return Err(self.insufficient(self[grantee].parent));
        }
        if kind == STAGE {
            self.check_future_order(true, container, privileges, grantee)?;
        }
        self[grantee].future_containers.insert(container);
        let futures = &mut self[container].future_grants;
        for privilege in privileges {
            let is_rival = |future: &&mut FutureGrant| {
                (future.grantee == grantee || privilege == OWNERSHIP)
                    && future.kind == kind
                    && future.privilege == *privilege
            };
            match futures.iter_mut().find(is_rival) {
                Some(future) if future.grantee == grantee => future.option |= option,
                Some(_) => {
                    return Err(SqlError::unsupported(
                        "a second future OWNERSHIP grant on one object type",
                    ));
                }
                None => futures.push(FutureGrant {
                    kind,
                    privilege: privilege.clone(),
                    grantee,
                    option,
                }),
            }
        }
        Ok(Rows::done())
    }

    pub(super) fn revoke_future(
        &mut self,
        actor: &Actor,
        container: Id,
        kind: &Kind,
        privileges: &[String],
        grantee: Id,
        option_only: bool,
    ) -> Result<Rows> {
        if self.lacks_database_usage(actor, grantee) {
            return Ok(Rows::done());
        }
        if kind == STAGE && !option_only {
            self.check_future_order(false, container, privileges, grantee)?;
        }
        self[container].future_grants.retain_mut(|future| {
            let is_named = future.grantee == grantee
                && future.kind == kind
                && privileges.contains(&future.privilege);
            future.option &= !is_named;
            option_only || !is_named
        });
        Ok(Rows::done())
    }

    pub(super) fn apply_future_grants(&mut self, id: Id) {
        let kind = self[id].kind;
        if kind == FUNCTION && self[id].has("EXTERNAL") {
            return;
        }
        // The nearest container with any future grant on this kind, to whomever, hides those further out.
        let has_any = |container: &Id| {
            self[*container]
                .future_grants
                .iter()
                .any(|future| future.kind == kind)
        };
        let Some(container) = self.lineage(self[id].parent).find(has_any) else {
            return;
        };
        let (owners, others): (Vec<_>, Vec<_>) = self[container]
            .future_grants
            .iter()
            .filter(|future| future.kind == kind)
            .map(|future| (future.privilege.clone(), future.grantee, future.option))
            .partition(|(privilege, ..)| privilege == OWNERSHIP);
        if let Some(&(_, owner, _)) = owners.first()
            && (container == self[id].parent || !self.is_in_managed_schema(id))
        {
            self.set_owner(id, Some(owner));
        }
        for (privilege, grantee, option) in others {
            if self.suits_stage(id, &privilege) {
                self.add_grant(
                    id,
                    Grant {
                        privilege,
                        grantee,
                        grantor: self[id].owner,
                        option,
                    },
                );
            }
        }
    }
}
