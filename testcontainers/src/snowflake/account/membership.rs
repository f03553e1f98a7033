//! `GRANT ROLE` and `REVOKE ROLE`, for account and database roles.

use super::access::Actor;
use super::{Account, Grant, Id, USAGE};
use crate::snowflake::Rows;
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::sql::{Memberships, Name};

impl Account {
    /// The role, and the grantor that a grant of it would record.
    fn grantable_role(&self, actor: &Actor, name: &Name, grantee: Id) -> Result<(Id, Id)> {
        let role = self.resolve(actor, name)?;
        Ok((
            role,
            self.grantor(actor, USAGE, role, grantee)
                .ok_or_else(|| self.insufficient(role))?,
        ))
    }

    pub(super) fn grant_roles(&mut self, actor: &Actor, statement: &Memberships) -> Result<Rows> {
        let grantee = self.resolve_grantee(actor, &statement.grantee)?;
        for name in &statement.roles {
            let (role, grantor) = self.grantable_role(actor, name, grantee)?;
            self.check_reach(grantee, role)?;
            if role == self.public {
                continue;
            }
            if grantee != self.public && self.inherited(role).contains(&grantee) {
                return Err(SqlError::unsupported(
                    "a role grant that would make a cycle",
                ));
            }
            let option = statement.grant_option;
            self.add_grant(
                role,
                Grant {
                    privilege: USAGE.to_owned(),
                    grantee,
                    grantor: Some(grantor),
                    option,
                },
            );
        }
        Ok(Rows::done())
    }

    pub(super) fn revoke_roles(&mut self, actor: &Actor, statement: &Memberships) -> Result<Rows> {
        let grantee = self.resolve_grantee(actor, &statement.grantee)?;
        for name in &statement.roles {
            let (role, _) = self.grantable_role(actor, name, grantee)?;
            // REVOKE ROLE has no RESTRICT to stop it.
            self.withdraw(actor, role, USAGE, grantee, statement.grant_option, true);
        }
        Ok(Rows::done())
    }
}
