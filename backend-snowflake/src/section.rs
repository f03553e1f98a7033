//! A target's section of the policy.

use std::sync::Arc;

use regrant_core::backend::{
    Attributes, Dialect, Fields, KindId, Problem, Rules, Section, Vocabulary,
};

use crate::connect::{AUTHENTICATORS, Keys};
use crate::kinds;
use crate::names::{self, Grantee, Source, USER_PREFIX};
use crate::session::Account;

pub(crate) const SYSTEM_ROLES: &[&str] = &[
    "ACCOUNTADMIN",
    "GLOBALORGADMIN",
    "ORGADMIN",
    "PUBLIC",
    "SECURITYADMIN",
    "SYSADMIN",
    "USERADMIN",
];

pub(crate) fn read(mut section: Section<'_>) -> Account {
    let keys = connection_keys(&mut section);
    Account {
        keys,
        rules: Arc::new(Rules::read(&mut section, Arc::new(Spelling))),
    }
}

fn connection_keys(section: &mut Section<'_>) -> Keys {
    let (fields, at) = (&mut section.fields, section.name.span);
    let problems = fields.problems();
    let mut keys = Keys {
        connection: fields.text("connection").map(|name| name.value.to_owned()),
        ..Keys::default()
    };
    for key in ["account", "user", "role", "url", "authenticator"] {
        let Some(text) = fields.text(key) else {
            continue;
        };
        if key == "authenticator"
            && !AUTHENTICATORS
                .iter()
                .any(|known| known.eq_ignore_ascii_case(text.value))
        {
            problems.error(
                Problem::new(text.span, "this authenticator is not supported")
                    .help(format!("use one of {}", AUTHENTICATORS.join(", "))),
            );
        }
        if matches!(key, "account" | "url") && keys.connection.is_some() {
            problems.error(
                Problem::new(
                    text.span,
                    format!("`connection` and `{key}` both say where to connect"),
                )
                .help("remove one of them"),
            );
        }
        keys.plain.push((key, text.value.to_owned()));
    }
    for (key, setting) in [
        ("password_env", "password"),
        ("token_env", "token"),
        ("private_key_passphrase_env", "private_key_passphrase"),
    ] {
        keys.variables.extend(
            fields
                .variable(key)
                .map(|variable| (setting, variable.value)),
        );
    }
    keys.private_key_file =
        fields
            .text("private_key_file")
            .map(|path| match path.value.starts_with("~/") {
                true => path.value.into(),
                false => section.folder.join(path.value),
            });

    let credentials = ["password_env", "token_env", "private_key_file"]
        .into_iter()
        .filter(|key| fields.has(key))
        .count();
    let mistake = |message: &str, help: &str| problems.error(Problem::new(at, message).help(help));
    if credentials > 1 || (credentials == 0 && fields.has("account")) {
        mistake(
            "a target with its own login needs exactly one credential",
            "give one of `password_env`, `token_env` and `private_key_file`",
        );
    }
    if fields.has("account") && !fields.has("user") {
        mistake(
            "a target with `account` needs `user`",
            "name the user that logs in",
        );
    }
    if !section.is_sole && !keys.name_an_account() {
        mistake(
            "with several Snowflake targets, each must say which account it is",
            "add `connection`, or `account` and `user`",
        );
    }
    keys
}

pub(crate) struct Spelling;

impl Dialect for Spelling {
    fn vocabulary(&self) -> Arc<Vocabulary> {
        kinds::vocabulary()
    }

    fn principal(&self, text: &str) -> Result<String, String> {
        Grantee::parse(text).map(|grantee| grantee.principal())
    }

    fn account(&self, text: &str) -> Result<String, String> {
        Grantee::parse_user(text).map(|user| user.principal())
    }

    fn principal_pattern(&self, text: &str) -> String {
        names::principal_pattern(text)
    }

    fn account_pattern(&self, text: &str) -> String {
        names::user_pattern(text)
    }

    fn unquoted(&self, principal: &str) -> String {
        names::unquoted(principal)
    }

    fn is_external(&self, principal: &str) -> bool {
        SYSTEM_ROLES.contains(&principal)
            || principal.starts_with(USER_PREFIX)
            || principal.starts_with("SNOWFLAKE.")
    }

    fn check_managed(&self, principal: &str) -> Result<(), String> {
        match principal {
            _ if principal.starts_with(USER_PREFIX) => Err(
                "users are neither created nor dropped; list one under a role's `users`".to_owned(),
            ),
            _ if principal.starts_with("SNOWFLAKE.") => {
                Err("this role is Snowflake's own; give it `external: true`".to_owned())
            }
            _ => Ok(()),
        }
    }

    fn part(&self, _: KindId, part: &str) -> Result<String, String> {
        names::check_length(part).map(|()| part.to_owned())
    }

    fn signature(&self, text: &str) -> Result<String, String> {
        names::signature(text, Source::Policy)
    }

    fn attributes(&self, role: &mut Fields<'_>) -> Attributes {
        role.text("comment")
            .map(|comment| ("comment".into(), comment.value.to_owned()))
            .into_iter()
            .collect()
    }
}
