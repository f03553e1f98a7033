//! Comparing stored passwords with those that the policy names.
//!
//! The stored hashes go no further than the read. Only the outcome is kept in the facts.

use regrant_core::backend::{Coverage, SecretSource, State};
use regrant_core::{Error, Result};
use rustc_hash::FxHashMap;
use secrecy::ExposeSecret;

use super::ReadContext;
use super::templates::{SCHEMA_PLACEHOLDER, may_expand_to};
use crate::facts::Facts;
use crate::password::{Hashing, error_of_role};

/// The password hashes that the server has stored.
#[derive(Default)]
pub(crate) struct StoredPasswords {
    pub(super) hashing: Hashing,
    /// By the name of the role. `None` if the policy states no password, or if the login may not
    /// read them.
    pub(super) hashes: Option<FxHashMap<String, String>>,
}

impl StoredPasswords {
    /// Whether `role` has `password`. `None` if the two cannot be compared.
    pub fn matches(&self, role: &str, password: &str) -> Option<bool> {
        let Some(stored) = self.hashes.as_ref()?.get(role) else {
            return Some(false);
        };
        Some(self.hashing.matches(stored, role, password))
    }

    /// Notes in `facts` each role whose password is not the one that the policy states.
    ///
    /// It refuses a value that cannot be a password, and one that is missing where it could be
    /// compared.
    pub(super) fn compare(
        &self,
        read: ReadContext<'_>,
        state: &State,
        facts: &mut Facts,
    ) -> Result<()> {
        facts.compares_passwords = self.hashes.is_some();
        let options = &read.context.options;
        let must_compare = self.hashes.is_some() && read.request.for_login.is_none();
        let mut errors = Vec::new();
        for (written, attributes) in read.rules.attributes() {
            let Some(source) = read.passwords.among(attributes) else {
                continue;
            };
            let may_exist =
                written.contains(SCHEMA_PLACEHOLDER) || state.find_principal(written).is_some();
            let is_set = !may_exist || is_rotated(read, written);
            // A login that has no use for a file may well be kept from it, and watched for trying.
            if source.is_file() && self.hashes.is_none() && !is_set {
                continue;
            }
            match source.read(&options.environment) {
                Ok(password) => {
                    let password = password.expose_secret();
                    if let Err(error) = self.hashing.check(source, password) {
                        errors.push(error_of_role(error, source, written));
                    }
                    let stated = Stated { source, password };
                    self.compare_roles(written, &stated, read, state, facts);
                }
                Err(error) => {
                    facts.missing_passwords.insert(source.label());
                    if must_compare && may_exist {
                        errors.push(error_of_role(error, source, written));
                    }
                }
            }
        }
        // Who can reach what does not depend on passwords, and nor does taking access away.
        if read.request.coverage != Coverage::Policy || !options.only.is_empty() {
            return Ok(());
        }
        Error::all(errors)
    }

    /// Compares each role that the policy's name `written` may stand for.
    fn compare_roles(
        &self,
        written: &str,
        stated: &Stated<'_>,
        read: ReadContext<'_>,
        state: &State,
        facts: &mut Facts,
    ) {
        for id in may_expand_to(written, state) {
            let name = state.name(id);
            // Comparing is slow by design, and a rotated password is set whatever it was.
            if !is_rotated(read, name) && self.matches(name, stated.password) == Some(false) {
                let labels = facts.differing_passwords.entry(id).or_default();
                labels.insert(stated.source.label());
            }
        }
    }
}

/// A password, with the place that it was read from.
struct Stated<'a> {
    source: &'a SecretSource,
    password: &'a str,
}

fn is_rotated(read: ReadContext<'_>, role: &str) -> bool {
    let rotated = &read.context.options.rotate_passwords;
    rotated.iter().any(|name| name == role)
}
