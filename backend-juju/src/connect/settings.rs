//! From a target's keys, the variables and the client's files to one way of connecting.

use std::path::PathBuf;
use std::time::Duration;

use regrant_core::backend::read_text;
use regrant_core::{Environment, Error, ErrorKind, Result};
use secrecy::{ExposeSecret, SecretString};

use super::dial::{Address, Server};
use super::files::{Account, ClientFiles};
use crate::names;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const JUJU_PORT: u16 = 17070;
const JAAS_PORT: u16 = 443;

/// The keys of a target that say how to connect.
#[derive(Clone, Debug, Default)]
pub(crate) struct Keys {
    pub controller: Option<String>,
    pub addresses: Vec<Address>,
    pub ca_cert_file: Option<PathBuf>,
    pub user: Option<String>,
    pub password_env: Option<String>,
    pub client_id: Option<String>,
    pub client_secret_env: Option<String>,
}

pub(super) enum Credentials {
    Password {
        user: String,
        password: SecretString,
    },
    Client {
        id: String,
        secret: SecretString,
    },
}

pub(super) struct Settings {
    pub server: Server,
    pub credentials: Credentials,
    /// The longest wait for a connection or for one answer.
    pub timeout: Duration,
    /// The controller's name in the client's files, if they were used.
    pub alias: Option<String>,
    /// The UUID that those files have for it.
    pub uuid: Option<String>,
    pub is_behind_tunnel: bool,
}

fn input(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Input, message)
}

fn addresses<'a>(texts: impl Iterator<Item = &'a str>, source: &str) -> Result<Vec<Address>> {
    let parsed: Result<Vec<_>, _> = texts
        .filter(|text| !text.trim().is_empty())
        .map(Address::parse)
        .collect();
    match parsed
        .map_err(|rule| input(format!("{source} has an address that cannot be read")).help(rule))?
    {
        addresses if addresses.is_empty() => Err(input(format!("{source} has no address"))),
        addresses => Ok(addresses),
    }
}

impl Settings {
    pub fn resolve(keys: &Keys, environment: &Environment) -> Result<Self> {
        // The JUJU_* variables describe one controller, so a target that names its own never gets their secrets.
        let ambient = if keys.controller.is_none() && keys.addresses.is_empty() {
            environment.clone()
        } else {
            Environment::default()
        };
        let mut ca = match &keys.ca_cert_file {
            Some(path) => Some((read_text(path)?, path.display().to_string())),
            None => ambient
                .get("JUJU_CA_CERT")
                .map(|pem| (pem.to_owned(), "JUJU_CA_CERT".to_owned())),
        };
        let (mut account, mut alias, mut uuid, mut public_name, mut is_behind_tunnel) =
            (Account::default(), None, None, None, false);
        let addresses = if !keys.addresses.is_empty() {
            keys.addresses.clone()
        } else if let Some(list) = ambient.get("JUJU_CONTROLLER_ADDRESSES") {
            addresses(list.split(','), "JUJU_CONTROLLER_ADDRESSES")?
        } else {
            let files = ClientFiles::locate(environment).ok_or_else(|| no_files(keys))?;
            let (name, controller) = files.controller(
                keys.controller
                    .as_deref()
                    .or(ambient.get("JUJU_CONTROLLER")),
            )?;
            let source = format!(
                "controller `{name}` in {}",
                files.controllers_path().display()
            );
            let stated = |text: Option<String>| text.filter(|text| !text.is_empty());
            ca = ca
                .or(stated(controller.ca_cert)
                    .map(|pem| (pem, format!("the `ca-cert` of {source}"))));
            account = files.account(&name)?;
            (alias, uuid, public_name) = (
                Some(name),
                stated(controller.uuid),
                stated(controller.public_hostname),
            );
            is_behind_tunnel = controller.proxy_config.is_some();
            addresses(
                controller
                    .api_endpoints
                    .iter()
                    .flatten()
                    .map(String::as_str),
                &source,
            )?
        };
        let credentials = credentials(keys, environment, &ambient, account)?;
        let port = if matches!(credentials, Credentials::Client { .. }) {
            JAAS_PORT
        } else {
            JUJU_PORT
        };
        let server = Server::new(addresses, port, ca, public_name)?;
        Ok(Self {
            server,
            credentials,
            timeout: timeout(environment)?,
            alias,
            uuid,
            is_behind_tunnel,
        })
    }
}

fn no_files(keys: &Keys) -> Error {
    match &keys.controller {
        Some(name) => input(format!("there is no controllers.yaml in which to find controller `{name}`"))
            .help("set JUJU_DATA to the Juju client's folder, or connect with `addresses`, `user` and `password_env`"),
        None => input("no Juju controller is named, and the Juju client has no controllers.yaml")
            .help("set JUJU_CONTROLLER_ADDRESSES, JUJU_USERNAME, JUJU_PASSWORD and JUJU_CA_CERT, or run `juju login`"),
    }
}

fn credentials(
    keys: &Keys,
    environment: &Environment,
    ambient: &Environment,
    account: Account,
) -> Result<Credentials> {
    let secret = |variable: &Option<String>, key: &str, usual: &str| match variable {
        Some(variable) => environment.require(variable, key).map(Some),
        None => Ok(ambient.get(usual).map(SecretString::from)),
    };
    let asks_for_user = keys.user.is_some() || keys.password_env.is_some();
    if let Some(id) = keys
        .client_id
        .as_deref()
        .or(ambient.get("JUJU_CLIENT_ID"))
        .filter(|_| !asks_for_user)
    {
        if keys.client_id.is_none() && ambient.get("JUJU_USERNAME").is_some() {
            return Err(input("both JUJU_USERNAME and JUJU_CLIENT_ID are set")
                .help("keep the first for Juju, or the second for JAAS"));
        }
        let missing = || {
            input("the JAAS client has no secret")
                .help("set `client_secret_env`, or JUJU_CLIENT_SECRET")
        };
        let secret = secret(
            &keys.client_secret_env,
            "client_secret_env",
            "JUJU_CLIENT_SECRET",
        )?
        .ok_or_else(missing)?;
        return Ok(Credentials::Client {
            id: id.trim().to_owned(),
            secret,
        });
    }
    let stated = keys.user.as_deref().or(ambient.get("JUJU_USERNAME"));
    let missing = || {
        input("there is no user to log in as")
            .help("set `user` and `password_env`, or JUJU_USERNAME and JUJU_PASSWORD")
    };
    let user = names::user(
        stated
            .or(account.user.as_deref())
            .ok_or_else(missing)?
            .trim(),
    )
    .map_err(input)?;
    let is_stored_user = account
        .user
        .as_deref()
        .is_some_and(|stored| names::user(stored).as_ref() == Ok(&user));
    let stored = account
        .password
        .filter(|password| is_stored_user && !password.expose_secret().is_empty());
    let password = secret(&keys.password_env, "password_env", "JUJU_PASSWORD")?.or(stored).ok_or_else(|| {
        input(format!("there is no password for Juju user {user}"))
            .help("set `password_env` (JUJU_PASSWORD for a target that names no controller); the Juju client's cookies are not used")
    })?;
    Ok(Credentials::Password { user, password })
}

fn timeout(environment: &Environment) -> Result<Duration> {
    let Some(text) = environment.get("JUJU_CONNECTION_TIMEOUT") else {
        return Ok(DEFAULT_TIMEOUT);
    };
    let seconds = text
        .trim()
        .parse::<u16>()
        .ok()
        .filter(|&seconds| seconds > 0);
    let wrong = || {
        input(format!("JUJU_CONNECTION_TIMEOUT is `{text}`"))
            .help("give a number of seconds, from 1 to 65535")
    };
    Ok(Duration::from_secs(seconds.ok_or_else(wrong)?.into()))
}
