//! Comparing stored passwords with the variables that the policy names.
//!
//! The stored hashes go no further than the read. Only the outcome is kept in the facts.

use regrant_core::backend::{Coverage, Rules, State};
use regrant_core::{Environment, Error, ErrorKind, Result};
use rustc_hash::FxHashMap;

use super::ReadContext;
use super::templates::{SCHEMA_PLACEHOLDER, may_expand_to};
use crate::attributes::PASSWORD;
use crate::facts::Facts;
use crate::password::Hashing;

/// The password hashes that the server has stored.
#[derive(Default)]
pub(crate) struct StoredPasswords {
    pub(super) hashing: Hashing,
    /// By the name of the role. `None` if the policy states no password, or if the login may not
    /// read them.
    pub(super) hashes: Option<FxHashMap<String, String>>,
}

impl StoredPasswords {
    /// Whether `role` has the password in `variable`. `None` if the two cannot be compared.
    pub fn matches(&self, role: &str, variable: &str, environment: &Environment) -> Option<bool> {
        let hashes = self.hashes.as_ref()?;
        let password = environment.get(variable)?;
        let Some(stored) = hashes.get(role) else {
            return Some(false);
        };
        Some(self.hashing.matches(stored, role, password))
    }

    /// Notes in `facts` each role whose password is not the one that the policy states.
    pub(super) fn compare(&self, read: ReadContext<'_>, state: &State, facts: &mut Facts) {
        if self.hashes.is_none() {
            return;
        }
        facts.compares_passwords = true;
        let options = &read.context.options;
        for (written, attributes) in read.rules.attributes() {
            let Some(variable) = attributes.get(PASSWORD) else {
                continue;
            };
            for id in may_expand_to(written, state) {
                let name = state.name(id);
                // Comparing is slow by design, and a rotated password is set whatever it was.
                if options
                    .rotate_passwords
                    .iter()
                    .any(|rotated| rotated == name)
                {
                    continue;
                }
                if self.matches(name, variable, &options.environment) == Some(false) {
                    let variables = facts.differing_passwords.entry(id).or_default();
                    variables.insert(variable.clone());
                }
            }
        }
    }

    /// Refuses a value that cannot be a password, and a variable that is missing where it could
    /// be compared.
    pub(super) fn check_variables(&self, read: ReadContext<'_>, state: &State) -> Result<()> {
        let options = &read.context.options;
        // Who can reach what does not depend on passwords, and nor does taking access away.
        if read.request.coverage != Coverage::Policy || !options.only.is_empty() {
            return Ok(());
        }
        let environment = &options.environment;
        let must_compare = self.hashes.is_some() && read.request.for_login.is_none();
        let mut errors = Vec::new();
        for (role, attributes) in read.rules.attributes() {
            let Some(variable) = attributes.get(PASSWORD) else {
                continue;
            };
            let may_exist =
                role.contains(SCHEMA_PLACEHOLDER) || state.find_principal(role).is_some();
            if let Some(value) = environment.get(variable)
                && let Some(objection) = self.hashing.objection(value)
            {
                let message = format!("the variable {variable} {objection}");
                errors.push(Error::new(ErrorKind::Input, message));
            } else if must_compare
                && may_exist
                && let Err(missing) = environment.require(variable, PASSWORD)
            {
                errors.push(missing);
            }
        }
        Error::all(errors)
    }
}

/// Whether the policy states any role's password.
pub(super) fn are_stated(rules: &Rules) -> bool {
    rules
        .attributes()
        .any(|(_, attributes)| attributes.contains_key(PASSWORD))
}
