//! CREATE ROLE and ALTER ROLE, and ending a role's open connections.

use regrant_core::backend::{Attributes, MemberOptions, Membership, PrincipalId, SecretSource};
use secrecy::{ExposeSecret, SecretString};

use super::Writer;
use super::purpose::Purpose;
use crate::attributes::FLAGS;
use crate::names;
use crate::password::error_of_role;
use crate::role_settings::{SettingKey, setting_items};
use crate::script::group::StepGroup;
use crate::script::steps::{Command, Password, RoleOption};

/// The option of CREATE ROLE and ALTER ROLE that sets an attribute. Settings, the comment and the
/// password have none here, since each gets a statement of its own.
fn role_option(key: &str, value: &str) -> Option<RoleOption> {
    match key {
        "connection_limit" => Some(RoleOption::ConnectionLimit(value.to_owned())),
        "valid_until" => Some(RoleOption::ValidUntil(value.to_owned())),
        _ => {
            let name = FLAGS.into_iter().find(|&flag| flag == key)?;
            Some(RoleOption::Flag {
                name,
                is_on: value == "true",
            })
        }
    }
}

impl<'a> Writer<'a> {
    /// Writes CREATE ROLE, and then a statement for each attribute that is no option of it.
    pub(super) fn create_role(
        &mut self,
        index: usize,
        role: PrincipalId,
        attributes: &'a Attributes,
    ) {
        let name = self.state.name(role);
        if name.starts_with("pg_") {
            self.script.refuse(
                format!(
                    "this server has no role {name}, and names that start with `pg_` cannot be \
                     created"
                ),
                "choose another name, or check which version brought that role",
            );
        }
        self.require_attribute("createrole", Purpose::CreateRole(role));

        let mut options = Vec::new();
        let mut commands = Vec::new();
        for (key, value) in attributes {
            self.require_right_to_set(role, key);
            match role_option(key, value) {
                Some(option) => options.push(option),
                None => commands.push(self.set_attribute(role, key, Some(value))),
            }
        }
        commands.insert(0, Command::CreateRole { role, options });
        self.groups.push(StepGroup::new(commands, &[index]));

        // From version 16 the server gives a role's creator the ADMIN option on it.
        if let Some(creator) = self.input.ordinary_actor()
            && self.input.has_membership_options()
        {
            let mut row = Membership::new(role, creator);
            row.options = MemberOptions {
                admin: true,
                ..MemberOptions::NONE
            };
            row.is_system_granted = true;
            self.state.memberships.push(row);
            self.access.forget_memberships();
        }
    }

    /// Sets the attribute `key`, or unsets it if there is no `value`.
    pub(super) fn alter_role(
        &mut self,
        index: usize,
        role: PrincipalId,
        key: &'a str,
        value: Option<&str>,
    ) {
        let name = self.state.name(role);
        if Some(role) == self.state.everyone || name.starts_with("pg_") {
            let policy_key = key.split('.').next().unwrap_or(key);
            self.script.refuse(
                format!("{name} is built in, and its attributes cannot be changed"),
                format!("remove `{policy_key}` from it"),
            );
        }
        self.require_right_to_alter(role, key);
        let command = self.set_attribute(role, key, value);
        self.groups.push(StepGroup::new([command], &[index]));
    }

    pub(super) fn end_sessions(&mut self, index: usize, login: PrincipalId) {
        self.require_right_to_signal(login);
        let command = Command::TerminateSessions(login);
        self.groups.push(StepGroup::new([command], &[index]));
    }

    /// The command that sets one attribute of a role that exists.
    fn set_attribute(&mut self, role: PrincipalId, key: &str, value: Option<&str>) -> Command {
        if let Some(setting) = SettingKey::parse(key) {
            return self.set_parameter(role, &setting, value);
        }
        if let Some(label) = value
            && let Some(source) = self.input.passwords.get(key, label)
        {
            return self.set_password(role, source);
        }
        let value = value.unwrap_or_default();
        match role_option(key, value) {
            Some(option) => Command::AlterRole { role, option },
            None => Command::CommentOnRole {
                role,
                comment: value.to_owned(),
            },
        }
    }

    fn set_parameter(
        &mut self,
        role: PrincipalId,
        setting: &SettingKey<'_>,
        value: Option<&str>,
    ) -> Command {
        let name = self.stored_spelling(role, setting);
        let database = setting.database.clone();
        let Some(value) = value else {
            return Command::ResetParameter {
                role,
                database,
                name,
            };
        };
        self.check_parameter(role, setting);
        let values = setting_items(setting.parameter, value);
        Command::SetParameter {
            role,
            database,
            name,
            values,
        }
    }

    /// Refuses a parameter that no role can have, and warns of one that the server does not know.
    fn check_parameter(&mut self, role: PrincipalId, setting: &SettingKey<'_>) {
        let name = setting.parameter;
        let role = names::role(&self.state, role);
        let context = self.input.facts.parameter_contexts.get(name);
        match context.map(String::as_str) {
            Some("user" | "superuser") => {}
            Some(_) => self.script.refuse(
                format!("`{name}` cannot be set for one role, such as {role}"),
                format!(
                    "set it for the server, and remove it from `{}`",
                    setting.policy_key()
                ),
            ),
            // The server lists neither custom parameters nor `role`.
            None if name.contains('.') || name == "role" => {}
            // It also hides some parameters from ordinary logins, so this is no refusal.
            None => self.script.warnings.push(format!(
                "the server shows no parameter `{name}`, so setting it for {role} may fail; check \
                 its spelling"
            )),
        }
    }

    /// The spelling by which the server will find a custom parameter that is stored with capitals.
    ///
    /// A session goes on with the first spelling that it meets. So a role that does not have the
    /// setting yet takes another role's spelling.
    fn stored_spelling(&self, role: PrincipalId, setting: &SettingKey<'_>) -> String {
        let name = setting.parameter;
        let attributes = &self.input.difference.before.principal(role).attributes;
        let has_setting = attributes.contains_key(&*setting.attribute());
        for stored in &self.input.facts.setting_spellings {
            let is_own = stored.role == role && stored.database == setting.database;
            if stored.name.eq_ignore_ascii_case(name) && (is_own || !has_setting) {
                return stored.name.clone();
            }
        }
        name.to_owned()
    }

    /// A plan can be made and shown without the password. Only the apply needs it.
    fn set_password(&mut self, role: PrincipalId, source: &SecretSource) -> Command {
        let value = self.read_password(role, source);
        if value.is_none() {
            let role = names::role(&self.state, role);
            self.script.warnings.push(format!(
                "the apply needs {source}, for the password of {role}"
            ));
        }
        let password = Password {
            source: source.clone(),
            value,
            format: self.input.password_format,
        };
        Command::SetPassword { role, password }
    }

    fn read_password(&mut self, role: PrincipalId, source: &SecretSource) -> Option<SecretString> {
        let facts = self.input.facts;
        // An apply plans again from a live read, so a snapshot's plan has no use for the file.
        if source.is_file() && facts.inventory.is_some() {
            return None;
        }
        let read = source.read(&self.input.options.environment);
        // A file may have changed since it was compared.
        let checked = read.and_then(|value| {
            facts.hashing.check(source, value.expose_secret())?;
            Ok(value)
        });
        match checked {
            Ok(value) => Some(value),
            Err(error) => {
                let error = error_of_role(error, source, self.state.name(role));
                self.script.refuse_to_apply(error);
                None
            }
        }
    }
}
