//! A role's attributes, each in the one spelling by which a policy and a server are compared.

use std::time::SystemTime;

use jiff::Timestamp;
use regrant_core::backend::{Attributes, Fields, Node, Principal, Problem, Problems, Spanned};

use crate::names::{quoted, split_list, unquote};

/// The attributes that are on or off. Each is also its keyword in SQL.
pub(crate) const FLAGS: [&str; 7] = [
    "login",
    "superuser",
    "createdb",
    "createrole",
    "replication",
    "bypassrls",
    "inherit",
];
/// Its value is the name of a variable. A live role has it if its password is that variable's, or cannot be compared.
pub(crate) const PASSWORD: &str = "password_env";
pub(crate) const SETTINGS: &str = "settings.";

/// The parameters whose values are lists of names, which the server quotes one by one.
const NAME_LISTS: [&str; 4] = [
    "search_path",
    "temp_tablespaces",
    "session_preload_libraries",
    "local_preload_libraries",
];

pub(crate) fn read(role: &mut Fields<'_>) -> Attributes {
    let problems = role.problems();
    let mut attributes: Attributes = FLAGS
        .iter()
        .filter_map(|&flag| Some((flag.into(), role.boolean(flag)?.to_string())))
        .collect();
    let mut set = |key: &str, value: Option<String>| {
        attributes.extend(value.map(|value| (key.into(), value)))
    };
    let limit = |text: Spanned<&str>| {
        let limit = text
            .value
            .trim()
            .parse::<i32>()
            .ok()
            .filter(|&limit| limit >= -1);
        problems.accept(
            text.span,
            limit.ok_or("`connection_limit` is a whole number, or -1 for no limit".to_owned()),
        )
    };
    set(
        "connection_limit",
        role.text("connection_limit")
            .and_then(limit)
            .map(|limit| limit.to_string()),
    );
    set(
        "valid_until",
        role.get("valid_until")
            .and_then(|node| valid_until(node, problems)),
    );
    set(
        PASSWORD,
        role.variable(PASSWORD).map(|variable| variable.value),
    );
    set(
        "comment",
        role.text("comment").map(|comment| comment.value.to_owned()),
    );
    if let Some(settings) = role.get("settings") {
        set(SETTINGS, Some(String::new()));
        for (name, node) in settings.entries(problems) {
            let key = parameter(name.value);
            if is_secret_setting(&key) {
                let problem = Problem::new(
                    name.span,
                    format!("`{key}` looks like a secret, and a policy holds none"),
                );
                problems.error(problem.help(
                    "set it by other means: a setting with such a name is never read or changed",
                ));
                continue;
            }
            let texts = || {
                node.texts(problems)
                    .iter()
                    .map(|text| text.value)
                    .collect::<Vec<_>>()
                    .join(", ")
            };
            let value = if node.as_text() == Some("") {
                String::new()
            } else {
                texts()
            };
            if loads_nameless_library(&key, &value) {
                let message = format!(
                    "the server would take an empty `{key}` for a file's name, and refuse the login"
                );
                problems.error(Problem::new(name.span, message).help("leave the setting out"));
            }
            set(
                &format!("{SETTINGS}{key}"),
                Some(setting_value(&key, &value)),
            );
        }
    }
    attributes
}

fn valid_until(node: &Node, problems: &Problems) -> Option<String> {
    match node.as_text().map(str::to_ascii_lowercase) {
        Some(end) if end == "infinity" || end == "-infinity" => Some(end),
        _ => node.time(problems).map(|time| format!("{time:.0}")),
    }
}

/// A parameter's name as the server looks it up.
pub(crate) fn parameter(name: &str) -> String {
    match name.trim().to_ascii_lowercase().as_str() {
        "sort_mem" => "work_mem".to_owned(),
        "vacuum_mem" => "maintenance_work_mem".to_owned(),
        other => other.to_owned(),
    }
}

/// Applications keep keys in custom parameters, such as `pgrst.jwt_secret`.
pub(crate) fn is_secret_setting(name: &str) -> bool {
    let mut words = name.split(['.', '_']).skip(1);
    name.contains('.')
        && words.any(|word| matches!(word, "secret" | "password" | "token" | "key" | "apikey"))
}

/// How this value of an attribute would keep `role` from logging in, in words that follow "will".
pub(crate) fn shuts_out(
    role: &Principal,
    key: &str,
    value: &str,
    now: SystemTime,
) -> Option<&'static str> {
    let is_over = |time| Timestamp::try_from(now).is_ok_and(|now| now >= time);
    let is_past = || value == "-infinity" || value.parse::<Timestamp>().is_ok_and(is_over);
    match key {
        "connection_limit" if value == "0" && !role.is("superuser") => {
            Some("be allowed no connections")
        }
        "valid_until" if is_past() => Some("have an expired password"),
        _ => None,
    }
}

/// Whether a parameter's value is one of the server's spellings of "on".
pub(crate) fn is_on(value: &str) -> bool {
    let value = value.trim().to_ascii_lowercase();
    !value.is_empty()
        && (value == "on"
            || value == "1"
            || ["true", "yes"].iter().any(|word| word.starts_with(&value)))
}

pub(crate) fn loads_libraries(name: &str) -> bool {
    name.ends_with("_preload_libraries")
}

pub(crate) fn loads_nameless_library(name: &str, value: &str) -> bool {
    loads_libraries(name) && setting_items(name, value).iter().any(String::is_empty)
}

/// Custom parameters belong to applications, and any of them may hold a secret. So a value that the policy does not
/// state is replaced before a plan can show it.
pub(crate) fn hide_custom_settings(held: &mut Attributes, stated: &Attributes) {
    let is_custom = |key: &str| {
        key.strip_prefix(SETTINGS)
            .is_some_and(|name| name.contains('.'))
    };
    for (key, value) in held.iter_mut().filter(|(key, _)| is_custom(key)) {
        if stated.get(key) != Some(value) {
            "(hidden)".clone_into(value);
        }
    }
}

/// The values to give a parameter in SET.
pub(crate) fn setting_items(name: &str, value: &str) -> Vec<String> {
    if NAME_LISTS.contains(&name) {
        split_list(value).into_iter().map(unquote).collect()
    } else {
        vec![value.to_owned()]
    }
}

pub(crate) fn setting_value(name: &str, value: &str) -> String {
    let is_plain = |item: &str| {
        !item.is_empty()
            && item
                .chars()
                .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
    };
    let spell = |item: String| {
        if is_plain(&item) || !NAME_LISTS.contains(&name) {
            item
        } else {
            quoted(&item)
        }
    };
    setting_items(name, value)
        .into_iter()
        .map(spell)
        .collect::<Vec<_>>()
        .join(", ")
}
