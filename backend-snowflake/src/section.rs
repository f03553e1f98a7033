//! A target's section of the policy: where to connect, and how its rules spell names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use regrant_core::backend::{
    Attributes, Dialect, Fields, Key, KindId, Problem, Rules, Section, Vocabulary,
};

use crate::connect::{AUTHENTICATORS, ConnectionKeys, SecretVariable};
use crate::kinds;
use crate::names::{self, Grantee, SYSTEM_ROLES, Source, USER_PREFIX};

const CONNECTION: Key = Key::text(
    "connection",
    "A connection in Snowflake's connections.toml.",
);
const ACCOUNT: Key = Key::text(
    "account",
    "The account identifier, such as `myorg-myaccount`.",
);
const USER: Key = Key::text("user", "The user that logs in.");
const ROLE: Key = Key::text("role", "The role that reads and applies.");
const URL: Key = Key::text(
    "url",
    "The address, where it does not follow from the account.",
);
const AUTHENTICATOR: Key = Key::text(
    "authenticator",
    "How to log in, where the credential leaves that open.",
);
const PASSWORD_ENV: Key = Key::text("password_env", "The variable that holds the password.");
const TOKEN_ENV: Key = Key::text(
    "token_env",
    "The variable that holds an OAuth or access token.",
);
const PRIVATE_KEY_FILE: Key = Key::text(
    "private_key_file",
    "The file that holds the private key, as PKCS#8 PEM.",
);
const PRIVATE_KEY_PASSPHRASE_ENV: Key = Key::text(
    "private_key_passphrase_env",
    "The variable that holds the key's passphrase.",
);
const COMMENT: Key = Key::text("comment", "Its comment, which is left alone unless stated.");

/// The keys that each give a way to log in.
const CREDENTIAL_KEYS: [Key; 3] = [PASSWORD_ENV, TOKEN_ENV, PRIVATE_KEY_FILE];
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
    section.fields.describe("One Snowflake account.");
    let keys = read_connection_keys(&mut section);
    check_login(&section, &keys);
    let rules = Rules::read(&mut section, Arc::new(Spelling));
    Account {
        keys,
        rules: Arc::new(rules),
    }
}

/// What an empty section says: no rules, on the account that the environment names.
pub(crate) fn blank() -> Account {
    Account {
        keys: ConnectionKeys::default(),
        rules: Arc::new(Rules::empty(Arc::new(Spelling))),
    }
}

fn read_connection_keys(section: &mut Section<'_>) -> ConnectionKeys {
    let fields = &mut section.fields;
    let mut keys = ConnectionKeys::default();
    if let Some(name) = fields.text(CONNECTION) {
        keys.connection = Some(name.value.to_owned());
    }
    for key in [ACCOUNT, USER, ROLE, URL, AUTHENTICATOR] {
        read_plain_key(fields, key, &mut keys);
    }
    read_secret_key(fields, PASSWORD_ENV, "password", &mut keys);
    read_secret_key(fields, TOKEN_ENV, "token", &mut keys);
    read_secret_key(
        fields,
        PRIVATE_KEY_PASSPHRASE_ENV,
        "private_key_passphrase",
        &mut keys,
    );
    if let Some(path) = fields.text(PRIVATE_KEY_FILE) {
        keys.private_key_file = Some(locate_file(path.value, section.folder));
    }
    keys
}

fn read_plain_key(fields: &mut Fields<'_>, key: Key, keys: &mut ConnectionKeys) {
    let Some(text) = fields.text(key) else {
        return;
    };
    if key.name() == AUTHENTICATOR.name()
        && !AUTHENTICATORS.contains(&text.value.to_ascii_lowercase().as_str())
    {
        let problem = Problem::new(text.span, "this authenticator is not supported")
            .help(format!("use one of {}", AUTHENTICATORS.join(", ")));
        fields.problems().error(problem);
    }
    if [ACCOUNT.name(), URL.name()].contains(&key.name()) && keys.connection.is_some() {
        let problem = Problem::new(
            text.span,
            format!("`connection` and `{key}` both say where to connect"),
        )
        .help("remove one of them");
        fields.problems().error(problem);
    }
    keys.plain.insert(key.name(), text.value.to_owned());
}

fn read_secret_key(
    fields: &mut Fields<'_>,
    key: Key,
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
        .filter(|&key| fields.has(key))
        .count();
    if credentials > 1 || (credentials == 0 && fields.has(ACCOUNT)) {
        let problem = Problem::new(
            span,
            "a target with its own login needs exactly one credential",
        )
        .help("give one of `password_env`, `token_env` and `private_key_file`");
        fields.problems().error(problem);
    }
    if fields.has(ACCOUNT) && !fields.has(USER) {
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
        role.describe("A role, or a database role as `database.role`.");
        let mut attributes = Attributes::new();
        if let Some(comment) = role.text(COMMENT) {
            attributes.insert("comment".into(), comment.value.to_owned());
        }
        attributes
    }
}
