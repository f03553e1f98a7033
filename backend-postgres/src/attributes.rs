//! A role's attributes, each in the one spelling by which a policy and a server are compared.

use std::path::Path;
use std::time::SystemTime;

use jiff::Timestamp;
use regrant_core::backend::{
    Attributes, Fields, Key, Node, Principal, Problem, Problems, SecretKeys, SecretSources, Spanned,
};

use crate::role_settings;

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
    /// The databases under `settings_in`.
    pub databases: Vec<Spanned<String>>,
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
    role_settings::read(role, &mut attributes, &mut references.databases);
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
