//! CREATE ROLE and ALTER ROLE.

use regrant_core::backend::{Attributes, MemberOptions, Membership, PrincipalId, Statement};
use regrant_core::{Error, ErrorKind, Result};
use secrecy::ExposeSecret;

use super::{Step, Writer};
use crate::attributes::{FLAGS, PASSWORD, SETTINGS, setting_items};
use crate::names::{self, identifier, literal};

/// The option of CREATE ROLE and ALTER ROLE that sets an attribute, if there is one. A password has its own statement.
fn option(key: &str, value: &str) -> Option<String> {
    match key {
        _ if FLAGS.contains(&key) => Some(format!(
            "{}{}",
            if value == "true" { "" } else { "NO" },
            key.to_ascii_uppercase()
        )),
        "connection_limit" => Some(format!("CONNECTION LIMIT {value}")),
        "valid_until" => Some(format!("VALID UNTIL {}", literal(value))),
        _ => None,
    }
}

impl Writer<'_> {
    pub(super) fn create(&mut self, at: usize, role: PrincipalId, attributes: &Attributes) {
        let name = self.now.name(role).to_owned();
        if name.starts_with("pg_") {
            let cause = format!(
                "this server has no role {name}, and names that start with `pg_` cannot be created"
            );
            self.script.refuse(
                cause,
                "choose another name, or check which version brought that role",
            );
        }
        self.need_to_manage(role, true, &format!("create {name}"));
        attributes
            .keys()
            .for_each(|key| self.need_to_set(role, key, true));
        let options: String = attributes
            .iter()
            .filter_map(|(key, value)| option(key, value))
            .map(|option| format!(" {option}"))
            .collect();
        let mut statements = vec![Statement::new(
            format!("CREATE ROLE {}{options};", identifier(&name)),
            [at],
        )];
        let others = attributes
            .iter()
            .filter(|(key, value)| option(key, value).is_none());
        statements
            .extend(others.map(|(key, value)| self.set_attribute(at, role, key, Some(value))));
        self.steps.push(Step {
            statements,
            ..Step::default()
        });
        if let Some(creator) = self
            .ordinary_actor()
            .filter(|_| self.setup.facts.major >= 16)
        {
            let mut row = Membership::new(role, creator);
            (row.options, row.is_fixed) = (MemberOptions::new(true, false, false), true);
            self.now.memberships.push(row);
        }
    }

    pub(super) fn alter(&mut self, at: usize, role: PrincipalId, key: &str, value: Option<&str>) {
        if Some(role) == self.now.everyone || self.now.name(role).starts_with("pg_") {
            let cause = format!(
                "{} is built in, and its attributes cannot be changed",
                self.now.name(role)
            );
            self.script.refuse(
                cause,
                format!("remove `{}` from it", key.split('.').next().unwrap_or(key)),
            );
        }
        self.need_to_set(role, key, false);
        let statement = self.set_attribute(at, role, key, value);
        self.steps.push(Step {
            statements: vec![statement],
            ..Step::default()
        });
    }

    fn check_parameter(&mut self, role: &str, name: &str) {
        match self.setup.facts.parameter_contexts.get(name).map(String::as_str) {
            Some("user" | "superuser") => {}
            Some(_) => self.script.refuse(
                format!("`{name}` cannot be set for one role, such as {role}"),
                "set it for the server, and remove it from `settings`",
            ),
            // The server lists neither custom parameters nor `role`, and hides some others from ordinary logins.
            None if name.contains('.') || name == "role" => {}
            None => self.script.warnings.push(format!(
                "the server shows no parameter `{name}`, so setting it for {role} may fail; check its spelling"
            )),
        }
    }

    /// A session goes on with the first spelling that it meets, so a role without the setting takes another role's.
    fn stored_spelling(&self, role: PrincipalId, name: &str) -> String {
        let stored = self
            .setup
            .facts
            .setting_spellings
            .iter()
            .filter(|stored| stored.name.eq_ignore_ascii_case(name));
        let has_it = self
            .difference
            .before
            .principal(role)
            .attributes
            .contains_key(&*format!("{SETTINGS}{name}"));
        let mut usable = stored.filter(|stored| stored.role == role || !has_it);
        usable.next().map_or(name, |stored| &stored.name).to_owned()
    }

    fn set_attribute(
        &mut self,
        at: usize,
        role: PrincipalId,
        key: &str,
        value: Option<&str>,
    ) -> Statement {
        let spelled = key
            .strip_prefix(SETTINGS)
            .map(|name| self.stored_spelling(role, name))
            .unwrap_or_default();
        let role = names::role(&self.now, role);
        let text = match (key.strip_prefix(SETTINGS), value) {
            (Some(_), None) => format!("ALTER ROLE {role} RESET {};", identifier(&spelled)),
            (Some(name), Some(value)) => {
                self.check_parameter(&role, name);
                let items: Vec<_> = setting_items(name, value)
                    .iter()
                    .map(|item| literal(item))
                    .collect();
                format!(
                    "ALTER ROLE {role} SET {} = {};",
                    identifier(&spelled),
                    items.join(", ")
                )
            }
            (None, Some(variable)) if key == PASSWORD => {
                return self.set_password(at, &role, variable);
            }
            (None, value) => match option(key, value.unwrap_or_default()) {
                Some(option) => format!("ALTER ROLE {role} {option};"),
                None => format!(
                    "COMMENT ON ROLE {role} IS {};",
                    literal(value.unwrap_or_default())
                ),
            },
        };
        Statement::new(text, [at])
    }

    /// What is shown is psql's way to use a variable. What is sent is a verifier, so that no log has the password.
    fn set_password(&mut self, at: usize, role: &str, variable: &str) -> Statement {
        let mut statement =
            Statement::new(format!("ALTER ROLE {role} PASSWORD :'{variable}';"), [at]);
        match self.password_to_send(variable) {
            Ok(sent) => {
                statement.secret =
                    Some(format!("ALTER ROLE {role} PASSWORD {};", literal(&sent)).into())
            }
            Err(error) => {
                self.script.warnings.push(format!(
                    "the apply needs the variable {variable}, for the password of {role}"
                ));
                self.script.refuse_to_apply(error);
            }
        }
        statement
    }

    fn password_to_send(&self, variable: &str) -> Result<String> {
        let value = self.setup.options.environment.require(variable, PASSWORD)?;
        if !self.setup.hashes_passwords {
            return Ok(value.expose_secret().to_owned());
        }
        let verifier = self.setup.facts.hashing.verifier(value.expose_secret());
        verifier.map_err(|cause| {
            Error::new(
                ErrorKind::Failed,
                format!("cannot make a salt for a password: {cause}"),
            )
        })
    }
}
