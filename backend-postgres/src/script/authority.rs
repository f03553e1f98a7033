//! What a login without superuser may do, checked before anything is sent.

use std::collections::BTreeSet;

use regrant_core::backend::{KindId, ObjectId, PrincipalId, Privileges, some_of};

use super::Writer;
use super::lacks::AS_SUPERUSER;
use super::reach::{Reach, Through};
use crate::attributes::{PASSWORD, SETTINGS};
use crate::kinds::{COLUMN, DATABASE, PARAMETER, SCHEMA, SERVER, WRAPPER, keyword};
use crate::names;

/// What a membership can give.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Right {
    Privileges,
    SetRole,
    Admin,
}

impl Writer<'_> {
    /// The login that reads has shown that it can. One that only applies has not.
    pub(super) fn need_to_connect(&mut self) {
        let Some(login) = self.now.login.filter(|_| self.now.reader.is_some()) else {
            return;
        };
        let before = self.difference.before;
        let databases: BTreeSet<_> = self
            .steps
            .iter()
            .filter_map(|step| step.database)
            .chain(before.default_database)
            .collect();
        for database in databases {
            if !Reach::default().has(before, login, database, "connect") {
                let (on, to) = (names::object(before, database), names::role(before, login));
                let help = format!("its owner can run: GRANT CONNECT ON DATABASE {on} TO {to};");
                self.lack(
                    format!("CONNECT on {}", before.describe(database)),
                    help,
                    "apply there".to_owned(),
                );
            }
        }
    }

    fn need_attribute(&mut self, actor: PrincipalId, attribute: &str, purpose: &str) {
        if !self.now.principal(actor).is(attribute) {
            let word = attribute.to_ascii_uppercase();
            let help = format!(
                "a superuser can run: ALTER ROLE {} {word};",
                names::role(&self.now, actor)
            );
            self.lack(word, help, purpose.to_owned());
        }
    }

    /// Whether the login can itself grant `role`.
    fn can_grant(&mut self, role: PrincipalId) -> bool {
        let Some(actor) = self.ordinary_actor() else {
            return true;
        };
        if self.setup.facts.major >= 16 {
            return self
                .reach
                .admin(&self.now, actor, role, Through::Inherit)
                .is_some();
        }
        self.now.principal(actor).is("createrole")
            || self
                .reach
                .admin(&self.now, actor, role, Through::Any)
                .is_some()
    }

    pub(super) fn lack_membership(
        &mut self,
        actor: PrincipalId,
        role: PrincipalId,
        right: Right,
        purpose: String,
    ) {
        let is_recent = self.setup.facts.major >= 16;
        let (what, option) = match right {
            Right::Privileges => (
                "the privileges of",
                if is_recent { " WITH INHERIT TRUE" } else { "" },
            ),
            Right::SetRole => (
                "the right to SET ROLE to",
                if is_recent { " WITH SET TRUE" } else { "" },
            ),
            Right::Admin if is_recent => (
                "the ADMIN option on",
                " WITH ADMIN TRUE, INHERIT FALSE, SET FALSE",
            ),
            Right::Admin => ("the ADMIN option on", " WITH ADMIN OPTION"),
        };
        let can_grant = right != Right::Admin && self.can_grant(role);
        let state = &self.now;
        let (name, login) = (state.name(role), state.name(actor));
        let grant = format!(
            "GRANT {} TO {}{option};",
            names::role(state, role),
            names::role(state, actor)
        );
        let admins = state
            .memberships
            .iter()
            .filter(|row| row.role == role && row.options.admin && row.member != actor);
        let givers: BTreeSet<&str> = admins.map(|row| state.name(row.member)).collect();
        let help = if state.principal(role).is("superuser") {
            AS_SUPERUSER.to_owned()
        } else if name == "pg_database_owner" {
            "the database's owner, or a member of it, has them".to_owned()
        } else if can_grant && self.difference.wanted.is_staying(role) {
            let external = if self.difference.wanted.is_managed(actor) {
                ""
            } else {
                "external: true, "
            };
            let needs_option =
                is_recent && right == Right::Privileges && !state.principal(actor).inherits();
            let link = if needs_option {
                format!("{{ role: {name}, inherit: true }}")
            } else {
                name.to_owned()
            };
            format!(
                "the policy can give that: under `roles`, state `{login}: {{ {external}member_of: [{link}] }}`"
            )
        } else if can_grant {
            format!("{login} can itself run: {grant}")
        } else if givers.is_empty() {
            format!("a superuser can run: {grant}")
        } else {
            format!("a superuser or {} can run: {grant}", some_of(givers, 3))
        };
        self.lack(format!("{what} {name}"), help, purpose);
    }

    /// Whether the login has the privileges of `role`. If not, that is noted.
    pub(super) fn need_privileges_of(
        &mut self,
        role: PrincipalId,
        database: Option<ObjectId>,
        purpose: impl FnOnce(&Self) -> String,
    ) -> bool {
        let Some(actor) = self.ordinary_actor() else {
            return true;
        };
        let has_them = self
            .reach
            .roles(&self.now, actor, Through::Inherit, database)
            .contains(&role);
        if !has_them {
            self.lack_membership(actor, role, Right::Privileges, purpose(self));
        }
        has_them
    }

    pub(super) fn can_become(&mut self, role: PrincipalId, database: Option<ObjectId>) -> bool {
        let Some(login) = self
            .now
            .login
            .filter(|&login| !self.now.principal(login).is("superuser"))
        else {
            return true;
        };
        self.reach
            .roles(&self.now, login, Through::Set, database)
            .contains(&role)
    }

    pub(super) fn need_to_become(
        &mut self,
        role: PrincipalId,
        database: Option<ObjectId>,
        purpose: impl FnOnce(&Self) -> String,
    ) {
        if let (false, Some(login)) = (self.can_become(role, database), self.now.login) {
            self.lack_membership(login, role, Right::SetRole, purpose(self));
        }
    }

    /// Notes if `who`, which the login is or acts for, lacks `privilege` on `object`.
    pub(super) fn need_privilege(
        &mut self,
        who: PrincipalId,
        object: ObjectId,
        privilege: &str,
        purpose: impl FnOnce(&Self) -> String,
    ) {
        if !self.reach.has(&self.now, who, object, privilege) {
            let database = self.now.database_of(object);
            let acts_for_owner = self
                .ordinary_actor()
                .zip(self.now.object(object).owner)
                .is_some_and(|(actor, owner)| {
                    self.reach
                        .roles(&self.now, actor, Through::Inherit, database)
                        .contains(&owner)
                });
            let (state, word) = (&self.now, privilege.to_ascii_uppercase());
            let owner = state
                .object(object)
                .owner
                .map_or("a superuser", |owner| state.name(owner));
            let on = format!(
                "{} {}",
                keyword(state.object(object).kind),
                names::object(state, object)
            );
            let mut help = format!(
                "{owner} can run: GRANT {word} ON {on} TO {};",
                names::role(state, who)
            );
            if acts_for_owner && self.difference.wanted.is_in_scope(object) {
                let (to, key, path) = (
                    state.name(who),
                    state.kind(object).plural.replace(' ', "_"),
                    state.path(object),
                );
                let rule = format!("{{ to: {to}, privileges: [{privilege}], {key}: [{path}] }}");
                help = format!("the policy can give that: add `{rule}` to `grants`; or {help}");
            }
            let holder = if Some(who) == self.setup.facts.current_role {
                String::new()
            } else {
                format!(" for {}", state.name(who))
            };
            self.lack(
                format!("{word} on {}{holder}", state.describe_fully(object)),
                help,
                purpose(self),
            );
        }
    }

    /// For creating, altering or dropping `role`, which exists unless `is_new`.
    pub(super) fn need_to_manage(&mut self, role: PrincipalId, is_new: bool, purpose: &str) {
        let Some(actor) = self.ordinary_actor() else {
            return;
        };
        let (principal, is_recent) = (self.now.principal(role), self.setup.facts.major >= 16);
        if !is_new
            && (principal.is("superuser")
                || (!is_recent && principal.is("replication") && !purpose.starts_with("drop")))
        {
            return self.lack_superuser(purpose.to_owned());
        }
        self.need_attribute(actor, "createrole", purpose);
        if !is_new
            && is_recent
            && self
                .reach
                .admin(&self.now, actor, role, Through::Any)
                .is_none()
        {
            self.lack_membership(actor, role, Right::Admin, purpose.to_owned());
        }
    }

    /// For giving a role the attribute `key`, or changing it.
    pub(super) fn need_to_set(&mut self, role: PrincipalId, key: &str, is_new: bool) {
        let Some(actor) = self.ordinary_actor() else {
            return;
        };
        let purpose = format!(
            "set {} of {}",
            key.replace(PASSWORD, "the password"),
            self.now.name(role)
        );
        if !is_new && !(role == actor && (key == PASSWORD || key.starts_with(SETTINGS))) {
            self.need_to_manage(role, false, &purpose);
        }
        match (key, self.setup.facts.major >= 16) {
            ("superuser", _) | ("replication" | "bypassrls", false) => self.lack_superuser(purpose),
            ("replication" | "bypassrls" | "createdb", true) => {
                self.need_attribute(actor, key, &purpose)
            }
            _ => {
                let Some(name) = key.strip_prefix(SETTINGS) else {
                    return;
                };
                let is_guarded = self
                    .setup
                    .facts
                    .parameter_contexts
                    .get(name)
                    .is_some_and(|context| context == "superuser");
                let is_granted = self
                    .now
                    .find(None, PARAMETER, name)
                    .is_some_and(|id| self.reach.has(&self.now, actor, id, "set"));
                // Managed services let their admins set more, in ways that the catalogs do not show.
                let is_managed_service = crate::providers::ADMIN_ROLES
                    .iter()
                    .any(|role| self.now.find_principal(role).is_some());
                if is_guarded && !is_granted && !is_managed_service {
                    self.lack_superuser(purpose);
                }
            }
        }
    }

    /// For adding to or taking from `role`. Gives the grantor that the server will record, if that is no superuser.
    pub(super) fn need_to_administer(
        &mut self,
        role: PrincipalId,
        purpose: String,
    ) -> Option<PrincipalId> {
        let actor = self.ordinary_actor()?;
        let is_recent = self.setup.facts.major >= 16;
        let admin = self.reach.admin(
            &self.now,
            actor,
            role,
            if is_recent {
                Through::Inherit
            } else {
                Through::Any
            },
        );
        if self.now.principal(role).is("superuser") {
            self.lack_superuser(purpose);
        } else if admin.is_none() && (is_recent || !self.now.principal(actor).is("createrole")) {
            self.lack_membership(actor, role, Right::Admin, purpose);
        }
        admin.filter(|_| is_recent)
    }

    /// The role to become, if any, so that a statement on `object` is its owner's. A grant may also go out under an option.
    pub(super) fn act_for_owner(
        &mut self,
        object: ObjectId,
        granted: Option<Privileges>,
    ) -> Option<PrincipalId> {
        self.act_for_owner_beside(object, granted, None)
    }

    /// The same, while `borrower` has been lent an option on the object.
    pub(super) fn act_for_owner_beside(
        &mut self,
        object: ObjectId,
        granted: Option<Privileges>,
        borrower: Option<PrincipalId>,
    ) -> Option<PrincipalId> {
        let (actor, owner) = self.ordinary_actor().zip(self.now.object(object).owner)?;
        let database = self.now.database_of(object);
        let purpose =
            |writer: &Self| format!("change privileges on {}", writer.now.describe_fully(object));
        if self.now.object(object).is_future() {
            let through = if self.setup.facts.major >= 16 {
                Through::Inherit
            } else {
                Through::Any
            };
            if self
                .reach
                .roles(&self.now, actor, through, database)
                .contains(&owner)
            {
                return None;
            }
            return (self.can_become(owner, database)
                || self.need_privileges_of(owner, database, purpose))
            .then_some(owner);
        }
        let roles = self
            .reach
            .roles(&self.now, actor, Through::Inherit, database);
        // The server takes the nearest role with an option for the grantor, even where the owner's privileges would do.
        // It looks at a table together with its columns, and sees the options that the statements before have given.
        let table = self
            .now
            .object(object)
            .parent
            .filter(|_| self.now.object(object).kind == COLUMN);
        let related = [object]
            .into_iter()
            .chain(table)
            .chain(self.now.columns(object));
        let entries = related.flat_map(|id| {
            self.now
                .entries(id)
                .iter()
                .chain(self.difference.after.entries(id))
        });
        let holders = entries
            .filter(|entry| !entry.grantable.is_empty())
            .map(|entry| entry.grantee);
        let has_options = holders
            .chain(borrower)
            .any(|holder| holder != owner && roles.contains(&holder));
        let inherits = roles.contains(&owner);
        let can_pass_on = granted.is_some_and(|granted| {
            roles
                .iter()
                .any(|&role| super::repairs::options_of(&self.now, role, object).contains(granted))
        });
        let role = match (inherits, has_options) {
            _ if actor == owner => None,
            (true, false) => None,
            _ if self.can_become(owner, database) => Some(owner),
            _ if can_pass_on || (inherits && granted.is_some()) => None,
            (true, true) => {
                self.need_to_become(owner, database, purpose);
                return None;
            }
            (false, _) => {
                self.need_privileges_of(owner, database, purpose);
                return None;
            }
        };
        for schema in self.schemas_named_by(&[object]) {
            self.need_privilege(role.unwrap_or(actor), schema, "usage", purpose);
        }
        role
    }

    pub(super) fn need_to_hand_over(&mut self, object: ObjectId, kind: KindId, heir: PrincipalId) {
        let Some((actor, owner)) = self.ordinary_actor().zip(self.now.object(object).owner) else {
            return;
        };
        let database = self.now.database_of(object);
        let purpose = |writer: &Self| {
            format!(
                "give {} to {}",
                writer.now.describe_fully(object),
                writer.now.name(heir)
            )
        };
        self.need_privileges_of(owner, database, purpose);
        self.need_to_become(heir, database, purpose);
        match (kind, self.schema_of(object), database) {
            (DATABASE, ..) => self.need_attribute(actor, "createdb", &purpose(self)),
            (WRAPPER, ..) => self.lack_superuser(purpose(self)),
            (SERVER, ..) => {
                if let Some(&wrapper) = self.setup.facts.wrappers.get(&object) {
                    self.need_privilege(heir, wrapper, "usage", purpose);
                }
            }
            (SCHEMA, _, Some(database)) => self.need_privilege(actor, database, "create", purpose),
            (_, Some(schema), _) => {
                for named in self.schemas_named_by(&[object]) {
                    self.need_privilege(actor, named, "usage", purpose);
                }
                self.need_privilege(heir, schema, "create", purpose);
            }
            _ => {}
        }
    }
}
