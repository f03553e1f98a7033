//! A role's attributes, each in the one spelling by which a policy and a server are compared.

use std::path::Path;
use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use regrant_core::backend::{
    Attributes, Fields, Key, Node, Principal, PrincipalId, Problem, Problems, SecretKeys,
    SecretSources, Spanned, State,
};
use sha2::{Digest, Sha256};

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
/// What the key of each setting starts with, as in `settings.work_mem`. As a key by itself, it
/// says that the policy states all of a role's settings.
pub(crate) const SETTINGS: &str = "settings.";

/// The parameters whose values are lists of names, which the server quotes one by one.
const NAME_LISTS: [&str; 4] = [
    "search_path",
    "temp_tablespaces",
    "session_preload_libraries",
    "local_preload_libraries",
];

const CONNECTION_LIMIT_KEY: Key = Key::text(
    "connection_limit",
    "How many connections it may have, or -1 for any number.",
);
const VALID_UNTIL_KEY: Key = Key::text("valid_until", "When its password expires, or `infinity`.");
/// A live role has the stated one of these attributes if its password is the one in that place, or
/// cannot be compared.
const PASSWORD_KEYS: SecretKeys = SecretKeys {
    variable: Key::text("password_env", "The variable that holds its password."),
    file: Key::text("password_file", "The file that holds its password."),
};
const COMMENT_KEY: Key = Key::text("comment", "Its comment.");
const SETTINGS_KEY: Key =
    Key::texts("settings", "A parameter's value.").by_name("All of its settings.");

/// The policy's key for one of [`FLAGS`].
fn flag_key(flag: &'static str) -> Key {
    let description = match flag {
        "login" => "Whether it can log in. Left alone unless stated.",
        "inherit" => "Whether it uses its roles' privileges at once. Left alone unless stated.",
        _ => "Off unless stated.",
    };
    Key::flag(flag, description)
}

/// Whether the attribute `key` stands for a password.
pub(crate) fn is_password(key: &str) -> bool {
    key == PASSWORD_KEYS.variable.name() || key == PASSWORD_KEYS.file.name()
}

/// What the attributes of a policy's roles refer to, beyond the text that is compared.
#[derive(Default)]
pub(crate) struct References {
    pub passwords: SecretSources,
}

/// Reads the attributes that a policy states for a role. Its files are relative to `folder`.
pub(crate) fn read(
    role: &mut Fields<'_>,
    folder: &Path,
    references: &mut References,
) -> Attributes {
    role.describe("A role. It is created if it is missing.");
    let problems = role.problems();
    let mut attributes = Attributes::new();
    for flag in FLAGS {
        if let Some(is_on) = role.boolean(flag_key(flag)) {
            attributes.insert(flag.into(), is_on.to_string());
        }
    }
    if let Some(text) = role.text(CONNECTION_LIMIT_KEY)
        && let Some(limit) = read_connection_limit(text, problems)
    {
        attributes.insert(CONNECTION_LIMIT_KEY.name().into(), limit.to_string());
    }
    if let Some(node) = role.get(VALID_UNTIL_KEY)
        && let Some(end) = read_valid_until(node, problems)
    {
        attributes.insert(VALID_UNTIL_KEY.name().into(), end);
    }
    if let Some(Spanned { value: source, .. }) = role.secret(PASSWORD_KEYS, folder) {
        attributes.insert(source.key().into(), source.label());
        references.passwords.insert(source);
    }
    if let Some(comment) = role.text(COMMENT_KEY) {
        attributes.insert(COMMENT_KEY.name().into(), comment.value.to_owned());
    }
    if let Some(settings) = role.get(SETTINGS_KEY) {
        read_settings(settings, problems, &mut attributes);
    }
    attributes
}

fn read_connection_limit(text: Spanned<&str>, problems: &Problems) -> Option<i32> {
    match text.value.trim().parse() {
        Ok(limit) if limit >= -1 => Some(limit),
        _ => {
            let message = "`connection_limit` is a whole number, or -1 for no limit";
            problems.error(Problem::new(text.span, message));
            None
        }
    }
}

fn read_valid_until(node: &Node, problems: &Problems) -> Option<String> {
    let word = node.as_text().unwrap_or_default().to_ascii_lowercase();
    if word == "infinity" || word == "-infinity" {
        return Some(word);
    }
    let time = node.time(problems)?;
    Some(format!("{time:.0}"))
}

fn read_settings(settings: &Node, problems: &Problems, attributes: &mut Attributes) {
    attributes.insert(SETTINGS.into(), String::new());
    for (written, node) in settings.entries(problems) {
        let name = parameter(written.value);
        if is_secret_setting(&name) {
            let message = format!("`{name}` looks like a secret, and a policy holds none");
            let help = "set it by other means: a setting with such a name is never read or changed";
            problems.error(Problem::new(written.span, message).help(help));
            continue;
        }
        let value = read_setting_value(node, problems);
        if loads_nameless_library(&name, &value) {
            let message = format!(
                "the server would take an empty `{name}` for a file's name, and refuse the login"
            );
            problems.error(Problem::new(written.span, message).help("leave the setting out"));
        }
        attributes.insert(
            format!("{SETTINGS}{name}").into(),
            setting_value(&name, &value),
        );
    }
}

/// A text or a list of texts. Unlike most values of a policy, it may be empty.
fn read_setting_value(node: &Node, problems: &Problems) -> String {
    if node.as_text() == Some("") {
        return String::new();
    }
    let items: Vec<&str> = node.texts(problems).iter().map(|text| text.value).collect();
    items.join(", ")
}

/// A parameter's name as the server looks it up: in lowercase, and by its present name.
pub(crate) fn parameter(name: &str) -> String {
    match name.trim().to_ascii_lowercase().as_str() {
        "sort_mem" => "work_mem".to_owned(),
        "vacuum_mem" => "maintenance_work_mem".to_owned(),
        other => other.to_owned(),
    }
}

/// Whether a parameter is named like a secret. Applications keep keys in custom parameters, such
/// as `pgrst.jwt_secret`.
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
    match key {
        "connection_limit" if value == "0" && !role.is("superuser") => {
            Some("be allowed no connections")
        }
        "valid_until" if has_passed(value, now) => Some("have an expired password"),
        _ => None,
    }
}

fn has_passed(valid_until: &str, now: SystemTime) -> bool {
    if let Ok(end) = valid_until.parse::<Timestamp>()
        && let Ok(now) = Timestamp::try_from(now)
    {
        return now >= end;
    }
    valid_until == "-infinity"
}

/// Whether a parameter's value is one of the server's spellings of "on". It takes any start of
/// `true` or `yes`, such as `t`.
pub(crate) fn is_on(value: &str) -> bool {
    let value = value.trim().to_ascii_lowercase();
    match value.as_str() {
        "" => false,
        "on" | "1" => true,
        start => "true".starts_with(start) || "yes".starts_with(start),
    }
}

/// Whether a parameter lists libraries that are loaded at login.
pub(crate) fn loads_libraries(name: &str) -> bool {
    name.ends_with("_preload_libraries")
}

/// Whether a setting has the server load a library with an empty name, which fails every login.
pub(crate) fn loads_nameless_library(name: &str, value: &str) -> bool {
    loads_libraries(name) && setting_items(name, value).iter().any(String::is_empty)
}

/// Replaces the value of each of the role's custom settings, unless the policy states that value.
///
/// Custom parameters belong to applications, and any of them may hold a secret that a plan must
/// not show.
pub(crate) fn hide_custom_settings(state: &mut State, role: PrincipalId, stated: &Attributes) {
    let mut hidden = Vec::new();
    for (key, value) in &state.principal(role).attributes {
        if is_custom_setting(key) && stated.get(key) != Some(value) {
            hidden.push(key.clone());
        }
    }
    for key in hidden {
        state.principal_mut(role).set(&key, "(hidden)");
    }
}

fn is_custom_setting(key: &str) -> bool {
    key.strip_prefix(SETTINGS)
        .is_some_and(|name| name.contains('.'))
}

/// Replaces the value of each custom setting with a digest, which is all that a snapshot may hold.
pub(crate) fn digest_custom_settings(state: &mut State) {
    let roles = Vec::from_iter(state.principals().map(|(id, _)| id));
    for role in roles {
        for (key, value) in state.principal(role).attributes.clone() {
            if is_custom_setting(&key) {
                let digest = setting_digest(state, role, &key, &value);
                state.principal_mut(role).set(&key, digest);
            }
        }
    }
}

/// Puts back each of the role's custom settings whose digest is that of the `stated` value.
pub(crate) fn recognize_custom_settings(state: &mut State, role: PrincipalId, stated: &Attributes) {
    for (key, value) in stated {
        if is_custom_setting(key)
            && let Some(held) = state.principal(role).attributes.get(key)
            && *held == setting_digest(state, role, key, value)
        {
            state.principal_mut(role).set(key, value);
        }
    }
}

/// It differs by server, role and setting, so that equal values do not show as such.
fn setting_digest(state: &State, role: PrincipalId, key: &str, value: &str) -> String {
    let text = [&state.identity.text, state.name(role), key, value].join("\0");
    format!("sha256:{}", BASE64_STANDARD.encode(Sha256::digest(text)))
}

/// The values to give a parameter in SET: one for each name in a list of names, and otherwise one.
pub(crate) fn setting_items(name: &str, value: &str) -> Vec<String> {
    if NAME_LISTS.contains(&name) {
        split_list(value).into_iter().map(unquote).collect()
    } else {
        vec![value.to_owned()]
    }
}

/// A parameter's value in the spelling by which it is compared. For `search_path`, both
/// `"app",public` and `app, "public"` become `app, public`.
pub(crate) fn setting_value(name: &str, value: &str) -> String {
    if !NAME_LISTS.contains(&name) {
        return value.to_owned();
    }
    let mut items = setting_items(name, value);
    for item in &mut items {
        if needs_quotes(item) {
            *item = quoted(item);
        }
    }
    items.join(", ")
}

fn needs_quotes(name: &str) -> bool {
    name.is_empty()
        || !name
            .chars()
            .all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'))
}
