//! `GRANT OWNERSHIP`.

use super::access::Actor;
use super::{Account, Grant, Id, OWNERSHIP};
use crate::snowflake::Rows;
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::kinds::{MATERIALIZED_VIEW, USER};
use crate::snowflake::sql::{CurrentGrants, Name, Target};

impl Account {
    pub(super) fn transfer(
        &mut self,
        actor: &Actor,
        target: &Target,
        owner: &Name,
        current: Option<CurrentGrants>,
    ) -> Result<Rows> {
        let owner = self.resolve_grantee(actor, owner)?;
        if self[owner].kind == USER {
            return Err(SqlError::unsupported("granting OWNERSHIP to a user"));
        }
        match target {
            Target::Future(..) if current == Some(CurrentGrants::Revoke) => {
                return Err(SqlError::unsupported(
                    "REVOKE CURRENT GRANTS on future objects",
                ));
            }
            Target::Future(kind, container) => {
                let container = self.future_container(actor, kind, container, owner)?;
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
            self.hand_over(id, owner, current);
        }
        Ok(if matches!(target, Target::All(..)) {
            Rows::affected(objects.len())
        } else {
            Rows::done()
        })
    }

    fn check_transfer(
        &self,
        actor: &Actor,
        id: Id,
        owner: Id,
        current: Option<CurrentGrants>,
    ) -> Result<()> {
        let object = &self[id];
        let may_copy = current != Some(CurrentGrants::Copy) || actor.is(Some(owner));
        if object.owner.is_none()
            || !(actor.manages_grants || (actor.is(self.controller(id)) && may_copy))
        {
            return Err(self.insufficient(id));
        }
        self.check_reach(owner, id)?;
        let is_beneath = |above: Id| self.inherited(above).contains(&owner);
        let refusal = if !object.kind.transferable {
            Some("transferring an object of this type")
        } else if current == Some(CurrentGrants::Revoke) && self.imported_database(id).is_some() {
            Some("REVOKE CURRENT GRANTS on a shared database")
        } else if self.is_in_managed_schema(id) && !self.controller(id).is_some_and(is_beneath) {
            Some(
                "transferring an object in a managed access schema to a role not beneath the schema's owner",
            )
        } else if object.has("MANAGED ACCESS")
            && object
                .future_grants
                .iter()
                .any(|row| row.privilege == OWNERSHIP)
        {
            Some("transferring a managed access schema that has future OWNERSHIP grants")
        } else {
            None
        };
        if let Some(refusal) = refusal {
            return Err(SqlError::unsupported(refusal));
        }
        let needs_clause =
            current.is_none() && !object.kind.is_role() && object.owner != Some(owner);
        match object
            .grants
            .iter()
            .find(|row| needs_clause && row.grantor.is_some())
        {
            None => Ok(()),
            Some(row) => {
                let message = format!(
                    "SQL execution error: Dependent grant of privilege '{}' on securable '{}' to role '{}' exists.",
                    row.privilege, object.full_name, self[row.grantee].name
                );
                Err(SqlError::new("003036", "23001", message))
            }
        }
    }

    fn hand_over(&mut self, id: Id, owner: Id, current: Option<CurrentGrants>) {
        self.set_owner(id, Some(owner));
        let granted = |row: &Grant| row.grantor.is_some();
        let regranted = match current {
            Some(CurrentGrants::Copy) => self.remove_grants(id, granted),
            Some(CurrentGrants::Revoke) => {
                self.remove_grants(id, granted);
                Vec::new()
            }
            // A role's members stay, and each gains a second row from the new owner.
            None if self[id].kind.is_role() => self[id]
                .grants
                .iter()
                .filter(|row| granted(row))
                .cloned()
                .collect(),
            None => Vec::new(),
        };
        for row in regranted {
            self.add_grant(
                id,
                Grant {
                    grantor: Some(owner),
                    ..row
                },
            );
        }
    }
}
