//! From a target's keys, the `JUJU_*` variables and the client's files to one way of connecting.
//!
//! A key of the target wins over a variable, and a variable over the client's files.

use std::path::PathBuf;
use std::time::Duration;

use regrant_core::backend::read_text;
use regrant_core::{Control, Environment, Error, ErrorKind, Options, Result};
use secrecy::{ExposeSecret, SecretString};

use super::address::Address;
use super::dial::{CaCertificate, Dialer};
use super::files::{ClientFiles, StoredAccount};
use crate::names;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const JUJU_PORT: u16 = 17070;
const JAAS_PORT: u16 = 443;

/// The keys of a target that say how to connect.
#[derive(Clone, Debug, Default)]
pub(crate) struct ConnectionKeys {
    pub controller: Option<String>,
    pub addresses: Vec<Address>,
    pub ca_cert_file: Option<PathBuf>,
    pub user: Option<String>,
    pub password_env: Option<String>,
    pub client_id: Option<String>,
    pub client_secret_env: Option<String>,
}

/// What to log in with.
pub(super) enum Credentials {
    /// A local user of a Juju controller.
    Password {
        user: String,
        password: SecretString,
    },
    /// An OAuth client of JAAS.
    ServiceAccount { id: String, secret: SecretString },
}

impl Credentials {
    /// Who logs in, for a message.
    pub fn name(&self) -> &str {
        match self {
            Self::Password { user, .. } => user,
            Self::ServiceAccount { id, .. } => id,
        }
    }
}

/// All that it takes to log in, the first time or again.
pub(super) struct Settings {
    pub dialer: Dialer,
    pub credentials: Credentials,
    /// The longest wait for a connection or for one answer.
    pub timeout: Duration,
    /// What advice calls the program's own limit on that wait.
    pub timeout_name: String,
    /// The controller's name in the client's files, if they were used.
    pub alias: Option<String>,
    /// The UUID that those files have for it.
    pub expected_uuid: Option<String>,
    /// Whether those files say that it is reached through a Kubernetes tunnel.
    pub is_behind_tunnel: bool,
}

impl Settings {
    pub fn resolve(keys: &ConnectionKeys, options: &Options) -> Result<Self> {
        let sources = Sources {
            keys,
            environment: &options.environment,
        };
        let stated_ca = sources.ca_certificate()?;
        let controller = sources.controller()?;
        let credentials = sources.credentials(controller.account)?;
        let default_port = match credentials {
            Credentials::Password { .. } => JUJU_PORT,
            Credentials::ServiceAccount { .. } => JAAS_PORT,
        };
        let ca = stated_ca.or(controller.ca);
        Ok(Self {
            dialer: Dialer::new(
                controller.addresses,
                default_port,
                ca,
                controller.public_name,
            )?,
            credentials,
            timeout: connection_timeout(&options.environment)?.min(options.timeout),
            timeout_name: options.name_of(Control::Timeout),
            alias: controller.alias,
            expected_uuid: controller.uuid,
            is_behind_tunnel: controller.is_behind_tunnel,
        })
    }
}

/// The controller to connect to. Only the client's files give more than its addresses.
#[derive(Default)]
struct ControllerDetails {
    addresses: Vec<Address>,
    alias: Option<String>,
    uuid: Option<String>,
    ca: Option<CaCertificate>,
    public_name: Option<String>,
    account: StoredAccount,
    is_behind_tunnel: bool,
}

impl ControllerDetails {
    fn with_addresses(addresses: Vec<Address>) -> Self {
        Self {
            addresses,
            ..Self::default()
        }
    }

    /// The controller called `name` in the client's files, or without a name the current one.
    fn from_files(files: &ClientFiles, name: Option<&str>) -> Result<Self> {
        let stored = files.controller(name)?;
        let account = files.account(&stored.name)?;
        let source = format!(
            "controller `{}` in {}",
            stored.name,
            files.controllers_path().display()
        );
        let endpoints = stored.api_endpoints.unwrap_or_default();
        let ca = non_empty(stored.ca_cert).map(|pem| CaCertificate {
            pem,
            source: format!("the `ca-cert` of {source}"),
        });
        Ok(Self {
            addresses: parse_addresses(endpoints.iter().map(String::as_str), &source)?,
            alias: Some(stored.name),
            uuid: non_empty(stored.uuid),
            ca,
            public_name: non_empty(stored.public_hostname),
            account,
            is_behind_tunnel: stored.proxy_config.is_some(),
        })
    }
}

/// The places that a setting can come from.
struct Sources<'a> {
    keys: &'a ConnectionKeys,
    environment: &'a Environment,
}

impl<'a> Sources<'a> {
    /// One of the `JUJU_*` variables that describe a controller. They all describe the same one, so
    /// a target that names its own controller gets none of them, and never their secrets.
    fn default_variable(&self, name: &str) -> Option<&'a str> {
        if self.keys.controller.is_some() || !self.keys.addresses.is_empty() {
            return None;
        }
        self.environment.get(name)
    }

    fn ca_certificate(&self) -> Result<Option<CaCertificate>> {
        if let Some(path) = &self.keys.ca_cert_file {
            return Ok(Some(CaCertificate {
                pem: read_text(path)?,
                source: path.display().to_string(),
            }));
        }
        let Some(pem) = self.default_variable("JUJU_CA_CERT") else {
            return Ok(None);
        };
        Ok(Some(CaCertificate {
            pem: pem.to_owned(),
            source: "JUJU_CA_CERT".to_owned(),
        }))
    }

    fn controller(&self) -> Result<ControllerDetails> {
        if !self.keys.addresses.is_empty() {
            return Ok(ControllerDetails::with_addresses(
                self.keys.addresses.clone(),
            ));
        }
        if let Some(list) = self.default_variable("JUJU_CONTROLLER_ADDRESSES") {
            let addresses = parse_addresses(list.split(','), "JUJU_CONTROLLER_ADDRESSES")?;
            return Ok(ControllerDetails::with_addresses(addresses));
        }
        let Some(files) = ClientFiles::locate(self.environment) else {
            return Err(no_client_files(self.keys));
        };
        let name = self
            .keys
            .controller
            .as_deref()
            .or(self.default_variable("JUJU_CONTROLLER"));
        ControllerDetails::from_files(&files, name)
    }

    fn credentials(&self, stored: StoredAccount) -> Result<Credentials> {
        let keys = self.keys;
        let asks_for_user = keys.user.is_some() || keys.password_env.is_some();
        match keys
            .client_id
            .as_deref()
            .or(self.default_variable("JUJU_CLIENT_ID"))
        {
            Some(id) if !asks_for_user => self.service_account(id),
            _ => self.local_user(stored),
        }
    }

    fn service_account(&self, id: &str) -> Result<Credentials> {
        if self.keys.client_id.is_none() && self.default_variable("JUJU_USERNAME").is_some() {
            return Err(input_error("both JUJU_USERNAME and JUJU_CLIENT_ID are set")
                .help("keep the first for Juju, or the second for JAAS"));
        }
        let secret = if let Some(variable) = &self.keys.client_secret_env {
            self.environment.require(variable, "client_secret_env")?
        } else if let Some(secret) = self.default_variable("JUJU_CLIENT_SECRET") {
            SecretString::from(secret)
        } else {
            return Err(input_error("the JAAS client has no secret")
                .help("set `client_secret_env`, or JUJU_CLIENT_SECRET"));
        };
        Ok(Credentials::ServiceAccount {
            id: id.trim().to_owned(),
            secret,
        })
    }

    fn local_user(&self, stored: StoredAccount) -> Result<Credentials> {
        let stated = self
            .keys
            .user
            .as_deref()
            .or(self.default_variable("JUJU_USERNAME"));
        let Some(user) = stated.or(stored.user.as_deref()) else {
            return Err(input_error("there is no user to log in as")
                .help("set `user` and `password_env`, or JUJU_USERNAME and JUJU_PASSWORD"));
        };
        let user = names::parse_user(user.trim()).map_err(input_error)?;

        let password = if let Some(variable) = &self.keys.password_env {
            self.environment.require(variable, "password_env")?
        } else if let Some(password) = self.default_variable("JUJU_PASSWORD") {
            SecretString::from(password)
        } else if let Some(password) = stored_password(stored, &user) {
            password
        } else {
            let message = format!("there is no password for Juju user {user}");
            return Err(input_error(message).help(
                "set `password_env` (JUJU_PASSWORD for a target that names no controller); the \
                 Juju client's cookies are not used",
            ));
        };
        Ok(Credentials::Password { user, password })
    }
}

/// The password in the client's files, unless it is another user's.
fn stored_password(stored: StoredAccount, user: &str) -> Option<SecretString> {
    let stored_user = names::parse_user(&stored.user?).ok()?;
    let password = stored.password?;
    if stored_user != user || password.expose_secret().is_empty() {
        return None;
    }
    Some(password)
}

/// `source` says where the texts came from, for an error.
fn parse_addresses<'a>(texts: impl Iterator<Item = &'a str>, source: &str) -> Result<Vec<Address>> {
    let mut addresses = Vec::new();
    for text in texts {
        if text.trim().is_empty() {
            continue;
        }
        match Address::parse(text) {
            Ok(address) => addresses.push(address),
            Err(rule) => {
                let message = format!("{source} has an address that cannot be read");
                return Err(input_error(message).help(rule));
            }
        }
    }
    if addresses.is_empty() {
        return Err(input_error(format!("{source} has no address")));
    }
    Ok(addresses)
}

fn connection_timeout(environment: &Environment) -> Result<Duration> {
    let Some(text) = environment.get("JUJU_CONNECTION_TIMEOUT") else {
        return Ok(DEFAULT_TIMEOUT);
    };
    match text.trim().parse::<u16>() {
        Ok(seconds) if seconds > 0 => Ok(Duration::from_secs(seconds.into())),
        _ => Err(input_error(format!("JUJU_CONNECTION_TIMEOUT is `{text}`"))
            .help("give a number of seconds, from 1 to 65535")),
    }
}

fn no_client_files(keys: &ConnectionKeys) -> Error {
    if let Some(name) = &keys.controller {
        let message = format!("there is no controllers.yaml in which to find controller `{name}`");
        return input_error(message).help(
            "set JUJU_DATA to the Juju client's folder, or connect with `addresses`, `user` and \
             `password_env`",
        );
    }
    input_error("no Juju controller is named, and the Juju client has no controllers.yaml").help(
        "set JUJU_CONTROLLER_ADDRESSES, JUJU_USERNAME, JUJU_PASSWORD and JUJU_CA_CERT, or run \
         `juju login`",
    )
}

/// The client writes an empty string for a value that it does not have.
fn non_empty(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

fn input_error(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Input, message)
}
