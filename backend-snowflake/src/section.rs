//! A target's section of the policy: where to connect, and how its rules spell names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use regrant_core::backend::{
    Attributes, Dialect, Fields, KindId, Problem, Rules, Section, Vocabulary,
};

use crate::connect::{AUTHENTICATORS, ConnectionKeys, SecretVariable};
use crate::kinds;
use crate::names::{self, Grantee, SYSTEM_ROLES, Source, USER_PREFIX};

/// The keys that each give a way to log in.
const CREDENTIAL_KEYS: [&str; 3] = ["password_env", "token_env", "private_key_file"];
/// What the names of Snowflake's own database roles start with.
const SYSTEM_DATABASE_PREFIX: &str = "SNOWFLAKE.";

/// One account, as the policy describes it.
#[derive(Clone)]
pub(crate) struct Account {
    pub keys: ConnectionKeys,
    pub rules: Arc<Rules>,
}

/// Reads a section, and reports every mistake to its problems.
pub(crate) fn read(mut section: Section<'_>) -> Account {
    let keys = read_connection_keys(&mut section);
    check_login(&section, &keys);
    let rules = Rules::read(&mut section, Arc::new(Spelling));
    Account {
        keys,
        rules: Arc::new(rules),
    }
}

fn read_connection_keys(section: &mut Section<'_>) -> ConnectionKeys {
    let fields = &mut section.fields;
    let mut keys = ConnectionKeys::default();
    if let Some(name) = fields.text("connection") {
        keys.connection = Some(name.value.to_owned());
    }
    for key in ["account", "user", "role", "url", "authenticator"] {
        read_plain_key(fields, key, &mut keys);
    }
    read_secret_key(fields, "password_env", "password", &mut keys);
    read_secret_key(fields, "token_env", "token", &mut keys);
    read_secret_key(
        fields,
        "private_key_passphrase_env",
        "private_key_passphrase",
        &mut keys,
    );
    if let Some(path) = fields.text("private_key_file") {
        keys.private_key_file = Some(locate_file(path.value, section.folder));
    }
    keys
}

fn read_plain_key(fields: &mut Fields<'_>, key: &'static str, keys: &mut ConnectionKeys) {
    let Some(text) = fields.text(key) else {
        return;
    };
    if key == "authenticator" && !AUTHENTICATORS.contains(&text.value.to_ascii_lowercase().as_str())
    {
        let problem = Problem::new(text.span, "this authenticator is not supported")
            .help(format!("use one of {}", AUTHENTICATORS.join(", ")));
        fields.problems().error(problem);
    }
    if matches!(key, "account" | "url") && keys.connection.is_some() {
        let problem = Problem::new(
            text.span,
            format!("`connection` and `{key}` both say where to connect"),
        )
        .help("remove one of them");
        fields.problems().error(problem);
    }
    keys.plain.insert(key, text.value.to_owned());
}

fn read_secret_key(
    fields: &mut Fields<'_>,
    key: &'static str,
    setting: &'static str,
    keys: &mut ConnectionKeys,
) {
    if let Some(variable) = fields.variable(key) {
        keys.secrets.push(SecretVariable {
            setting,
            variable: variable.value,
        });
    }
}

/// A path is relative to the policy's folder. `~/` is left for the login, which knows the home.
fn locate_file(path: &str, policy_folder: &Path) -> PathBuf {
    if path.starts_with("~/") {
        path.into()
    } else {
        policy_folder.join(path)
    }
}

/// Checks that the keys add up to one login on one account.
fn check_login(section: &Section<'_>, keys: &ConnectionKeys) {
    let fields = &section.fields;
    let span = section.name.span;
    let credentials = CREDENTIAL_KEYS
        .into_iter()
        .filter(|key| fields.has(key))
        .count();
    if credentials > 1 || (credentials == 0 && fields.has("account")) {
        let problem = Problem::new(
            span,
            "a target with its own login needs exactly one credential",
        )
        .help("give one of `password_env`, `token_env` and `private_key_file`");
        fields.problems().error(problem);
    }
    if fields.has("account") && !fields.has("user") {
        let problem = Problem::new(span, "a target with `account` needs `user`")
            .help("name the user that logs in");
        fields.problems().error(problem);
    }
    if !section.is_sole && !keys.name_an_account() {
        let message = "with several Snowflake targets, each must say which account it is";
        let problem = Problem::new(span, message).help("add `connection`, or `account` and `user`");
        fields.problems().error(problem);
    }
}

/// How the rules that the core reads spell Snowflake's names.
pub(crate) struct Spelling;

impl Dialect for Spelling {
    fn vocabulary(&self) -> Arc<Vocabulary> {
        kinds::vocabulary()
    }

    fn principal(&self, text: &str) -> Result<String, String> {
        Ok(Grantee::parse(text)?.principal())
    }

    fn account(&self, text: &str) -> Result<String, String> {
        Ok(Grantee::parse_user(text)?.principal())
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
            || principal.starts_with(SYSTEM_DATABASE_PREFIX)
    }

    fn check_managed(&self, principal: &str) -> Result<(), String> {
        if principal.starts_with(USER_PREFIX) {
            return Err(
                "users are neither created nor dropped; list one under a role's `users`".to_owned(),
            );
        }
        if principal.starts_with(SYSTEM_DATABASE_PREFIX) {
            return Err("this role is Snowflake's own; give it `external: true`".to_owned());
        }
        Ok(())
    }

    fn part(&self, _: KindId, part: &str) -> Result<String, String> {
        names::check_length(part)?;
        Ok(part.to_owned())
    }

    fn signature(&self, text: &str) -> Result<String, String> {
        names::signature(text, Source::Policy)
    }

    fn attributes(&self, role: &mut Fields<'_>) -> Attributes {
        let mut attributes = Attributes::new();
        if let Some(comment) = role.text("comment") {
            attributes.insert("comment".into(), comment.value.to_owned());
        }
        attributes
    }
}
