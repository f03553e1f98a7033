//! Whether a role can be created, altered or dropped, a user disabled, or a membership changed.

use regrant_core::backend::{Action, Change, PrincipalId};

use super::{Checker, Refusal, USE_A_STRONGER_ROLE};
use crate::authority::Authority;
use crate::catalog;
use crate::names::{Grantee, SYSTEM_ROLES};

impl Checker<'_> {
    pub(super) fn check_principal_change(
        &self,
        change: &Change,
        grantee: &Grantee,
    ) -> Result<(), Refusal> {
        let name = self.before.name(change.principal);
        match change.action {
            Action::Create(_) => self.check_create(grantee, name),
            Action::Alter { .. } if grantee.is_user() => self.check_disable(change.principal),
            Action::Alter { .. } => self.check_owns_role(self.authority_before, change.principal),
            Action::Drop { .. } if SYSTEM_ROLES.contains(&name) => Err(Refusal {
                cause: format!("{name} is a system role, which cannot be dropped"),
                help: "remove `absent`",
            }),
            // Roles are dropped last, with whatever authority is left by then.
            Action::Drop { .. } => self.check_owns_role(&self.authority_after, change.principal),
            Action::Join { role, .. } => {
                self.check_can_be_member(role, grantee, name)?;
                self.check_administers(role)
            }
            Action::Leave { role, .. } => self.check_administers(role),
            _ => Ok(()),
        }
    }

    fn check_create(&self, role: &Grantee, name: &str) -> Result<(), Refusal> {
        let may_create = if let Grantee::DatabaseRole { database, .. } = role {
            let Some(database) = catalog::database(self.before, database) else {
                return Err(Refusal {
                    cause: format!("there is no database for the role {name}"),
                    help: "a dotted name is a database role; create its database first",
                });
            };
            self.primary_authority
                .holds("create database role", database)
        } else {
            self.primary_authority.holds_on_account("create role")
        };
        if may_create {
            return Ok(());
        }
        Err(Refusal {
            cause: format!("{} may not create {name}", self.facts.primary_role),
            help: "grant it CREATE ROLE on the account, or for a database role, CREATE DATABASE \
                   ROLE on the database",
        })
    }

    fn check_disable(&self, user: PrincipalId) -> Result<(), Refusal> {
        let may_disable = match self.owner_of(user) {
            Some(owner) => self.authority_before.is_active(owner),
            // Where even MANAGE GRANTS shows no owner, only trying can tell.
            None => self.manages_grants,
        };
        // Disabling the login in use is refused as a lockout.
        if may_disable || Some(user) == self.before.login {
            return Ok(());
        }
        Err(Refusal {
            cause: format!(
                "{} does not own {}, and so cannot disable it",
                self.facts.primary_role,
                self.before.name(user)
            ),
            help: "log in with the role that owns the user, or one above it",
        })
    }

    fn check_owns_role(&self, authority: &Authority<'_>, role: PrincipalId) -> Result<(), Refusal> {
        if self.owns_role(authority, role) {
            return Ok(());
        }
        Err(Refusal {
            cause: format!(
                "{} does not own {}",
                self.facts.primary_role,
                self.before.name(role)
            ),
            help: "only a role's owner can alter or drop it; log in with that role, or one \
                   above it",
        })
    }

    fn check_can_be_member(
        &self,
        role: PrincipalId,
        member: &Grantee,
        name: &str,
    ) -> Result<(), Refusal> {
        let role_grantee = Grantee::of(self.before, role);
        let help = if Some(role) == self.before.everyone {
            "every role and user has PUBLIC already; remove the membership"
        } else if role_grantee.is_user() {
            "a user has no members; list the user under a role's `users`"
        } else if member.is_database_role() && member.database() != role_grantee.database() {
            "a database role can be a member only of its own database's roles"
        } else {
            return Ok(());
        };
        Err(Refusal {
            cause: format!("{name} cannot be a member of {}", self.before.name(role)),
            help,
        })
    }

    fn check_administers(&self, role: PrincipalId) -> Result<(), Refusal> {
        // The login will own a role that the plan creates.
        let is_new = !self.before.principal(role).exists;
        if self.manages_grants
            || is_new
            || self.owns_role(self.authority_before, role)
            || self.has_grant_option_on(role)
        {
            return Ok(());
        }
        Err(Refusal {
            cause: format!(
                "{} may not change the members of {}",
                self.facts.primary_role,
                self.before.name(role)
            ),
            help: USE_A_STRONGER_ROLE,
        })
    }

    fn has_grant_option_on(&self, role: PrincipalId) -> bool {
        let mut rows = self.before.memberships.iter();
        rows.any(|row| {
            row.role == role && row.options.admin && self.authority_before.is_active(row.member)
        })
    }

    fn owner_of(&self, principal: PrincipalId) -> Option<PrincipalId> {
        let object = catalog::object_of(self.before, principal)?;
        self.before.object(object).owner
    }

    fn owns_role(&self, authority: &Authority<'_>, role: PrincipalId) -> bool {
        match catalog::object_of(self.before, role) {
            Some(object) => authority.owns(object),
            None => false,
        }
    }
}
