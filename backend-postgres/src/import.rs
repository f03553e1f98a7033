//! From a server to the section that describes it.

use std::collections::BTreeSet;

use jiff::Timestamp;
use regrant_core::Result;
use regrant_core::backend::{Draft, DraftRule, Principal, Reach, Reading, RuleList};
use serde_json::{Map, Value, json};

use crate::attributes::{FLAGS, SETTINGS, loads_nameless_library};
use crate::names::PUBLIC;
use crate::section::Spelling;

pub(crate) fn write(reading: &Reading<'_>, draft: &mut Draft) -> Result<()> {
    let state = reading.state;
    let members: BTreeSet<_> = state
        .memberships
        .iter()
        .filter(|row| !row.is_fixed)
        .map(|row| state.name(row.member))
        .collect();
    reading.write_rules(
        &Spelling,
        |role, draft| attributes(role, members.contains(&*role.name), draft),
        draft,
    )?;
    draft.rules.retain(|rule| !is_noise(rule));
    Ok(())
}

/// What every server has, and the rules that would make each plan read every large object.
fn is_noise(rule: &DraftRule) -> bool {
    let is_only = |names: &[&str]| rule.names.iter().all(|name| names.contains(&name.as_str()));
    match (rule.key, rule.list) {
        ("languages", RuleList::Grants) => is_only(&["sql"]) && rule.who == PUBLIC,
        ("languages", RuleList::Owners) => is_only(&["sql"]),
        ("tablespaces", RuleList::Owners) => is_only(&["pg_default", "pg_global"]),
        ("large_objects", RuleList::Owners) => true,
        ("large_objects", RuleList::Revoke) => rule.reach == Reach::Existing,
        _ => false,
    }
}

/// Comments are left out: they give no access, and people keep passwords in them.
fn attributes(role: &Principal, is_member: bool, draft: &mut Draft) -> Map<String, Value> {
    // A policy leaves `login` and `inherit` alone unless it states them, and both decide about access.
    let is_stated = |flag: &&str| match *flag {
        "login" => true,
        "inherit" => is_member || !role.inherits(),
        _ => role.is(flag),
    };
    let mut keys: Map<_, _> = FLAGS
        .into_iter()
        .filter(is_stated)
        .map(|flag| (flag.to_owned(), json!(role.is(flag))))
        .collect();
    let limit = role
        .attributes
        .get("connection_limit")
        .and_then(|limit| limit.parse::<u32>().ok());
    keys.extend(limit.map(|limit| ("connection_limit".to_owned(), json!(limit))));
    match role
        .attributes
        .get("valid_until")
        .filter(|end| *end != "infinity")
    {
        Some(end) if end == "-infinity" || end.parse::<Timestamp>().is_ok() => {
            keys.insert("valid_until".to_owned(), json!(end));
        }
        Some(_) => draft.note(format!(
            "`valid_until` of {} is left out, since it is too far ahead",
            role.name
        )),
        None => {}
    }
    let setting = |(key, value): (&std::sync::Arc<str>, _)| {
        Some((key.strip_prefix(SETTINGS)?.to_owned(), json!(value)))
    };
    let settings: Map<_, _> = role.attributes.iter().filter_map(setting).collect();
    // `settings` is the whole list, so it cannot be stated without one of them.
    if let Some(custom) = settings.keys().find(|name| name.contains('.')) {
        draft.note(format!(
            "the settings of {} are left alone, since `{custom}` may hold a secret",
            role.name
        ));
    } else if settings
        .iter()
        .any(|(name, value)| loads_nameless_library(name, value.as_str().unwrap_or_default()))
    {
        draft.note(format!(
            "the settings of {} are left alone, since one is an empty list of libraries",
            role.name
        ));
    } else if !settings.is_empty() {
        keys.insert("settings".to_owned(), settings.into());
    }
    keys
}
