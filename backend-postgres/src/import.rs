//! From a server to the section of a policy that describes it.
//!
//! The core writes the rules. This module adds each role's attributes, and leaves out the rules
//! that would say nothing of this server.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use regrant_core::Result;
use regrant_core::backend::{Draft, DraftFuture, DraftRule, Principal, Reading, RuleList};
use serde_json::{Map, Value, json};

use crate::attributes::FLAGS;
use crate::names::{PUBLIC, quoted_if_needed};
use crate::role_settings::{SETTINGS, SETTINGS_IN, SettingKey, loads_nameless_library};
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
    add_settings(role, &mut keys, draft);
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

/// Adds `settings` and `settings_in` to the `keys` of `role`. Each list is whole, so that leaving a
/// setting out would reset it. A list with one that a policy cannot state is left out altogether.
fn add_settings(role: &Principal, keys: &mut Map<String, Value>, draft: &mut Draft) {
    let mut lists: BTreeMap<Option<String>, BTreeMap<&str, &str>> = BTreeMap::new();
    for (key, value) in &role.attributes {
        if let Some(setting) = SettingKey::parse(key) {
            let list = lists.entry(setting.database).or_default();
            list.insert(setting.parameter, value);
        }
    }
    for (database, list) in lists {
        let database = database.as_deref().map(quoted_if_needed);
        match (why_not_stated(&list), database) {
            (Some(why), database) => {
                let place = database.map(|name| format!(" in database {name}"));
                draft.note(format!(
                    "the settings of {}{} are left alone, since {why}",
                    role.name,
                    place.unwrap_or_default()
                ));
            }
            (None, Some(database)) => {
                keys.entry(SETTINGS_IN).or_insert(json!({}))[database] = json!(list);
            }
            (None, None) => {
                keys.insert(SETTINGS.to_owned(), json!(list));
            }
        }
    }
}

fn why_not_stated(list: &BTreeMap<&str, &str>) -> Option<String> {
    if let Some(name) = list.keys().find(|name| name.contains('.')) {
        return Some(format!("`{name}` may hold a secret"));
    }
    let mut settings = list.iter();
    if settings.any(|(name, value)| loads_nameless_library(name, value)) {
        return Some("one is an empty list of libraries".to_owned());
    }
    None
}
