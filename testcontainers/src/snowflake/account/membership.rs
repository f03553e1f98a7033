//! `GRANT ROLE` and `REVOKE ROLE`, for account and database roles.

use super::access::Actor;
use super::revoke::{Revocation, Revoked};
use super::{Account, Grant, Id, USAGE};
use crate::snowflake::Rows;
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::sql::Memberships;

impl Account {
    /// The grantor that a grant of this role would record, or an error if the actor may not grant
    /// it.
    fn role_grantor(&self, actor: &Actor, role: Id, grantee: Id) -> Result<Id> {
        self.grantor(actor, USAGE, role, grantee)
            .ok_or_else(|| self.insufficient(role))
    }

    /// Grants the roles in order. Those before one that fails stay granted.
    pub(super) fn grant_roles(&mut self, actor: &Actor, statement: &Memberships) -> Result<Rows> {
        let grantee = self.resolve_grantee(actor, &statement.grantee)?;
        for name in &statement.roles {
            let role = self.resolve(actor, name)?;
            let grantor = self.role_grantor(actor, role, grantee)?;
            self.check_database_role_scope(grantee, role)?;
            // Everyone has PUBLIC already, so granting it records nothing.
            if role == self.public {
                continue;
            }
            if grantee != self.public && self.inherited_roles(role).contains(&grantee) {
                return Err(SqlError::unsupported(
                    "a role grant that would make a cycle",
                ));
            }
            let grant_option = statement.grant_option;
            self.add_grant(
                role,
                Grant {
                    privilege: USAGE.to_owned(),
                    grantee,
                    grantor: Some(grantor),
                    grant_option,
                },
            );
        }
        Ok(Rows::done())
    }

    /// Revokes the roles in order. Revoking one that the grantee does not have succeeds.
    pub(super) fn revoke_roles(&mut self, actor: &Actor, statement: &Memberships) -> Result<Rows> {
        let grantee = self.resolve_grantee(actor, &statement.grantee)?;
        for name in &statement.roles {
            let role = self.resolve(actor, name)?;
            self.role_grantor(actor, role, grantee)?;
            let revocation = Revocation {
                privilege: USAGE,
                grantee,
                revoked: Revoked::new(statement.grant_option),
                // REVOKE ROLE has no RESTRICT to stop it.
                cascade: true,
            };
            self.remove_privilege(actor, role, &revocation);
        }
        Ok(Rows::done())
    }
}
