//! A role's attributes and the options of a membership, which both tools state much alike.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::civil::DateTime;
use regrant_core::backend::ForeignValue;
use serde_json::{Map, Value, json};

use super::Converted;

/// One tool's words for the attributes that the tools name differently.
pub(super) struct AttributeNames {
    pub createdb: &'static str,
    pub createrole: &'static str,
    pub bypassrls: &'static str,
    pub valid_until: &'static str,
}

/// A role's keys in a policy. Those at their default are left out, except for `login`.
pub(super) fn attributes(
    role: ForeignValue<'_>,
    names: &AttributeNames,
) -> Converted<Map<String, Value>> {
    let mut keys = Map::new();
    keys.insert("login".to_owned(), json!(role.is("login")));
    let flags = [
        ("superuser", "superuser"),
        ("createdb", names.createdb),
        ("createrole", names.createrole),
        ("replication", "replication"),
        ("bypassrls", names.bypassrls),
    ];
    for (policy_key, tool_key) in flags {
        if role.is(tool_key) {
            keys.insert(policy_key.to_owned(), json!(true));
        }
    }
    if role.flag("inherit") == Some(false) {
        keys.insert("inherit".to_owned(), json!(false));
    }
    // A negative number means no limit.
    if let Some(limit) = role.number("connection_limit")
        && let Ok(limit @ 0..) = i32::try_from(limit)
    {
        keys.insert("connection_limit".to_owned(), json!(limit));
    }
    if let Some(expiry) = password_expiry(role, names.valid_until)? {
        keys.insert("valid_until".to_owned(), json!(expiry));
    }
    Ok(keys)
}

/// The time at `key` as a policy writes it, or `None` if the password never expires.
fn password_expiry(role: ForeignValue<'_>, key: &str) -> Converted<Option<String>> {
    let Some(text) = role.text(key) else {
        return Ok(None);
    };
    if text.eq_ignore_ascii_case("infinity") || text.eq_ignore_ascii_case("null") {
        return Ok(None);
    }
    if let Ok(time) = text.parse::<Timestamp>() {
        return Ok(Some(format!("{time:.0}")));
    }
    if text == "-infinity" || text.parse::<DateTime>().is_ok() {
        return Ok(Some(text.to_owned()));
    }
    Err(format!("its `{key}` is not a date or a time in ISO 8601"))
}

/// The options of one membership.
pub(super) struct MembershipOptions {
    pub admin: bool,
    /// `None` leaves it to the member's own `inherit`.
    pub inherit: Option<bool>,
}

impl MembershipOptions {
    /// The keys that a policy has to write, which are those that are not at their default.
    pub(super) fn keys(&self) -> BTreeMap<&'static str, bool> {
        let mut keys = BTreeMap::new();
        if self.admin {
            keys.insert("admin", true);
        }
        if let Some(inherit) = self.inherit {
            keys.insert("inherit", inherit);
        }
        keys
    }
}
