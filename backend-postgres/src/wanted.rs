//! What the policy wants of a server, with what only PostgreSQL adds to the shared rules.

use regrant_core::backend::{Problems, State, Wanted};
use regrant_core::{Error, ErrorKind, Result};

use crate::attributes::{PASSWORD, hide_custom_settings};
use crate::read::Facts;
use crate::session::Login;

pub(crate) fn resolve(login: &Login, state: &mut State, problems: &Problems) -> Wanted {
    let wanted = login.server.rules.resolve(state, &login.context, problems);
    for (id, stated) in wanted.attributes() {
        hide_custom_settings(&mut state.principal_mut(id).attributes, stated);
        let (Some(variable), name) = (stated.get(PASSWORD), state.name(id)) else {
            continue;
        };
        let is_rotated = login
            .context
            .options
            .rotate_passwords
            .iter()
            .any(|role| role == name);
        if !is_rotated && login.has_password(&login.facts, name, variable) != Some(false) {
            state.principal_mut(id).set(PASSWORD, variable);
        }
    }
    if login.facts.is_superuser {
        release_system_rows(login, state, &wanted);
    }
    wanted
}

/// A superuser can end even the memberships that the server made, so those that the policy ends are tried. The row
/// that a role's creator gets is also the system's only while the creator goes on managing roles.
fn release_system_rows(login: &Login, state: &mut State, wanted: &Wanted) {
    let keeps_createrole = |id| {
        let mut roles = wanted.attributes();
        roles.any(|(other, attributes)| {
            other == id && attributes.get("createrole").is_some_and(|on| on == "true")
        })
    };
    for row in state.memberships.iter_mut().filter(|row| row.is_fixed) {
        let steps_down = row.options.admin
            && (login.facts.leavers.contains_key(&row.member)
                || (wanted.is_managed(row.member) && !keeps_createrole(row.member)));
        row.is_fixed = !steps_down && !wanted.ends_membership(row.role, row.member);
    }
}

impl Login {
    /// Whether `role` has the password in `variable`. `None` if the two cannot be compared.
    pub fn has_password(&self, facts: &Facts, role: &str, variable: &str) -> Option<bool> {
        let (verifiers, value) = (
            facts.verifiers.as_ref()?,
            self.context.options.environment.get(variable)?,
        );
        Some(
            verifiers
                .get(role)
                .is_some_and(|stored| facts.hashing.matches(stored, role, value)),
        )
    }

    /// Refuses a value that cannot be a password, and a variable that is missing where it could be compared.
    pub fn check_password_variables(&self, state: &State, facts: &Facts) -> Result<()> {
        let (context, environment) = (&self.context, &self.context.options.environment);
        // Who can reach what does not depend on passwords, and nor does taking access away.
        if context.reads_everything || !context.options.only.is_empty() {
            return Ok(());
        }
        let mut errors = Vec::new();
        for (role, attributes) in self.server.rules.attributes() {
            let Some(variable) = attributes.get(PASSWORD) else {
                continue;
            };
            let may_exist = role.contains("{schema}") || state.find_principal(role).is_some();
            if let Some(objection) = environment
                .get(variable)
                .and_then(|value| facts.hashing.objection(value))
            {
                errors.push(Error::new(
                    ErrorKind::Input,
                    format!("the variable {variable} {objection}"),
                ));
            } else if may_exist && facts.verifiers.is_some() && context.for_login.is_none() {
                errors.extend(environment.require(variable, PASSWORD).err());
            }
        }
        Error::all(errors)
    }
}
