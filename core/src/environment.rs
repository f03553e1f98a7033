//! The variables that name servers and hold secrets.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use secrecy::SecretString;

use crate::error::{Error, ErrorKind, Result};

/// A set of environment variables. Backends read these instead of the process's, so that a program can give each run
/// its own.
#[derive(Clone, Default)]
pub struct Environment(Arc<BTreeMap<String, String>>);

impl Environment {
    /// The variables of this process.
    pub fn from_process() -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        Self(Arc::new(std::env::vars_os().filter_map(text).collect()))
    }

    /// Sets one variable.
    pub fn with(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.0).insert(name.into(), value.into());
        self
    }

    /// The value of `name`. An empty one counts as unset, since that is what a CI system gives for a missing secret.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0
            .get(name)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }

    /// The value of the variable that the policy's `key` names.
    pub fn require(&self, name: &str, key: &str) -> Result<SecretString> {
        let missing = || {
            Error::new(
                ErrorKind::Input,
                format!(
                    "the variable {name}, which `{key}` names, is not set; export it and run again"
                ),
            )
        };
        self.get(name).map(SecretString::from).ok_or_else(missing)
    }

    /// The user's home folder.
    pub fn home(&self) -> Option<PathBuf> {
        self.get("HOME")
            .or(self.get("USERPROFILE"))
            .map(PathBuf::from)
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Environment")
            .finish_non_exhaustive()
    }
}
