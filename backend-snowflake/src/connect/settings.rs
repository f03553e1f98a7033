//! Which account to log in to and how, from the policy, `SNOWFLAKE_*` variables and Snowflake's own files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use regrant_core::backend::read_text;
use regrant_core::{Environment, Error, ErrorKind, Result};
use secrecy::{ExposeSecret, SecretString};
use snowflake_connector_rs::{
    AuthConfig, ClientConfig, EndpointConfig, KeyPairConfig, SessionConfig,
};
use url::{Host, Url};

use super::files;

/// Each setting, followed by the other names that Snowflake's clients and its Terraform provider have for it.
const NAMES: &[&[&str]] = &[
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
pub(crate) const AUTHENTICATORS: &[&str] = &[
    "snowflake",
    "snowflake_jwt",
    "oauth",
    "programmatic_access_token",
];
const CREDENTIALS: &[&str] = &[
    "authenticator",
    "password",
    "token",
    "token_file_path",
    "private_key",
    "private_key_file",
];

/// What a target's section says about connecting.
#[derive(Clone, Default)]
pub(crate) struct Keys {
    pub connection: Option<String>,
    /// Settings that are no secret, by name.
    pub plain: Vec<(&'static str, String)>,
    /// Each secret's setting, and the variable that holds it.
    pub variables: Vec<(&'static str, String)>,
    pub private_key_file: Option<PathBuf>,
}

impl Keys {
    /// Whether they say which account is meant.
    pub fn name_an_account(&self) -> bool {
        self.connection.is_some() || self.plain.iter().any(|(name, _)| *name == "account")
    }

    pub fn role(&self) -> Option<&str> {
        self.plain
            .iter()
            .find(|(name, _)| *name == "role")
            .map(|(_, role)| role.as_str())
    }
}

pub(crate) struct Settings {
    values: BTreeMap<&'static str, SecretString>,
    environment: Environment,
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Input, message)
}

impl Settings {
    /// A policy that names its account borrows nothing from `SNOWFLAKE_*`, which may be meant for another.
    pub fn resolve(keys: &Keys, environment: &Environment) -> Result<Self> {
        let mut settings = Self {
            values: BTreeMap::new(),
            environment: environment.clone(),
        };
        let variable = |name: &str| {
            environment
                .get(&format!("SNOWFLAKE_{}", name.to_ascii_uppercase()))
                .map(str::to_owned)
        };
        if !keys.name_an_account()
            && ["account", "account_name"]
                .into_iter()
                .any(|name| variable(name).is_some())
        {
            settings.fill(variable);
        } else if keys.connection.is_some() || !keys.name_an_account() {
            let (connection, table) = files::connection(keys.connection.as_deref(), environment)?;
            settings.fill(|name| match table.get(name)? {
                toml::Value::Integer(number) => Some(number.to_string()),
                value => value.as_str().map(str::to_owned),
            });
            settings.fill(|name| variable(&format!("connections_{connection}_{name}")));
        }
        if keys.private_key_file.is_some()
            || keys
                .variables
                .iter()
                .any(|(name, _)| CREDENTIALS.contains(name))
        {
            settings
                .values
                .retain(|name, _| !CREDENTIALS.contains(name));
        }
        let key_file = keys
            .private_key_file
            .iter()
            .map(|path| ("private_key_file", path.to_string_lossy().into_owned()));
        settings.values.extend(
            keys.plain
                .iter()
                .cloned()
                .chain(key_file)
                .map(|(name, value)| (name, value.into())),
        );
        for (name, variable) in &keys.variables {
            settings
                .values
                .insert(name, environment.require(variable, &format!("{name}_env"))?);
        }
        Ok(settings)
    }

    fn fill(&mut self, find: impl Fn(&str) -> Option<String>) {
        let found = NAMES
            .iter()
            .filter_map(|names| Some((names[0], names.iter().find_map(|name| find(name))?)));
        self.values.extend(
            found
                .filter(|(_, value)| !value.is_empty())
                .map(|(name, value)| (name, value.into())),
        );
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(ExposeSecret::expose_secret)
    }

    /// A secret that is given either itself or as a file.
    fn text_or_file(&self, name: &str, file: &str) -> Result<Option<String>> {
        let text = match (self.get(name), self.get(file)) {
            (None, Some(path)) if path.contains("-----") => {
                return Err(invalid(format!(
                    "`{file}` holds a key instead of a file's path"
                )));
            }
            (None, Some(path)) => Some(read_text(&files::expand_home(path, &self.environment))?),
            (text, _) => text.map(str::to_owned),
        };
        Ok(text.map(|text| text.trim().to_owned()))
    }

    fn account(&self) -> Result<String> {
        let account = match (
            self.get("account"),
            self.get("organization_name"),
            self.get("account_name"),
        ) {
            (Some(account), ..) | (None, None, Some(account)) => account.trim().to_owned(),
            (None, Some(organization), Some(name)) => format!("{organization}-{name}"),
            _ => {
                return Err(invalid("the Snowflake connection has no `account`")
                    .help("give it as `myorg-myaccount`"));
            }
        };
        // People paste the address from their browser.
        let account = account
            .trim_start_matches("https://")
            .trim_end_matches('/')
            .trim_end_matches(".snowflakecomputing.com");
        if !account
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'))
        {
            return Err(invalid("`account` is not a Snowflake account identifier")
                .help("write it as `myorg-myaccount`"));
        }
        Ok(account.to_owned())
    }

    /// "Snowflake account myorg-prod as ci"
    pub fn describe(&self) -> String {
        let user = self
            .get("user")
            .map(|user| format!(" as {user}"))
            .unwrap_or_default();
        format!(
            "Snowflake account {}{user}",
            self.account().unwrap_or_default()
        )
    }

    fn endpoint(&self) -> Result<Option<Url>> {
        let text = match (self.get("url"), self.get("host")) {
            (Some(url), _) => url.to_owned(),
            (None, Some(host)) => {
                let port = self
                    .get("port")
                    .map(|port| format!(":{port}"))
                    .unwrap_or_default();
                format!("{}://{host}{port}", self.get("protocol").unwrap_or("https"))
            }
            (None, None) => return Ok(None),
        };
        let url = Url::parse(&text).map_err(|error| {
            invalid(format!("Snowflake's address is not a URL: {error}"))
                .help("write it as `https://HOST`")
        })?;
        let is_loopback = match url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        };
        if url.scheme() == "http" && !is_loopback {
            return Err(invalid("plain HTTP would send the credential in the clear")
                .help("use `https://`; HTTP is for this machine only"));
        }
        Ok(Some(url))
    }

    fn credential(&self) -> Result<AuthConfig> {
        let needs = |what: &str| {
            let help = "set `password_env`, `token_env` or `private_key_file` in the policy, or the same in the connection";
            invalid(format!("the Snowflake connection has no {what}")).help(help)
        };
        let token = || self.text_or_file("token", "token_file_path");
        let has = |names: [&str; 2]| names.iter().any(|name| self.get(name).is_some());
        let authenticator = match self.get("authenticator").map(str::to_ascii_lowercase) {
            Some(stated) if stated != "snowflake" => stated,
            _ if has(["private_key", "private_key_file"]) => "snowflake_jwt".to_owned(),
            None if self.get("password").is_none() && has(["token", "token_file_path"]) => {
                "oauth".to_owned()
            }
            _ => "snowflake".to_owned(),
        };
        let password = || self.get("password").map(str::to_owned);
        match authenticator.as_str() {
            "snowflake" => password()
                .map(AuthConfig::password)
                .ok_or_else(|| needs("credential")),
            "oauth" => token()?
                .map(AuthConfig::oauth)
                .ok_or_else(|| needs("token")),
            // Snowflake takes an access token in place of a password, and the driver has no other way to send one.
            "programmatic_access_token" => token()?
                .or_else(password)
                .map(AuthConfig::password)
                .ok_or_else(|| needs("token")),
            "snowflake_jwt" | "jwt" => self.key_pair(
                self.text_or_file("private_key", "private_key_file")?
                    .ok_or_else(|| needs("private key"))?,
            ),
            other => Err(
                invalid(format!("the authenticator `{other}` is not supported"))
                    .help(format!("use one of {}", AUTHENTICATORS.join(", "))),
            ),
        }
    }

    fn key_pair(&self, pem: String) -> Result<AuthConfig> {
        let passphrase = self
            .get("private_key_passphrase")
            .or(self.environment.get("PRIVATE_KEY_PASSPHRASE"));
        Ok(AuthConfig::key_pair(
            match (pem.contains("BEGIN ENCRYPTED PRIVATE KEY"), passphrase) {
                (true, Some(passphrase)) => KeyPairConfig::from_encrypted_pem(pem, passphrase),
                (true, None) => {
                    let help =
                        "set `private_key_passphrase_env` in the policy, or PRIVATE_KEY_PASSPHRASE";
                    return Err(invalid(
                        "the private key is encrypted, and no passphrase is given",
                    )
                    .help(help));
                }
                (false, _) if pem.contains("BEGIN PRIVATE KEY") => KeyPairConfig::from_pem(pem),
                (false, _) => {
                    return Err(invalid("the private key is not in PKCS#8 PEM")
                        .help("convert it with `openssl pkcs8 -topk8`"));
                }
            },
        ))
    }

    pub fn driver_config(&self) -> Result<ClientConfig> {
        let account = self.account()?;
        let user = self.get("user").ok_or_else(|| {
            invalid("the Snowflake connection has no `user`").help("name the user that logs in")
        })?;
        // With the account's setting on, a statement about "t" would reach T.
        let mut session = SessionConfig::new()
            .with_session_parameter("QUOTED_IDENTIFIERS_IGNORE_CASE", false.into());
        session = session.with_session_parameter("QUERY_TAG", "regrant".into());
        if let Some(role) = self.get("role") {
            session = session.with_role(role);
        }
        let config = ClientConfig::new(user, account, self.credential()?).with_session(session);
        Ok(match self.endpoint()? {
            Some(url) => config.with_endpoint(EndpointConfig::custom_base_url(url)),
            None => config,
        })
    }
}
