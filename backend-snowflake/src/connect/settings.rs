//! Which account to log in to, from the policy, `SNOWFLAKE_*` variables and Snowflake's own files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use regrant_core::backend::read_text;
use regrant_core::{Environment, Error, ErrorKind, Result};
use secrecy::{ExposeSecret, SecretString};
use snowflake_connector_rs::{ClientConfig, EndpointConfig, SessionConfig};
use url::{Host, Url};

use super::files;

/// Each setting, followed by its other names in Snowflake's clients and its Terraform provider.
const SETTING_NAMES: &[&[&str]] = &[
    &["account", "accountname"],
    &["organization_name"],
    &["account_name"],
    &["user", "username"],
    &["role", "rolename"],
    &["url"],
    &["host"],
    &["port"],
    &["protocol"],
    &["authenticator"],
    &["password"],
    &["token"],
    &["token_file_path"],
    &["private_key", "private_key_raw"],
    &["private_key_file", "private_key_path"],
    &["private_key_passphrase", "private_key_file_pwd"],
];

/// The settings that a credential in the policy replaces, all together.
const CREDENTIAL_SETTINGS: &[&str] = &[
    "authenticator",
    "password",
    "token",
    "token_file_path",
    "private_key",
    "private_key_file",
];

/// What a target's section says about connecting.
#[derive(Clone, Default)]
pub(crate) struct ConnectionKeys {
    /// The name of a connection in Snowflake's own files.
    pub connection: Option<String>,
    /// The settings that are no secret, by name.
    pub plain: BTreeMap<&'static str, String>,
    pub secrets: Vec<SecretVariable>,
    pub private_key_file: Option<PathBuf>,
}

/// A setting whose value is in an environment variable.
#[derive(Clone)]
pub(crate) struct SecretVariable {
    pub setting: &'static str,
    pub variable: String,
}

impl ConnectionKeys {
    /// Whether they say which account is meant.
    pub fn name_an_account(&self) -> bool {
        self.connection.is_some() || self.plain.contains_key("account")
    }

    pub fn role(&self) -> Option<&str> {
        self.plain.get("role").map(String::as_str)
    }

    fn have_a_credential(&self) -> bool {
        self.private_key_file.is_some()
            || self
                .secrets
                .iter()
                .any(|secret| CREDENTIAL_SETTINGS.contains(&secret.setting))
    }
}

/// The settings of one login, merged from all their sources.
pub(super) struct Settings<'a> {
    values: BTreeMap<&'static str, SecretString>,
    pub environment: &'a Environment,
}

pub(super) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Input, message)
}

impl<'a> Settings<'a> {
    /// Lays the policy's keys over a named connection or the `SNOWFLAKE_*` variables. A policy that
    /// names its account borrows nothing from those variables, which may be meant for another.
    pub fn resolve(keys: &ConnectionKeys, environment: &'a Environment) -> Result<Self> {
        let mut settings = Self {
            values: BTreeMap::new(),
            environment,
        };
        if let Some(name) = &keys.connection {
            settings.add_connection(Some(name))?;
        } else if !keys.name_an_account() {
            settings.add_defaults()?;
        }
        settings.add_policy_keys(keys)?;
        Ok(settings)
    }

    /// Takes the variables if they name an account, and otherwise the default connection.
    fn add_defaults(&mut self) -> Result<()> {
        let environment = self.environment;
        if variable(environment, "account").is_none()
            && variable(environment, "account_name").is_none()
        {
            return self.add_connection(None);
        }
        self.add_from(|name| variable(environment, name));
        Ok(())
    }

    /// Takes a connection from Snowflake's files. A variable such as
    /// `SNOWFLAKE_CONNECTIONS_PROD_PASSWORD` overrides its key there.
    fn add_connection(&mut self, name: Option<&str>) -> Result<()> {
        let environment = self.environment;
        let connection = files::connection(name, environment)?;
        self.add_from(|key| connection.get(key));
        self.add_from(|key| {
            variable(
                environment,
                &format!("connections_{}_{key}", connection.name),
            )
        });
        Ok(())
    }

    fn add_policy_keys(&mut self, keys: &ConnectionKeys) -> Result<()> {
        if keys.have_a_credential() {
            for setting in CREDENTIAL_SETTINGS {
                self.values.remove(setting);
            }
        }
        for (setting, value) in &keys.plain {
            self.values.insert(setting, value.as_str().into());
        }
        if let Some(path) = &keys.private_key_file {
            self.values.insert(
                "private_key_file",
                path.to_string_lossy().into_owned().into(),
            );
        }
        for SecretVariable { setting, variable } in &keys.secrets {
            let secret = self
                .environment
                .require(variable, &format!("{setting}_env"))?;
            self.values.insert(setting, secret);
        }
        Ok(())
    }

    /// Takes each setting that `source` has a value for, under the first of its names that it has.
    fn add_from(&mut self, source: impl Fn(&str) -> Option<String>) {
        for names in SETTING_NAMES {
            if let Some(value) = names.iter().copied().find_map(&source)
                && !value.is_empty()
            {
                self.values.insert(names[0], value.into());
            }
        }
    }

    pub fn get(&self, setting: &str) -> Option<&str> {
        self.values.get(setting).map(ExposeSecret::expose_secret)
    }

    pub fn has(&self, setting: &str) -> bool {
        self.values.contains_key(setting)
    }

    /// A secret that is given either itself, as `setting`, or by its path, as `file_setting`.
    pub fn text_or_file(&self, setting: &str, file_setting: &str) -> Result<Option<String>> {
        if let Some(text) = self.get(setting) {
            return Ok(Some(text.trim().to_owned()));
        }
        let Some(path) = self.get(file_setting) else {
            return Ok(None);
        };
        // The error for a missing file quotes its path, which here would be the key.
        if path.contains("-----") {
            return Err(invalid(format!(
                "`{file_setting}` holds a key instead of a file's path"
            )));
        }
        let text = read_text(&files::expand_home(path, self.environment))?;
        Ok(Some(text.trim().to_owned()))
    }

    fn account(&self) -> Result<String> {
        let Some(stated) = self.stated_account() else {
            return Err(invalid("the Snowflake connection has no `account`")
                .help("give it as `myorg-myaccount`"));
        };
        // People paste the address from their browser.
        let host = stated.trim_start_matches("https://").trim_end_matches('/');
        let account = host.trim_end_matches(".snowflakecomputing.com");
        if !account.chars().all(can_be_in_an_account) {
            return Err(invalid("`account` is not a Snowflake account identifier")
                .help("write it as `myorg-myaccount`"));
        }
        Ok(account.to_owned())
    }

    fn stated_account(&self) -> Option<String> {
        if let Some(account) = self.get("account") {
            return Some(account.trim().to_owned());
        }
        let name = self.get("account_name")?;
        match self.get("organization_name") {
            Some(organization) => Some(format!("{organization}-{name}")),
            None => Some(name.trim().to_owned()),
        }
    }

    /// The login in words: "Snowflake account myorg-prod as ci".
    pub fn describe(&self) -> String {
        let account = self.account().unwrap_or_default();
        match self.get("user") {
            Some(user) => format!("Snowflake account {account} as {user}"),
            None => format!("Snowflake account {account}"),
        }
    }

    /// The server's address, where it does not follow from the account.
    fn endpoint(&self) -> Result<Option<Url>> {
        let Some(address) = self.stated_address() else {
            return Ok(None);
        };
        let url = Url::parse(&address).map_err(not_a_url)?;
        if url.scheme() == "http" && !is_loopback(&url) {
            return Err(invalid("plain HTTP would send the credential in the clear")
                .help("use `https://`; HTTP is for this machine only"));
        }
        Ok(Some(url))
    }

    fn stated_address(&self) -> Option<String> {
        if let Some(url) = self.get("url") {
            return Some(url.to_owned());
        }
        let host = self.get("host")?;
        let protocol = self.get("protocol").unwrap_or("https");
        match self.get("port") {
            Some(port) => Some(format!("{protocol}://{host}:{port}")),
            None => Some(format!("{protocol}://{host}")),
        }
    }

    pub fn driver_config(&self) -> Result<ClientConfig> {
        let account = self.account()?;
        let Some(user) = self.get("user") else {
            return Err(invalid("the Snowflake connection has no `user`")
                .help("name the user that logs in"));
        };
        // If the account had the first of these on, a statement about "t" would reach T.
        let mut session = SessionConfig::new()
            .with_session_parameter("QUOTED_IDENTIFIERS_IGNORE_CASE", false.into())
            .with_session_parameter("QUERY_TAG", "regrant".into());
        if let Some(role) = self.get("role") {
            session = session.with_role(role);
        }
        let mut config = ClientConfig::new(user, account, self.credential()?).with_session(session);
        if let Some(url) = self.endpoint()? {
            config = config.with_endpoint(EndpointConfig::custom_base_url(url));
        }
        Ok(config)
    }
}

/// The value of `SNOWFLAKE_NAME`.
fn variable(environment: &Environment, name: &str) -> Option<String> {
    let variable = format!("SNOWFLAKE_{}", name.to_ascii_uppercase());
    environment.get(&variable).map(str::to_owned)
}

fn can_be_in_an_account(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '-' | '_' | '.')
}

fn not_a_url(error: url::ParseError) -> Error {
    invalid(format!("Snowflake's address is not a URL: {error}"))
        .help("write it as `https://HOST`")
        .caused_by(error)
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
