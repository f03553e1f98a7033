use std::fs;
use std::path::Path;

use regrant_core::{Environment, Options, Plan, Policy, Result};
use regrant_snowflake::Snowflake;
use regrant_testcontainers::snowflake::{Authenticator, Login};
use tempfile::TempDir;

use crate::account::{Account, PASSWORD};
use crate::key_pairs::openssl;

/// `SNOWFLAKE_HOME` is the policy's folder, so that no test finds the connections of whoever runs
/// it.
pub async fn plan(folder: &Path, keys: &str, variables: &[(&str, &str)]) -> Result<Plan> {
    let environment = Environment::default()
        .with("SNOWFLAKE_HOME", folder.to_str().unwrap())
        .with("SECRET", PASSWORD);
    let environment = variables
        .iter()
        .fold(environment, |environment, (name, value)| {
            environment.with(*name, *value)
        });
    let policy = Policy::parse(
        folder.join("regrant.yaml"),
        format!("version: 1\nsnowflake: {{ dw: {{ {keys} }} }}"),
        &[&Snowflake],
    )?;
    policy.plan(&Options::new(environment)).await
}

/// A simulated account, and a folder for the policy and `connections.toml`.
pub struct Desk {
    pub account: Account,
    folder: TempDir,
}

impl Desk {
    pub async fn new(sql: &str) -> Self {
        Self {
            account: Account::new(sql).await,
            folder: tempfile::tempdir().unwrap(),
        }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Makes the default connection of `lines`, the user `ci` and the simulator's address.
    pub fn write_connection(&self, lines: &str) {
        let url = self.account.url();
        let mut text = format!("[default]\nurl = '{url}'\nuser = 'ci'\n");
        if !lines.starts_with("account") {
            text += "account = 'acme'\n";
        }
        fs::write(self.folder().join("connections.toml"), text + lines).unwrap();
    }

    /// What a plan with this connection logs in with.
    pub async fn login(&self, lines: &str, variables: &[(&str, &str)]) -> Login {
        self.write_connection(lines);
        self.account.reset_log();
        if let Err(error) = plan(self.folder(), "roles: {}", variables).await {
            panic!("{error}\n{lines}");
        }
        assert_eq!(self.account.login_count(), 1);
        self.account.logins().remove(0)
    }

    /// All that is shown of the error for this connection, which must not log in.
    pub async fn refusal(&self, lines: &str, variables: &[(&str, &str)]) -> String {
        self.write_connection(lines);
        self.account.reset_log();
        let Err(error) = plan(self.folder(), "roles: {}", variables).await else {
            panic!("it logged in with\n{lines}");
        };
        assert_eq!(self.account.login_count(), 0, "{error}");
        let shown = format!("{error} {error:?}");
        assert!(!shown.contains(PASSWORD), "{shown}");
        shown
    }
}

fn write_keys(folder: &Path) {
    let plain = openssl(folder, "genpkey -algorithm RSA");
    let plain = String::from_utf8(plain).unwrap();
    fs::write(folder.join("key.pem"), &plain).unwrap();
    let from_windows = format!("\u{feff}{}", plain.replace('\n', "\r\n"));
    fs::write(folder.join("plain.p8"), from_windows).unwrap();
    let lock = format!("pkcs8 -topk8 -in key.pem -v2 aes-256-cbc -passout pass:{PASSWORD}");
    fs::write(folder.join("locked.p8"), openssl(folder, &lock)).unwrap();
}

#[tokio::test]
async fn each_credential_in_a_policy_logs_in() {
    let (account, folder) = (Account::new("").await, tempfile::tempdir().unwrap());
    write_keys(folder.path());
    fs::write(folder.path().join("secret"), format!("{PASSWORD}\n")).unwrap();
    let login = format!(
        "account: 'https://acme.snowflakecomputing.com/', user: ci, url: '{}'",
        account.url()
    );
    for (credential, sent) in [
        ("password_env: SECRET", Authenticator::Password),
        ("token_env: SECRET", Authenticator::OAuth),
        ("password_file: secret", Authenticator::Password),
        ("token_file: secret", Authenticator::OAuth),
        (
            "private_key_file: locked.p8, private_key_passphrase_file: secret",
            Authenticator::KeyPair,
        ),
        (
            "token_env: SECRET, authenticator: programmatic_access_token",
            Authenticator::Password,
        ),
        ("private_key_file: plain.p8", Authenticator::KeyPair),
        (
            "private_key_file: locked.p8, private_key_passphrase_env: SECRET",
            Authenticator::KeyPair,
        ),
    ] {
        plan(
            folder.path(),
            &format!("{login}, {credential}"),
            &[("SNOWFLAKE_ROLE", "for_another_account")],
        )
        .await
        .unwrap();
        let last = account.logins().pop().unwrap();
        assert_eq!(
            (last.account.as_str(), last.role, last.authenticator),
            ("acme", None, sent)
        );
    }
    for (credential, says) in [
        ("private_key_file: locked.p8", "no passphrase"),
        (
            "private_key_file: locked.p8, private_key_passphrase_env: SNOWFLAKE_HOME",
            "private key cannot be read",
        ),
        ("private_key_file: missing.p8", "cannot read"),
        ("token_file: missing", "the file that `token_file` names"),
        ("token_file: secret, token_env: SECRET", "not both"),
        ("token_file: secret, password_file: secret", "exactly one"),
        (
            "token_file: secret, passcode_file: secret",
            "`passcode_file` goes only with a password",
        ),
        (
            "password_env: UNSET",
            "UNSET, which `password_env` names, is not set",
        ),
    ] {
        let error = plan(folder.path(), &format!("{login}, {credential}"), &[])
            .await
            .unwrap_err()
            .to_string();
        assert!(error.contains(says), "{error}");
    }
}

#[tokio::test]
async fn variables_come_before_the_default_connection_and_a_named_one_before_both() {
    let (account, folder) = (Account::new("").await, tempfile::tempdir().unwrap());
    let place = format!(
        "account = 'acme'\r\nhost = '127.0.0.1'\r\nport = {}\r\nprotocol = 'http'",
        account.port()
    );
    let connections = format!(
        "\u{feff}[usual]\r\n{place}\r\nuser = 'one'\r\npassword = 'x'\r\n[prod]\r\n{place}\r\nuser = 'two'\r\n"
    );
    fs::write(folder.path().join("connections.toml"), connections).unwrap();
    fs::write(
        folder.path().join("config.toml"),
        "default_connection_name = 'usual'",
    )
    .unwrap();
    let url = account.url();
    let variables = [
        ("SNOWFLAKE_ORGANIZATION_NAME", "org"),
        ("SNOWFLAKE_ACCOUNT_NAME", "dev"),
        ("SNOWFLAKE_USER", "three"),
        ("SNOWFLAKE_PASSWORD", "x"),
        ("SNOWFLAKE_URL", &url),
        ("SNOWFLAKE_CONNECTIONS_PROD_PASSWORD", "x"),
    ];
    plan(folder.path(), "roles: {}", &[]).await.unwrap();
    plan(
        folder.path(),
        "connection: prod, role: securityadmin",
        &variables,
    )
    .await
    .unwrap();
    plan(folder.path(), "roles: {}", &variables).await.unwrap();
    let logins = account.logins();
    let logins: Vec<_> = logins
        .iter()
        .map(|login| (&*login.account, &*login.user, login.role.as_deref()))
        .collect();
    assert_eq!(
        logins,
        [
            ("acme", "one", None),
            ("acme", "two", Some("securityadmin")),
            ("org-dev", "three", None)
        ]
    );

    for (keys, says) in [
        ("connection: prdo", "did you mean `prod`"),
        ("connection: prod", "has no credential"),
        ("role: nobody", "Role 'nobody'"),
    ] {
        let error = plan(folder.path(), keys, &[])
            .await
            .unwrap_err()
            .to_string();
        assert!(error.contains(says), "{error}");
    }
}

#[tokio::test]
async fn a_wrong_setting_is_named_without_its_secret() {
    let folder = tempfile::tempdir().unwrap();
    let nothing = plan(folder.path(), "roles: {}", &[])
        .await
        .unwrap_err()
        .to_string();
    assert!(nothing.contains("set SNOWFLAKE_ACCOUNT"), "{nothing}");
    for (connection, says) in [
        (
            format!("password = {PASSWORD}"),
            "connections.toml:4 is not valid TOML",
        ),
        (
            format!("password = '{PASSWORD}'\nurl = 'http://ci:{PASSWORD}@127.0.0.1:1'"),
            "must not contain credentials",
        ),
        (
            format!("private_key_raw = '{PASSWORD}'\nhost = '127.0.0.1'"),
            "not in PEM, DER or base64",
        ),
        (
            "authenticator = 'oauth_client_credentials'\nhost = '127.0.0.1'".to_owned(),
            "not supported",
        ),
    ] {
        fs::write(
            folder.path().join("connections.toml"),
            format!("[default]\naccount = 'a'\nuser = 'u'\n{connection}"),
        )
        .unwrap();
        let error = plan(folder.path(), "roles: {}", &[]).await.unwrap_err();
        let text = format!("{error} {error:?}");
        assert!(text.contains(says) && !text.contains(PASSWORD), "{text}");
    }
}
