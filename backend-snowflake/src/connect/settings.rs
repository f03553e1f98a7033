//! The settings of one login, whichever source each came from.

use std::collections::BTreeMap;
use std::path::PathBuf;

use regrant_core::{Environment, Error, ErrorKind, Result};
use secrecy::{ExposeSecret, SecretString};

use super::files;

/// Any value may be a secret, so this has no `Debug`.
pub(super) struct Settings<'a> {
    pub values: BTreeMap<&'static str, SecretString>,
    /// The connection's own, by their names in upper case.
    pub session_parameters: BTreeMap<String, serde_json::Value>,
    pub environment: &'a Environment,
}

pub(super) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Input, message)
}

impl<'a> Settings<'a> {
    pub fn empty(environment: &'a Environment) -> Self {
        Self {
            values: BTreeMap::new(),
            session_parameters: BTreeMap::new(),
            environment,
        }
    }

    pub fn get(&self, setting: &str) -> Option<&str> {
        self.values.get(setting).map(ExposeSecret::expose_secret)
    }

    pub fn has(&self, setting: &str) -> bool {
        self.values.contains_key(setting)
    }

    /// Whether a switch is on. It is off unless it is stated.
    pub fn is_on(&self, setting: &str) -> Result<bool> {
        let value = self.get(setting).unwrap_or("false");
        match value.to_ascii_lowercase().as_str() {
            "true" | "1" => Ok(true),
            "false" | "0" => Ok(false),
            _ => Err(invalid(format!("`{setting}` must be true or false"))),
        }
    }

    /// The file that a setting names.
    pub fn path(&self, setting: &str) -> Result<Option<PathBuf>> {
        let Some(path) = self.get(setting) else {
            return Ok(None);
        };
        // The error for a missing file quotes its path, which here would be the secret. In base64,
        // a key starts with `MII` and a JSON Web Token with `eyJ`.
        let is_base64 = path.len() > 100 && (path.starts_with("MII") || path.starts_with("eyJ"));
        if is_base64 || path.contains("-----") {
            return Err(invalid(format!(
                "`{setting}` holds a key or a token instead of a file's path"
            )));
        }
        Ok(Some(files::expand_home(path, self.environment)))
    }

    /// Settings with these values, and nothing else.
    #[cfg(test)]
    pub fn of(values: &[(&'static str, &str)], environment: &'a Environment) -> Self {
        let mut settings = Self::empty(environment);
        for &(setting, value) in values {
            settings.values.insert(setting, value.into());
        }
        settings
    }
}
