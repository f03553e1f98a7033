//! How much pgroles was allowed to take away. A conversion must take no more.

use regrant_core::backend::ForeignValue;
use regrant_core::{Error, ErrorKind, Result};

use super::keys::is_set;

/// The operator's key, and the same in the camel case that people expect of Kubernetes.
const KEYS: [&str; 2] = ["reconciliation_mode", "reconciliationMode"];

/// pgroles' reconciliation modes, from the one that takes most away to the one that takes least.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Mode {
    #[default]
    Authoritative,
    /// Drops no role.
    Adopt,
    /// Also revokes nothing, changes no role that exists, and gives no schema to another owner.
    Additive,
}

impl Mode {
    /// The mode that the manifest states, if it states one.
    pub(super) fn of(manifest: ForeignValue<'_>) -> Result<Option<Self>> {
        for key in KEYS {
            if !is_set(manifest, key) {
                continue;
            }
            let Some(mode) = manifest.text(key).and_then(Self::parse) else {
                let message = format!("`{key}` is not a mode of pgroles");
                return Err(Error::new(ErrorKind::Input, message)
                    .help("write `authoritative`, `adopt` or `additive`"));
            };
            return Ok(Some(mode));
        }
        // pgroles' own flag is `--mode`, so people write that key too. An unknown word is no error
        // here, since the operator has a key of the same name that says `apply` or `observe`.
        Ok(manifest.text("mode").and_then(Self::parse))
    }

    fn parse(word: &str) -> Option<Self> {
        match word.trim().to_ascii_lowercase().as_str() {
            "authoritative" => Some(Self::Authoritative),
            "adopt" => Some(Self::Adopt),
            "additive" => Some(Self::Additive),
            _ => None,
        }
    }
}
