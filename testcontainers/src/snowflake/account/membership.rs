//! `GRANT ROLE` and `REVOKE ROLE`, for account, database and application roles.

use super::access::Actor;
use super::revoke::{Revocation, Revoked};
use super::{Account, Grant, Grantor, Id, USAGE};
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::kinds::{ROLE, SHARE};
use crate::snowflake::rows::{Rows, now};
use crate::snowflake::sql::{Memberships, Name};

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
            if self[grantee].kind == SHARE {
                self.check_may_share(actor, grantee, role, USAGE)?;
            }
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
            let mut expires_on = None;
            if let Some(term) = &statement.term {
                expires_on = Some(now() + term.seconds);
                if term.resets {
                    self.remove_grants(role, |row| {
                        row.grantee == grantee && row.grantor == Grantor::Role(grantor)
                    });
                }
            }
            self.add_grant(
                role,
                Grant {
                    privilege: USAGE.to_owned(),
                    grantee,
                    grantor: Grantor::Role(grantor),
                    grant_option,
                    expires_on,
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
            if self.is_built_in_membership(role, grantee) {
                let message = format!(
                    "Grant of system role '{}' to system role '{}' cannot be revoked.",
                    self[role].name, self[grantee].name
                );
                return Err(SqlError::new("003042", "42501", message));
            }
            let revocation = Revocation {
                privilege: USAGE,
                grantee,
                revoked: Revoked::new(statement.grant_option),
                cascade: statement.cascade,
            };
            if self.remove_privilege(actor, role, &revocation).is_none() {
                return Err(SqlError::dependent_grants(0, 1));
            }
        }
        Ok(Rows::done())
    }

    /// Whether Snowflake itself put one system role beneath the other.
    fn is_built_in_membership(&self, role: Id, grantee: Id) -> bool {
        self[role].kind == ROLE
            && self[grantee].kind == ROLE
            && self[role]
                .grants
                .iter()
                .any(|row| row.grantee == grantee && !row.is_revocable())
    }

    /// Leaves a user holding a role by one row, which names no grantor.
    pub fn grant_role_without_grantor(&mut self, role: &Name, user: &Name) -> Result<()> {
        let role = self.resolve(&self.all_seeing(), role)?;
        let user = self.resolve(&self.all_seeing(), user)?;
        let grantor = if self.options.revoke_roles_without_grantor {
            Grantor::Unrecorded
        } else {
            Grantor::System
        };
        self.remove_grants(role, |row| row.grantee == user);
        self.add_grant(
            role,
            Grant {
                privilege: USAGE.to_owned(),
                grantee: user,
                grantor,
                grant_option: false,
                expires_on: None,
            },
        );
        Ok(())
    }
}
