//! The keys of a target's section. Their descriptions are what an editor shows.

use regrant_core::backend::{Key, KindId};

use crate::kinds::{self, CLOUD, Level, MODEL, OFFER};

// How to connect.
pub(super) const CONTROLLER: Key = Key::text("controller", "Its name in the Juju client's files.");
pub(super) const ADDRESSES: Key = Key::texts("addresses", "Its API addresses, as host:port.");
pub(super) const CA_CERT_FILE: Key = Key::text(
    "ca_cert_file",
    "The file with its CA certificate, relative to the policy.",
);
pub(super) const USER: Key = Key::text("user", "The local user to log in as.");
pub(super) const PASSWORD_ENV: Key =
    Key::text("password_env", "The variable that holds the password.");
pub(super) const CLIENT_ID: Key = Key::text("client_id", "JAAS: the service account to log in as.");
pub(super) const CLIENT_SECRET_ENV: Key = Key::text(
    "client_secret_env",
    "JAAS: the variable that holds its secret.",
);

// What holds for every rule.
pub(super) const IGNORE: Key = Key::texts(
    "ignore",
    "Users who are left alone unless an object names them.",
);
pub(super) const DEFAULT_EXCLUSIVE: Key =
    Key::flag("exclusive", "The default of `exclusive` for every object.");

// The rules.
pub(super) const CONTROLLER_ACCESS: Key =
    Key::map("controller_access", "Who has access to the controller.");
const CLOUDS: Key = Key::map("clouds", "Who has access to the cloud.")
    .by_name("The clouds whose access the policy sets, by name.");
const MODELS: Key = Key::map("models", "Who has access to the model.")
    .by_name("The models whose access the policy sets, by name.");
const OFFERS: Key = Key::map("offers", "Who has access to the offer.")
    .by_name("The offers whose access the policy sets, by name.");

// Within one rule.
pub(super) const EXCLUSIVE: Key = Key::flag(
    "exclusive",
    "Whether users who are not named lose their level. On by default.",
);
const NONE: Key = Key::texts("none", "Users and `group:NAME`s who lose their level.");
const LEVELS: [Key; 7] = [
    Key::texts("login", "Users and `group:NAME`s with `login`."),
    Key::texts("superuser", "Users and `group:NAME`s with `superuser`."),
    Key::texts("add-model", "Users and `group:NAME`s with `add-model`."),
    Key::texts("read", "Users and `group:NAME`s with `read`."),
    Key::texts("write", "Users and `group:NAME`s with `write`."),
    Key::texts("consume", "Users and `group:NAME`s with `consume`."),
    Key::texts("admin", "Users and `group:NAME`s with `admin`."),
];

/// The key under which a kind's rules stand.
pub(super) fn for_kind(kind: KindId) -> Key {
    match kind {
        CLOUD => CLOUDS,
        MODEL => MODELS,
        OFFER => OFFERS,
        _ => CONTROLLER_ACCESS,
    }
}

/// The key of a rule's list for one level, or for no access.
pub(super) fn for_level(kind: KindId, level: Option<Level>) -> Key {
    let name = kinds::level_name(kind, level);
    LEVELS
        .into_iter()
        .find(|key| key.name() == name)
        .unwrap_or(NONE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_level_has_its_key() {
        for kind in [kinds::CONTROLLER, CLOUD, MODEL, OFFER] {
            for (level, name) in kinds::levels(kind).iter().enumerate() {
                assert_eq!(for_level(kind, Some(level)).name(), *name);
            }
        }
    }
}
