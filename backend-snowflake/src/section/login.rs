//! The keys of a target that say where to connect, and as whom.

use std::path::{Path, PathBuf};

use regrant_core::backend::{Fields, Key, Problem, SecretKeys, Section};

use crate::connect::{Authenticator, ConnectionKeys};

const CONNECTION: Key = Key::text(
    "connection",
    "A connection in Snowflake's connections.toml.",
);
const ACCOUNT: Key = Key::text(
    "account",
    "The account identifier, such as `myorg-myaccount`.",
);
const REGION: Key = Key::text(
    "region",
    "The region of an account that is named by its locator, such as `us-east-2.aws`.",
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
const PASSWORD: SecretKeys = SecretKeys {
    variable: Key::text("password_env", "The variable that holds the password."),
    file: Key::text("password_file", "The file that holds the password."),
};
const PASSCODE: SecretKeys = SecretKeys {
    variable: Key::text(
        "passcode_env",
        "The variable that holds a one-time passcode, to go with the password.",
    ),
    file: Key::text(
        "passcode_file",
        "The file that holds a one-time passcode, to go with the password.",
    ),
};
const TOKEN: SecretKeys = SecretKeys {
    variable: Key::text(
        "token_env",
        "The variable that holds an OAuth or access token.",
    ),
    file: Key::text(
        "token_file",
        "The file that holds an OAuth or access token.",
    ),
};
const PRIVATE_KEY_FILE: Key = Key::text(
    "private_key_file",
    "The file that holds the private RSA key, as PEM or DER.",
);
const PRIVATE_KEY_PASSPHRASE: SecretKeys = SecretKeys {
    variable: Key::text(
        "private_key_passphrase_env",
        "The variable that holds the key's passphrase.",
    ),
    file: Key::text(
        "private_key_passphrase_file",
        "The file that holds the key's passphrase.",
    ),
};

/// Reads those keys, and reports every mistake to the section's problems.
pub(super) fn read(section: &mut Section<'_>) -> ConnectionKeys {
    let keys = read_connection_keys(section);
    check_login(section, &keys);
    keys
}

fn read_connection_keys(section: &mut Section<'_>) -> ConnectionKeys {
    let fields = &mut section.fields;
    let mut keys = ConnectionKeys::default();
    if let Some(name) = fields.text(CONNECTION) {
        keys.connection = Some(name.value.to_owned());
    }
    for key in [ACCOUNT, REGION, USER, ROLE, URL, AUTHENTICATOR] {
        read_plain_key(fields, key, &mut keys);
    }
    for (setting, twins) in [
        ("password", PASSWORD),
        ("passcode", PASSCODE),
        ("token", TOKEN),
        ("private_key_passphrase", PRIVATE_KEY_PASSPHRASE),
    ] {
        if let Some(source) = fields.secret(twins, section.folder) {
            keys.secrets.insert(setting, source.value);
        }
    }
    if let Some(path) = fields.text(PRIVATE_KEY_FILE) {
        keys.private_key_file = Some(locate_file(path.value, section.folder));
    }
    keys
}

fn read_plain_key(fields: &mut Fields<'_>, key: Key, keys: &mut ConnectionKeys) {
    let Some(text) = fields.text(key) else {
        return;
    };
    if key.name() == AUTHENTICATOR.name() && Authenticator::parse(text.value).is_none() {
        let problem = Problem::new(text.span, "this authenticator is not supported")
            .help(Authenticator::instead_of(text.value));
        fields.problems().error(problem);
    }
    if [ACCOUNT.name(), REGION.name(), URL.name()].contains(&key.name())
        && keys.connection.is_some()
    {
        let problem = Problem::new(
            text.span,
            format!("`connection` and `{key}` both say where to connect"),
        )
        .help("remove one of them");
        fields.problems().error(problem);
    }
    keys.plain.insert(key.name(), text.value.to_owned());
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
    let ways = [
        fields.has_secret(PASSWORD),
        fields.has_secret(TOKEN),
        fields.has(PRIVATE_KEY_FILE),
        keys.use_a_browser(),
    ];
    let credentials = ways.into_iter().filter(|&is_given| is_given).count();
    if credentials > 1 || (credentials == 0 && fields.has(ACCOUNT)) {
        let problem = Problem::new(
            span,
            "a target with its own login needs exactly one credential",
        )
        .help(
            "give one of `private_key_file`, `token_env`, `token_file`, `password_env`, \
             `password_file` and `authenticator: externalbrowser`",
        );
        fields.problems().error(problem);
    }
    for passcode in [PASSCODE.variable, PASSCODE.file] {
        if fields.has(passcode) && credentials > 0 && !fields.has_secret(PASSWORD) {
            let problem = Problem::new(span, format!("`{passcode}` goes only with a password"))
                .help("remove it, or log in with `password_env` or `password_file`");
            fields.problems().error(problem);
        }
    }
    if fields.has(REGION) && fields.has(URL) {
        let problem = Problem::new(span, "`region` and `url` both say where to connect")
            .help("remove one of them");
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
