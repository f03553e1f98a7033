//! The keys of pgroles 0.15, and checks of a manifest against them.

use regrant_core::backend::{Draft, ForeignValue};

use crate::convert::Converted;

pub(super) const MANIFEST: &[&str] = &[
    "default_owner",
    "role_pattern",
    "auth_providers",
    "profiles",
    "schemas",
    "roles",
    "grants",
    "default_privileges",
    "memberships",
    "retirements",
    // The rest are the Kubernetes operator's, and say how to run.
    "connection",
    "interval",
    "suspend",
    "mode",
    "approval",
    "reconciliation_mode",
    "reconciliationMode",
];
pub(super) const ROLE: &[&str] = &[
    "name",
    "external",
    "preserve_undeclared_grants",
    "login",
    "superuser",
    "createdb",
    "createrole",
    "inherit",
    "replication",
    "bypassrls",
    "connection_limit",
    "comment",
    "password",
    "password_valid_until",
    "config",
];
pub(super) const GRANT: &[&str] = &["role", "privileges", "object", "on", "ensure"];
pub(super) const OBJECT: &[&str] = &["type", "schema", "name"];
pub(super) const DEFAULT_PRIVILEGE: &[&str] = &["role", "privileges", "on_type", "ensure"];

/// The keys of a role that take a boolean.
const ROLE_FLAGS: &[&str] = &[
    "external",
    "preserve_undeclared_grants",
    "login",
    "superuser",
    "createdb",
    "createrole",
    "inherit",
    "replication",
    "bypassrls",
];

/// Refuses a role or a profile with a value of the wrong type. Such a value would read as not set,
/// which could switch a login off, or make an external role managed.
pub(super) fn check_role(entry: ForeignValue<'_>) -> Converted {
    if is_set(entry, "connection_limit") && entry.number("connection_limit").is_none() {
        return Err("`connection_limit` is a whole number".to_owned());
    }
    check_flags(entry, ROLE_FLAGS)
}

/// Refuses an entry in which one of `keys` is set, and is not a boolean.
pub(super) fn check_flags(entry: ForeignValue<'_>, keys: &[&str]) -> Converted {
    for key in keys {
        if is_set(entry, key) && entry.flag(key).is_none() {
            return Err(format!("`{key}` is `true` or `false`"));
        }
    }
    Ok(())
}

pub(super) fn is_set(entry: ForeignValue<'_>, key: &str) -> bool {
    !entry.get(key).0.is_null()
}

/// Refuses a grant with an unknown key. A key of a later release may narrow a grant, so that the
/// grant without it would give more.
pub(super) fn refuse_unknown(entry: ForeignValue<'_>, known: &[&str]) -> Converted {
    for (key, _) in entry.entries() {
        if !known.contains(&key) {
            return Err(format!(
                "its key `{key}` is unknown, and without it the grant might give more"
            ));
        }
    }
    Ok(())
}

/// Notes each unknown key as skipped. The notes call the entry `what`.
pub(super) fn note_unknown(entry: ForeignValue<'_>, known: &[&str], what: &str, draft: &mut Draft) {
    for (key, _) in entry.entries() {
        if !known.contains(&key) {
            draft.note(format!(
                "skipped `{key}` of {what}: a policy has no words for it"
            ));
        }
    }
}
