//! The keys of a target's section. Their descriptions are what an editor shows.

use regrant_core::backend::{Key, KindId, SecretKeys};

use crate::kinds::{self, BACKING_CONTROLLER, CLOUD, Level, MODEL, OFFER};
use crate::names::JAAS_ROLE;

// How to connect.
pub(super) const CONTROLLER: Key = Key::text("controller", "Its name in the Juju client's files.");
pub(super) const ADDRESSES: Key = Key::texts("addresses", "Its API addresses, as host:port.");
pub(super) const CA_CERT_FILE: Key = Key::text(
    "ca_cert_file",
    "The file with its CA certificate, relative to the policy.",
);
pub(super) const USER: Key = Key::text("user", "The user to log in as.");
pub(super) const PASSWORD: SecretKeys = SecretKeys {
    variable: Key::text("password_env", "The variable that holds the password."),
    file: Key::text("password_file", "The file that holds the password."),
};
pub(super) const CLIENT_ID: Key = Key::text("client_id", "JAAS: the service account to log in as.");
pub(super) const CLIENT_SECRET: SecretKeys = SecretKeys {
    variable: Key::text(
        "client_secret_env",
        "JAAS: the variable that holds its secret.",
    ),
    file: Key::text(
        "client_secret_file",
        "JAAS: the file that holds its secret.",
    ),
};

// What holds for every rule.
pub(super) const IGNORE: Key = Key::texts(
    "ignore",
    "Users who are left alone unless an object names them.",
);
pub(super) const DEFAULT_EXCLUSIVE: Key =
    Key::flag("exclusive", "The default of `exclusive` for every object.");
pub(super) const DEFAULT_KEEP_HIGHER: Key = Key::flag(
    "keep_higher",
    "The default of `keep_higher` for every object.",
);

// Users, groups and roles.
pub(crate) const USERS: Key = Key::map_or_nothing("users", "One local user.")
    .by_name("Local users who are created if missing, and enabled if disabled.");
pub(super) const USER_PASSWORD: SecretKeys = SecretKeys {
    variable: Key::text(
        "password_env",
        "The variable with the password that is set when the user is created or enabled.",
    ),
    file: Key::text(
        "password_file",
        "The file with the password that is set when the user is created or enabled.",
    ),
};
const JAAS_GROUPS: Key = Key::maps_or_texts("jaas_groups", "holder", "Everyone who is in it.")
    .by_name("JAAS's groups whose members the policy sets, by name.");
const JAAS_ROLES: Key = Key::maps_or_texts("jaas_roles", "holder", "Everyone who has it.")
    .by_name("JAAS's roles whose assignees the policy sets, by name.");

// The rules.
pub(super) const CONTROLLER_ACCESS: Key =
    Key::map("controller_access", "Who has access to the controller.");
const BACKING_CONTROLLERS: Key = Key::map(
    "backing_controllers",
    "Who has access to the backing controller.",
)
.by_name("JAAS: the controllers behind it whose access the policy sets, by name or pattern.");
const CLOUDS: Key = Key::map("clouds", "Who has access to the cloud.")
    .by_name("The clouds whose access the policy sets, by name or pattern.");
const MODELS: Key = Key::map("models", "Who has access to the model.")
    .by_name("The models whose access the policy sets, by name or pattern.");
const OFFERS: Key = Key::map("offers", "Who has access to the offer.")
    .by_name("The offers whose access the policy sets, by name or pattern.");

// Within one rule.
pub(crate) const EXCLUSIVE: Key = Key::flag(
    "exclusive",
    "Whether users who are not named lose their level. On by default.",
);
pub(crate) const KEEP_HIGHER: Key = Key::flag(
    "keep_higher",
    "Whether a user who is named keeps a higher level that they have. Off by default.",
);
const NONE: Key = holders("none", "Users and `group:NAME`s who lose their level.");
const LEVELS: [Key; 7] = [
    holders("login", "Users and `group:NAME`s with `login`."),
    holders("superuser", "Users and `group:NAME`s with `superuser`."),
    holders("add-model", "Users and `group:NAME`s with `add-model`."),
    holders("read", "Users and `group:NAME`s with `read`."),
    holders("write", "Users and `group:NAME`s with `write`."),
    holders("consume", "Users and `group:NAME`s with `consume`."),
    holders("admin", "Users and `group:NAME`s with `admin`."),
];

const fn holders(name: &'static str, description: &'static str) -> Key {
    Key::maps_or_texts(name, "holder", description)
}

// The long form of an entry in one of those lists.
pub(super) const HOLDER: Key =
    Key::text("user", "A user, a `group:NAME`, or a JAAS group or role.");
pub(super) const EXPIRES: Key = Key::text(
    "expires",
    "A date or time. The first apply after it takes away what this entry gave.",
);

// `forbid`, and within one of its rules.
pub(super) const FORBID: Key = Key::maps("forbid", "forbid", "Access that must not exist.");
pub(super) const WHO: Key = Key::texts("who", "Users and groups, or \"*\" for all ordinary ones.");
pub(super) const LEVEL: Key = Key::text("level", "The lowest level that they must not have.");
pub(super) const UNLESS_VIA: Key = Key::texts(
    "unless_via",
    "The users, JAAS groups and JAAS roles through whom the access is meant.",
);
pub(super) const OPTIONAL: Key = Key::flag("optional", "Makes a missing name a warning.");

/// The key of a `forbid` rule that lists objects of a kind.
pub(super) fn forbidden_objects(kind: KindId) -> Key {
    Key::texts(for_kind(kind).name(), "Names and patterns.")
}

/// The key under which the members of the groups, or the roles, with this prefix stand.
pub(super) fn for_members(prefix: &str) -> Key {
    if prefix == JAAS_ROLE {
        JAAS_ROLES
    } else {
        JAAS_GROUPS
    }
}

/// The key under which a kind's rules stand.
pub(super) fn for_kind(kind: KindId) -> Key {
    match kind {
        BACKING_CONTROLLER => BACKING_CONTROLLERS,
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
        for kind in [kinds::CONTROLLER, BACKING_CONTROLLER, CLOUD, MODEL, OFFER] {
            for (level, name) in kinds::levels(kind).iter().enumerate() {
                assert_eq!(for_level(kind, Some(level)).name(), *name);
            }
        }
    }
}
