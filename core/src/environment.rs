//! The variables that name servers and hold secrets.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use secrecy::SecretString;

use crate::error::{Error, ErrorKind, Result};

/// A set of environment variables. Backends read these instead of the process's, so that a program
/// can give each run its own.
#[derive(Clone, Default)]
pub struct Environment(Arc<BTreeMap<String, String>>);

impl Environment {
    /// The variables of this process.
    pub fn from_process() -> Self {
        let mut variables = BTreeMap::new();
        for (name, value) in std::env::vars_os() {
            // Another program's variable need not be Unicode.
            if let Ok(name) = name.into_string()
                && let Ok(value) = value.into_string()
            {
                variables.insert(name, value);
            }
        }
        Self(Arc::new(variables))
    }

    /// Sets one variable.
    pub fn with(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.0).insert(name.into(), value.into());
        self
    }

    /// The value of `name`. An empty one counts as unset, since that is what a CI system gives for
    /// a missing secret.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0
            .get(name)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }

    /// The value of the variable that the policy's `key` names.
    pub fn require(&self, name: &str, key: &str) -> Result<SecretString> {
        let Some(value) = self.get(name) else {
            let message = format!(
                "the variable {name}, which `{key}` names, is not set; export it and run again"
            );
            return Err(Error::new(ErrorKind::Input, message));
        };
        Ok(SecretString::from(value))
    }

    /// The user's home folder.
    pub fn home(&self) -> Option<PathBuf> {
        self.get("HOME")
            .or(self.get("USERPROFILE"))
            .map(PathBuf::from)
    }

    /// Where `path` is, if it starts with `~/` and there is a home folder.
    pub fn expand_home(&self, path: &str) -> Option<PathBuf> {
        let rest = path.strip_prefix("~/")?;
        Some(self.home()?.join(rest))
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Environment")
            .finish_non_exhaustive()
    }
}
