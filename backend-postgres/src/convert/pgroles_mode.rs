//! How much pgroles was allowed to take away. A conversion must take no more.

use regrant_core::backend::Record;
use regrant_core::{Error, ErrorKind, Result};

/// The operator's key, and the same as Kubernetes' habits make people type it.
const KEYS: [&str; 2] = ["reconciliation_mode", "reconciliationMode"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Authoritative,
    /// Drops no role.
    Adopt,
    /// Also revokes nothing, changes no role that exists, and gives no schema to another owner.
    Additive,
}

impl Mode {
    /// The mode that the manifest states, if it states one.
    pub fn of(manifest: Record<'_>) -> Result<Option<Self>> {
        for key in KEYS {
            if manifest.get(key).0.is_null() {
                continue;
            }
            return match manifest.text(key).and_then(Self::named) {
                Some(mode) => Ok(Some(mode)),
                None => Err(Error::new(
                    ErrorKind::Input,
                    format!("`{key}` is not a mode of pgroles"),
                )
                .help("write `authoritative`, `adopt` or `additive`")),
            };
        }
        // The command line's flag is `--mode`. The operator's key of that name says `apply` or `observe` instead.
        Ok(manifest.text("mode").and_then(Self::named))
    }

    fn named(word: &str) -> Option<Self> {
        match word.trim().to_ascii_lowercase().as_str() {
            "authoritative" => Some(Self::Authoritative),
            "adopt" => Some(Self::Adopt),
            "additive" => Some(Self::Additive),
            _ => None,
        }
    }
}
