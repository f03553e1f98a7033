//! From a server to the section of a policy that describes it.
//!
//! The core writes the rules. This module adds each role's attributes, and leaves out the rules
//! that would say nothing of this server.

use std::collections::BTreeSet;

use jiff::Timestamp;
use regrant_core::Result;
use regrant_core::backend::{Draft, DraftFuture, DraftRule, Principal, Reading, RuleList};
use serde_json::{Map, Value, json};

use crate::attributes::{FLAGS, SETTINGS, loads_nameless_library};
use crate::names::PUBLIC;
use crate::section::Spelling;

/// Writes into `draft` the roles and rules that describe what was read.
pub(crate) fn write(reading: &Reading<'_>, draft: &mut Draft) -> Result<()> {
    let state = reading.state;
    let mut members = BTreeSet::new();
    for membership in &state.memberships {
        if !membership.is_system_granted {
            members.insert(state.name(membership.member));
        }
    }
    reading.write_rules(
        &Spelling::default(),
        |role, draft| attributes(role, &members, draft),
        draft,
    )?;
    draft.rules.retain(|rule| !is_noise(rule));
    Ok(())
}

/// Whether a rule says what every server has, or would make each plan read every large object.
fn is_noise(rule: &DraftRule) -> bool {
    match rule.list {
        RuleList::Grants => {
            rule.key == "languages" && names_only(rule, &["sql"]) && rule.who == PUBLIC
        }
        RuleList::Owners => match rule.key {
            "languages" => names_only(rule, &["sql"]),
            "tablespaces" => names_only(rule, &["pg_default", "pg_global"]),
            "large_objects" => true,
            _ => false,
        },
        RuleList::Revoke => rule.key == "large_objects" && rule.future == DraftFuture::No,
        _ => false,
    }
}

fn names_only(rule: &DraftRule, names: &[&str]) -> bool {
    rule.names.iter().all(|name| names.contains(&name.as_str()))
}

/// The keys to state for `role`. `members` has the names of the roles that are in another.
///
/// Comments are left out: they give no access, and people keep passwords in them.
fn attributes(role: &Principal, members: &BTreeSet<&str>, draft: &mut Draft) -> Map<String, Value> {
    let mut keys = Map::new();
    for flag in FLAGS {
        // A policy leaves `login` and `inherit` alone unless it states them, and both decide about
        // access. The other flags are off unless stated.
        let is_stated = match flag {
            "login" => true,
            "inherit" => members.contains(&*role.name) || !role.inherits(),
            _ => role.is(flag),
        };
        if is_stated {
            keys.insert(flag.to_owned(), json!(role.is(flag)));
        }
    }
    // No limit is -1, which does not parse.
    if let Some(text) = role.attributes.get("connection_limit")
        && let Ok(limit) = text.parse::<u32>()
    {
        keys.insert("connection_limit".to_owned(), json!(limit));
    }
    if let Some(end) = valid_until(role, draft) {
        keys.insert("valid_until".to_owned(), json!(end));
    }
    if let Some(settings) = settings(role, draft) {
        keys.insert("settings".to_owned(), settings.into());
    }
    keys
}

/// When the password of `role` expires, if it does and a policy can say when.
fn valid_until<'a>(role: &'a Principal, draft: &mut Draft) -> Option<&'a str> {
    let end = role.attributes.get("valid_until")?;
    if end == "infinity" {
        return None;
    }
    if end != "-infinity" && end.parse::<Timestamp>().is_err() {
        let name = &role.name;
        draft.note(format!(
            "`valid_until` of {name} is left out, since it is too far ahead"
        ));
        return None;
    }
    Some(end)
}

/// The settings of `role`, if it has any and a policy can state them all. The key `settings` is
/// the whole list, so leaving one out would reset it.
fn settings(role: &Principal, draft: &mut Draft) -> Option<Map<String, Value>> {
    let left_alone = format!("the settings of {} are left alone", role.name);
    let mut settings = Map::new();
    let mut has_nameless_library = false;
    for (key, value) in &role.attributes {
        let Some(name) = key.strip_prefix(SETTINGS) else {
            continue;
        };
        if name.contains('.') {
            draft.note(format!("{left_alone}, since `{name}` may hold a secret"));
            return None;
        }
        has_nameless_library |= loads_nameless_library(name, value);
        settings.insert(name.to_owned(), json!(value));
    }
    if has_nameless_library {
        draft.note(format!(
            "{left_alone}, since one is an empty list of libraries"
        ));
        return None;
    }
    if settings.is_empty() {
        None
    } else {
        Some(settings)
    }
}
