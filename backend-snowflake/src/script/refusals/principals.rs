//! Whether a role, a user or a share can be created, altered or dropped, or a membership changed.

use regrant_core::backend::{Action, Cause, Change, PrincipalId, PrincipalKind, State};

use super::{Checker, Refusal, USE_A_STRONGER_ROLE, Verdict};
use crate::authority::Authority;
use crate::catalog;
use crate::names::{Grantee, SYSTEM_ROLES};
use crate::steps::GrantOption;

const GRANT_CREATE_ROLE: &str = "grant it CREATE ROLE on the account, or for a database role, \
                                 CREATE DATABASE ROLE on the database";

impl Checker<'_> {
    pub(super) fn check_principal_change(
        &self,
        change: &Change,
        grantee: &Grantee,
    ) -> Result<(), Refusal> {
        let name = self.before.name(change.principal);
        match change.action {
            Action::Create(_) => self.check_create(grantee, name),
            Action::Alter { .. } if grantee.is_user() => self.check_alter_user(change),
            Action::Alter { .. } => self.check_owns_role(self.authority_before, change.principal),
            Action::Drop { .. } if SYSTEM_ROLES.contains(&name) => Err(Refusal {
                cause: format!("{name} is a system role, which cannot be dropped"),
                help: "remove `absent`",
            }),
            // Roles are dropped last, with whatever authority is left by then.
            Action::Drop { .. } => self.check_owns_role(&self.authority_after, change.principal),
            Action::Join { role, options, .. } => {
                self.check_can_be_member(role, change.principal, options.admin.into())?;
                if change.cause == Cause::Repair {
                    self.check_repair_outlasts_option(role, name)?;
                }
                self.check_administers(role)
            }
            Action::Leave { role, .. } => self.check_administers(role),
            _ => Ok(()),
        }
    }

    fn check_create(&self, principal: &Grantee, name: &str) -> Result<(), Refusal> {
        let authority = &self.primary_authority;
        let (may_create, help) = match principal {
            Grantee::User(_) => (
                authority.holds_on_account("create user"),
                "grant it CREATE USER on the account",
            ),
            Grantee::Share(_) => (
                authority.holds_on_account("create share"),
                "grant it CREATE SHARE on the account; if the share exists, log in with the role \
                 that owns it",
            ),
            Grantee::DatabaseRole { database, .. } => {
                let Some(database) = catalog::database(self.before, database) else {
                    return Err(Refusal {
                        cause: format!("there is no database for the role {name}"),
                        help: "a dotted name is a database role; create its database first",
                    });
                };
                (
                    authority.holds("create database role", database),
                    GRANT_CREATE_ROLE,
                )
            }
            _ => (authority.holds_on_account("create role"), GRANT_CREATE_ROLE),
        };
        if may_create {
            return Ok(());
        }
        Err(Refusal {
            cause: format!("{} may not create {name}", self.facts.primary_role),
            help,
        })
    }

    fn check_alter_user(&self, change: &Change) -> Result<(), Refusal> {
        let user = change.principal;
        let may_alter = match self.owner_of(user) {
            Some(owner) => self.authority_before.is_active(owner),
            // Where even MANAGE GRANTS shows no owner, only trying can tell.
            None => self.manages_grants,
        };
        // Disabling the login in use is refused as a lockout.
        if may_alter || (change.narrows() && Some(user) == self.before.login) {
            return Ok(());
        }
        let verb = if change.narrows() { "disable" } else { "alter" };
        Err(Refusal {
            cause: format!(
                "{} does not own {}, and so cannot {verb} it",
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
        member: PrincipalId,
        option: GrantOption,
    ) -> Result<(), Refusal> {
        let verdict = if Some(role) == self.before.everyone {
            Err("every role and user has PUBLIC already; remove the membership")
        } else {
            self.check_sorts_fit(role, member, option)
        };
        verdict.map_err(|help| Refusal {
            cause: format!(
                "{} cannot be a member of {}",
                self.before.name(member),
                self.before.name(role)
            ),
            help,
        })
    }

    fn check_sorts_fit(
        &self,
        role_id: PrincipalId,
        member_id: PrincipalId,
        option: GrantOption,
    ) -> Verdict {
        let role = Grantee::of(self.before, role_id);
        let member = Grantee::of(self.before, member_id);
        let is_between_roles = member.kind() == PrincipalKind::Role && !role.is_application_role();
        match (&role, &member) {
            (Grantee::Application(_), _) => Err("an application has no members; name its role"),
            (Grantee::User(_), _) => {
                Err("a user has no members; list the user under a role's `users`")
            }
            (Grantee::Share(_) | Grantee::Consumer(_), _) | (_, Grantee::Consumer(_)) => {
                Err("the accounts that a share goes to are not managed; use ALTER SHARE")
            }
            _ if catalog::provider_of(self.before, &member).is_some() => {
                Err("only its provider can put such a role in another")
            }
            _ if option == GrantOption::With && !is_between_roles => Err(
                "only a role can pass a role on, and never an application's; remove \
                 `grant_option`",
            ),
            (Grantee::DatabaseRole { database, .. }, Grantee::Share(_)) => {
                self.check_role_of_share(member_id, role_id, database)
            }
            (_, Grantee::Share(_)) => Err("a share can hold only the roles of its database"),
            _ if member.is_database_role() && member.database() != role.database() => {
                Err("a database role can be a member only of its own database's roles")
            }
            _ => Ok(()),
        }
    }

    /// A repair grants again what a CASCADE is about to take. If the login grants it under the very
    /// option that goes, Snowflake records the same grantor, and the new row goes with the old.
    fn check_repair_outlasts_option(&self, role: PrincipalId, member: &str) -> Result<(), Refusal> {
        let loses_option = has_grant_option(self.before, self.authority_before, role)
            && !has_grant_option(self.after, &self.authority_after, role);
        if !loses_option || self.owns_role(self.authority_before, role) {
            return Ok(());
        }
        Err(Refusal {
            cause: format!(
                "{member} cannot stay a member of {}",
                self.before.name(role)
            ),
            help: "that rests on a grant option that the role in use is losing; apply with the \
                   role's owner, or with a role that lacks that option",
        })
    }

    fn check_administers(&self, role: PrincipalId) -> Result<(), Refusal> {
        // The login will own a role that the plan creates.
        let is_new = !self.before.principal(role).exists;
        if self.manages_grants
            || is_new
            || self.owns_role(self.authority_before, role)
            || has_grant_option(self.before, self.authority_before, role)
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

fn has_grant_option(state: &State, authority: &Authority<'_>, role: PrincipalId) -> bool {
    let mut rows = state.memberships.iter();
    rows.any(|row| row.role == role && row.options.admin && authority.is_active(row.member))
}
