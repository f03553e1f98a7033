//! The places that a setting can come from: a target's keys, and the `JUJU_*` variables.

use std::path::PathBuf;

use regrant_core::backend::SecretSource;
use regrant_core::{Environment, Error, ErrorKind};

use super::address::Address;

/// The keys of a target that say how to connect.
#[derive(Clone, Debug, Default)]
pub(crate) struct ConnectionKeys {
    pub controller: Option<String>,
    pub addresses: Vec<Address>,
    pub ca_cert_file: Option<PathBuf>,
    pub user: Option<String>,
    pub password: Option<SecretSource>,
    pub client_id: Option<String>,
    pub client_secret: Option<SecretSource>,
}

/// A target's keys, beside the variables of the run.
pub(super) struct Sources<'a> {
    pub keys: &'a ConnectionKeys,
    pub environment: &'a Environment,
}

impl<'a> Sources<'a> {
    /// One of the `JUJU_*` variables that describe a controller. They all describe the same one, so
    /// a target that names its own controller gets none of them, and never their secrets.
    pub fn default_variable(&self, name: &str) -> Option<&'a str> {
        if self.keys.controller.is_some() || !self.keys.addresses.is_empty() {
            return None;
        }
        self.environment.get(name)
    }
}

pub(super) fn input_error(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Input, message)
}
