//! What a login without superuser may do to roles, checked before anything is sent.
//!
//! A `require_` method notes a right that is missing and lets the writing go on, so that one plan
//! reports them all.

use std::collections::BTreeSet;

use regrant_core::backend::{Edge, ObjectId, PrincipalId, some_of};

use super::Writer;
use super::missing_rights::AS_SUPERUSER;
use super::purpose::Purpose;
use crate::attributes::is_password;
use crate::kinds::PARAMETER;
use crate::names;
use crate::providers::ADMIN_ROLES;
use crate::role_settings::{SettingKey, is_setting};
use crate::script::access::SIGNAL_ROLE;

/// What a membership can give.
#[derive(Clone, Copy, PartialEq, Eq)]
enum MemberRight {
    Privileges,
    SetRole,
    Admin,
}

/// A right that `member` needs from a membership in `role`.
#[derive(Clone, Copy)]
struct NeededMembership {
    member: PrincipalId,
    role: PrincipalId,
    right: MemberRight,
}

impl<'a> Writer<'a> {
    /// Whether `member` has the privileges of `role` without SET ROLE.
    pub(super) fn inherits(
        &mut self,
        member: PrincipalId,
        role: PrincipalId,
        database: Option<ObjectId>,
    ) -> bool {
        let roles = self
            .access
            .roles_of(&self.state, member, Edge::Inherit, database);
        roles.contains(&role)
    }

    /// Whether the login can SET ROLE to `role`. The server goes by the login for that, and not by
    /// the role that it acts as.
    pub(super) fn can_set_role(&mut self, role: PrincipalId, database: Option<ObjectId>) -> bool {
        let Some(login) = self.state.login else {
            return true;
        };
        if self.state.principal(login).is("superuser") {
            return true;
        }
        let roles = self
            .access
            .roles_of(&self.state, login, Edge::Set, database);
        roles.contains(&role)
    }

    /// Requires that the login can SET ROLE to `role`.
    pub(super) fn require_set_role(
        &mut self,
        role: PrincipalId,
        database: Option<ObjectId>,
        purpose: Purpose<'a>,
    ) {
        if !self.can_set_role(role, database)
            && let Some(login) = self.state.login
        {
            self.note_missing_membership(login, role, MemberRight::SetRole, purpose);
        }
    }

    /// Gives whether the login has the privileges of `role`.
    pub(super) fn require_privileges_of(
        &mut self,
        role: PrincipalId,
        database: Option<ObjectId>,
        purpose: Purpose<'a>,
    ) -> bool {
        let Some(actor) = self.input.ordinary_actor() else {
            return true;
        };
        let has_privileges = self.inherits(actor, role, database);
        if !has_privileges {
            self.note_missing_membership(actor, role, MemberRight::Privileges, purpose);
        }
        has_privileges
    }

    /// Requires a role attribute of the login, such as `createdb`.
    pub(super) fn require_attribute(&mut self, attribute: &str, purpose: Purpose<'a>) {
        let Some(actor) = self.input.ordinary_actor() else {
            return;
        };
        if !self.state.principal(actor).is(attribute) {
            let keyword = attribute.to_ascii_uppercase();
            let actor = names::role(&self.state, actor);
            let help = format!("a superuser can run: ALTER ROLE {actor} {keyword};");
            self.missing_rights.add(keyword, help, purpose);
        }
    }

    /// For altering or dropping a role that exists.
    pub(super) fn require_right_to_manage(&mut self, role: PrincipalId, purpose: Purpose<'a>) {
        let Some(actor) = self.input.ordinary_actor() else {
            return;
        };
        let principal = self.state.principal(role);
        // Before version 16 only a superuser can alter a replication role, but CREATEROLE is enough
        // to drop one.
        let is_guarded_replication_role = !self.input.has_membership_options()
            && principal.is("replication")
            && !matches!(purpose, Purpose::DropRole(_));
        if principal.is("superuser") || is_guarded_replication_role {
            self.missing_rights.add_superuser(purpose);
            return;
        }
        self.require_attribute("createrole", purpose);
        if self.input.has_membership_options() {
            let admin = self
                .access
                .nearest_admin(&self.state, actor, role, Edge::Any);
            if admin.is_none() {
                self.note_missing_membership(actor, role, MemberRight::Admin, purpose);
            }
        }
    }

    /// For changing the attribute `key` of a role that exists.
    pub(super) fn require_right_to_alter(&mut self, role: PrincipalId, key: &'a str) {
        // Any role may change its own password and settings.
        let is_own_business =
            self.input.ordinary_actor() == Some(role) && (is_password(key) || is_setting(key));
        if !is_own_business {
            self.require_right_to_manage(role, Purpose::SetAttribute { role, key });
        }
        self.require_right_to_set(role, key);
    }

    /// For giving the attribute `key` to any role, new or not.
    pub(super) fn require_right_to_set(&mut self, role: PrincipalId, key: &'a str) {
        let Some(actor) = self.input.ordinary_actor() else {
            return;
        };
        let purpose = Purpose::SetAttribute { role, key };
        match key {
            "replication" | "bypassrls" | "createdb" if self.input.has_membership_options() => {
                self.require_attribute(key, purpose);
            }
            "superuser" | "replication" | "bypassrls" => self.missing_rights.add_superuser(purpose),
            _ => {
                if let Some(setting) = SettingKey::parse(key)
                    && !self.may_set_parameter(actor, setting.parameter)
                {
                    self.missing_rights.add_superuser(purpose);
                }
            }
        }
    }

    /// A parameter that the server keeps for superusers takes the SET privilege on it.
    fn may_set_parameter(&mut self, actor: PrincipalId, name: &str) -> bool {
        let context = self.input.facts.parameter_contexts.get(name);
        if context.map(String::as_str) != Some("superuser") {
            return true;
        }
        if let Some(parameter) = self.state.find(None, PARAMETER, name)
            && self
                .access
                .has_privilege(&self.state, actor, parameter, "set")
        {
            return true;
        }
        // Managed services let their admins set more, in ways that the catalogs do not show.
        ADMIN_ROLES
            .iter()
            .any(|role| self.state.find_principal(role).is_some())
    }

    /// For adding members to `role` or removing them. Gives the grantor that the server will
    /// record, if that is no superuser.
    pub(super) fn require_right_to_grant(
        &mut self,
        role: PrincipalId,
        purpose: Purpose<'a>,
    ) -> Option<PrincipalId> {
        let actor = self.input.ordinary_actor()?;
        if self.state.principal(role).is("superuser") {
            self.missing_rights.add_superuser(purpose);
        } else if !self.can_grant_role(role) {
            self.note_missing_membership(actor, role, MemberRight::Admin, purpose);
        }
        if !self.input.has_membership_options() {
            return None;
        }
        self.access
            .nearest_admin(&self.state, actor, role, Edge::Inherit)
    }

    /// Whether the login can itself grant `role`.
    fn can_grant_role(&mut self, role: PrincipalId) -> bool {
        let Some(actor) = self.input.ordinary_actor() else {
            return true;
        };
        let edge = if self.input.has_membership_options() {
            Edge::Inherit
        } else if self.state.principal(actor).is("createrole") {
            return true;
        } else {
            Edge::Any
        };
        let admin = self.access.nearest_admin(&self.state, actor, role, edge);
        admin.is_some()
    }

    /// For ending the open connections of `login`.
    pub(super) fn require_right_to_signal(&mut self, login: PrincipalId) {
        let Some(actor) = self.input.ordinary_actor() else {
            return;
        };
        let sessions = self.state.sessions_of(login).count;
        // With no connection to signal, the statement needs no right.
        if sessions == 0 {
            return;
        }
        let purpose = Purpose::EndSessions { login, sessions };
        if self.state.principal(login).is("superuser") {
            self.missing_rights.add_superuser(purpose);
        } else if !self.access.may_signal(&self.state, actor, login) {
            let role = self.state.find_principal(SIGNAL_ROLE).unwrap_or(login);
            self.note_missing_membership(actor, role, MemberRight::Privileges, purpose);
        }
    }

    /// Notes that `member` lacks `right` on `role`, together with the way to get it.
    fn note_missing_membership(
        &mut self,
        member: PrincipalId,
        role: PrincipalId,
        right: MemberRight,
        purpose: Purpose<'a>,
    ) {
        let help = self.how_to_get(NeededMembership {
            member,
            role,
            right,
        });
        let name = self.state.name(role);
        let missing = match right {
            MemberRight::Privileges => format!("the privileges of {name}"),
            MemberRight::SetRole => format!("the right to SET ROLE to {name}"),
            MemberRight::Admin => format!("the ADMIN option on {name}"),
        };
        self.missing_rights.add(missing, help, purpose);
    }

    /// The easiest way to get a membership: from the policy, by the login itself, or from others.
    fn how_to_get(&mut self, needed: NeededMembership) -> String {
        if self.state.principal(needed.role).is("superuser") {
            return AS_SUPERUSER.to_owned();
        }
        if self.state.name(needed.role) == "pg_database_owner" {
            return "the database's owner, or a member of it, has them".to_owned();
        }
        let grant = self.suggested_grant(needed);
        if needed.right != MemberRight::Admin && self.can_grant_role(needed.role) {
            if self.input.difference.wanted.is_staying(needed.role) {
                let entry = self.suggested_policy_entry(needed);
                return format!("the policy can give that: under `roles`, state `{entry}`");
            }
            return format!("{} can itself run: {grant}", self.state.name(needed.member));
        }
        let mut admins = BTreeSet::new();
        for admin in self.access.admins(&self.state, needed.role) {
            if admin != needed.member {
                admins.insert(self.state.name(admin));
            }
        }
        if admins.is_empty() {
            format!("a superuser can run: {grant}")
        } else {
            format!("a superuser or {} can run: {grant}", some_of(admins, 3))
        }
    }

    /// The statement that would give the needed right and, where the server allows, no other.
    fn suggested_grant(&self, needed: NeededMembership) -> String {
        let has_options = self.input.has_membership_options();
        let options = match needed.right {
            MemberRight::Privileges if has_options => " WITH INHERIT TRUE",
            MemberRight::SetRole if has_options => " WITH SET TRUE",
            MemberRight::Admin if has_options => " WITH ADMIN TRUE, INHERIT FALSE, SET FALSE",
            MemberRight::Admin => " WITH ADMIN OPTION",
            MemberRight::Privileges | MemberRight::SetRole => "",
        };
        let role = names::role(&self.state, needed.role);
        let member = names::role(&self.state, needed.member);
        format!("GRANT {role} TO {member}{options};")
    }

    /// The entry under `roles` that would give the membership.
    fn suggested_policy_entry(&self, needed: NeededMembership) -> String {
        let role = self.state.name(needed.role);
        let member = self.state.name(needed.member);
        let is_managed = self.input.difference.wanted.is_managed(needed.member);
        let external = if is_managed { "" } else { "external: true, " };
        let needs_inherit_option = self.input.has_membership_options()
            && needed.right == MemberRight::Privileges
            && !self.state.principal(needed.member).inherits();
        let membership = if needs_inherit_option {
            format!("{{ role: {role}, inherit: true }}")
        } else {
            role.to_owned()
        };
        format!("{member}: {{ {external}member_of: [{membership}] }}")
    }
}
