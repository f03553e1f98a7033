//! `GRANT OWNERSHIP`.

use super::access::Actor;
use super::{Account, Grant, Grantor, Id, OWNERSHIP};
use crate::snowflake::Rows;
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::kinds::{DATABASE_ROLE, MATERIALIZED_VIEW, ROLE};
use crate::snowflake::sql::{CurrentGrants, Name, Target};

impl Account {
    /// Gives the target a new owner. `current` says what becomes of the grants that are on it.
    pub(super) fn transfer(
        &mut self,
        actor: &Actor,
        target: &Target,
        owner: &Name,
        current: Option<CurrentGrants>,
    ) -> Result<Rows> {
        let owner = self.resolve_grantee(actor, owner)?;
        if self[owner].kind != ROLE && self[owner].kind != DATABASE_ROLE {
            return Err(SqlError::unsupported(
                "granting OWNERSHIP to anyone but a role",
            ));
        }
        match target {
            Target::Future(..) if current == Some(CurrentGrants::Revoke) => {
                return Err(SqlError::unsupported(
                    "REVOKE CURRENT GRANTS on future objects",
                ));
            }
            Target::Future(kind, _) if !kind.future_owner => {
                return Err(SqlError::unsupported(format!(
                    "future OWNERSHIP of objects of type {}",
                    kind.keyword
                )));
            }
            Target::Future(kind, container) => {
                let container = self.future_container(actor, kind, container, owner)?;
                if self.personal_owner(container).is_some() {
                    return Err(SqlError::unsupported("ownership in a personal database"));
                }
                return self.grant_future(
                    actor,
                    container,
                    kind,
                    &[OWNERSHIP.to_owned()],
                    owner,
                    false,
                );
            }
            Target::Object(name) if name.kind == MATERIALIZED_VIEW => {
                return Err(SqlError::syntax("MATERIALIZED"));
            }
            _ => {}
        }
        let objects = self.targets(actor, target)?;
        for &id in &objects {
            self.check_transfer(actor, id, owner, current)?;
            self.change_owner(id, owner, current);
        }
        Ok(if matches!(target, Target::All(..)) {
            Rows::affected(objects.len())
        } else {
            Rows::done()
        })
    }

    /// Checks that the actor may give this object to `owner`. What Snowflake provides has no owner,
    /// and never gets one.
    fn check_transfer(
        &self,
        actor: &Actor,
        id: Id,
        owner: Id,
        current: Option<CurrentGrants>,
    ) -> Result<()> {
        let object = &self[id];
        // Without MANAGE GRANTS, COPY CURRENT GRANTS also takes the new owner's role.
        let may_copy = current != Some(CurrentGrants::Copy) || actor.has_role(Some(owner));
        let may_transfer =
            self.manages(actor, id) || (actor.has_role(self.grant_manager(id)) && may_copy);
        self.check_transfer_is_supported(id, owner, current)?;
        if object.owner.is_none() || !may_transfer {
            return Err(self.insufficient(id));
        }
        self.check_database_role_scope(owner, id)?;

        // While grants exist, the statement has to say whether to copy or revoke them.
        let needs_clause =
            current.is_none() && !object.kind.is_role() && object.owner != Some(owner);
        if needs_clause && let Some(row) = object.grants.iter().find(|row| row.is_revocable()) {
            let message = format!(
                "SQL execution error: Dependent grant of privilege '{}' on securable '{}' \
                 to role '{}' exists.",
                row.privilege, object.full_name, self[row.grantee].name
            );
            return Err(SqlError::new("003036", "23001", message));
        }
        Ok(())
    }

    /// Refuses the transfers that Snowflake allows to nobody.
    fn check_transfer_is_supported(
        &self,
        id: Id,
        owner: Id,
        current: Option<CurrentGrants>,
    ) -> Result<()> {
        let object = &self[id];
        let refusal = if !object.kind.transferable {
            "transferring an object of this type"
        } else if self.imported_database(object.parent).is_some() {
            "ownership in an imported database"
        } else if self.personal_owner(id).is_some() {
            "ownership in a personal database"
        } else if current == Some(CurrentGrants::Revoke) && self.imported_database(id).is_some() {
            "REVOKE CURRENT GRANTS on a shared database"
        } else if self.is_in_managed_schema(id) && !self.grant_manager_inherits(id, owner) {
            "transferring an object in a managed access schema to a role not beneath \
             the schema's owner"
        } else if object.has("MANAGED ACCESS")
            && object
                .future_grants
                .iter()
                .any(|row| row.privilege == OWNERSHIP)
        {
            "transferring a managed access schema that has future OWNERSHIP grants"
        } else {
            return Ok(());
        };
        Err(SqlError::unsupported(refusal))
    }

    fn grant_manager_inherits(&self, id: Id, role: Id) -> bool {
        self.grant_manager(id)
            .is_some_and(|manager| self.inherited_roles(manager).contains(&role))
    }

    /// Sets the owner, and makes it the grantor of the grants that stay.
    fn change_owner(&mut self, id: Id, owner: Id, current: Option<CurrentGrants>) {
        self.set_owner(id, Some(owner));

        let regranted = match current {
            Some(CurrentGrants::Copy) => self.remove_grants(id, Grant::is_revocable),
            Some(CurrentGrants::Revoke) => {
                self.remove_grants(id, Grant::is_revocable);
                Vec::new()
            }
            // A role's members stay, and each gains a second row from the new owner.
            None if self[id].kind.is_role() => self[id]
                .grants
                .iter()
                .filter(|row| row.is_revocable())
                .cloned()
                .collect(),
            None => Vec::new(),
        };
        for row in regranted {
            self.add_grant(
                id,
                Grant {
                    grantor: Grantor::Role(owner),
                    ..row
                },
            );
        }
    }
}
