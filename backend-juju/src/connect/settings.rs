//! From a target's keys, the `JUJU_*` variables and the client's files to one way of connecting.
//!
//! A key of the target wins over a variable, and a variable over the client's files.

use std::time::Duration;

use regrant_core::{Control, Environment, Error, Options, Result};

use super::address::Address;
use super::credentials::{Credentials, SavedLogin};
use super::dial::Route;
use super::files::ClientFiles;
use super::proxy::Proxy;
use super::sources::{ConnectionKeys, Sources, input_error};
use super::trust::{CaCertificate, Trust};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const JUJU_PORT: u16 = 17070;
const JAAS_PORT: u16 = 443;

/// All that it takes to log in, the first time or again.
pub(super) struct Settings {
    pub routes: Vec<Route>,
    pub credentials: Credentials,
    /// The longest wait for a connection or for one answer.
    pub timeout: Duration,
    /// What advice calls the program's own limit on that wait.
    pub timeout_name: String,
    /// The controller's name in the client's files, if they were used.
    pub alias: Option<String>,
    /// The UUID that those files have for it.
    pub expected_uuid: Option<String>,
    /// Whether those files reach it through a Kubernetes tunnel, and the target gives no other way.
    pub needs_port_forward: bool,
    /// Whether advice may point to `juju login`. A sealed policy cannot read what that saves.
    pub can_use_saved_login: bool,
}

impl Settings {
    pub fn resolve(keys: &ConnectionKeys, options: &Options) -> Result<Self> {
        let environment = &options.environment;
        let sources = Sources { keys, environment };
        let stated_ca = stated_ca(&sources)?;
        let mut addresses = stated_addresses(&sources)?;
        let mut saved = None;
        if addresses.is_empty() || keys.controller.is_some() {
            saved = Some(saved_login(&sources)?);
        }
        let credentials = Credentials::find(&sources, saved.as_ref())?;

        let controller = saved.as_ref().map(|saved| &saved.controller);
        let needs_port_forward =
            addresses.is_empty() && controller.is_some_and(|stored| stored.proxy_config.is_some());
        // A forwarded port leads to the same server, whose certificate is not for this machine.
        let mut certified_host = None;
        if let Some(saved) = &saved {
            let stored = saved.addresses();
            if addresses.is_empty() {
                addresses = stored?;
            } else if let Some(first) = stored.unwrap_or_default().first() {
                certified_host = Some(first.unbracketed_host().to_owned());
            }
        }

        let public_name = controller.and_then(|stored| stored.public_name());
        let ca = stated_ca.or(saved.as_ref().and_then(SavedLogin::ca));
        let trust = Trust::new(ca, public_name.map(str::to_owned))?;
        let default_port = if credentials.is_for_jaas() {
            JAAS_PORT
        } else {
            JUJU_PORT
        };
        let mut routes = Vec::new();
        for address in addresses {
            let host = certified_host
                .as_deref()
                .unwrap_or(address.unbracketed_host());
            routes.push(Route {
                certificates: trust.acceptable(host),
                proxy: Proxy::for_address(&address, environment)?,
                port: address.port.unwrap_or(default_port),
                address,
            });
        }
        Ok(Self {
            routes,
            credentials,
            timeout: connection_timeout(environment)?.min(options.timeout),
            timeout_name: options.name_of(Control::Timeout),
            alias: controller.map(|stored| stored.name.clone()),
            expected_uuid: controller.and_then(|stored| non_empty(&stored.uuid)),
            needs_port_forward,
            can_use_saved_login: !environment.is_sealed(),
        })
    }
}

impl SavedLogin {
    /// The entry in `controllers.yaml`, in words for an error.
    fn source(&self) -> String {
        let path = self.files.controllers_path();
        format!(
            "controller `{}` in {}",
            self.controller.name,
            path.display()
        )
    }

    fn addresses(&self) -> Result<Vec<Address>> {
        let endpoints = self.controller.api_endpoints.iter().flatten();
        parse_addresses(endpoints.map(String::as_str), &self.source())
    }

    fn ca(&self) -> Option<CaCertificate> {
        Some(CaCertificate {
            pem: non_empty(&self.controller.ca_cert)?,
            source: format!("the `ca-cert` of {}", self.source()),
        })
    }
}

fn stated_ca(sources: &Sources<'_>) -> Result<Option<CaCertificate>> {
    if let Some(path) = &sources.keys.ca_cert_file {
        return Ok(Some(CaCertificate {
            pem: sources.environment.read_file(path)?,
            source: path.display().to_string(),
        }));
    }
    let Some(pem) = sources.default_variable("JUJU_CA_CERT") else {
        return Ok(None);
    };
    Ok(Some(CaCertificate {
        pem: pem.to_owned(),
        source: "JUJU_CA_CERT".to_owned(),
    }))
}

/// It is empty if the addresses are left to the client's files.
fn stated_addresses(sources: &Sources<'_>) -> Result<Vec<Address>> {
    match sources.default_variable("JUJU_CONTROLLER_ADDRESSES") {
        Some(list) => parse_addresses(list.split(','), "JUJU_CONTROLLER_ADDRESSES"),
        None => Ok(sources.keys.addresses.clone()),
    }
}

/// The named controller in the client's files, or without a name the current one.
fn saved_login(sources: &Sources<'_>) -> Result<SavedLogin> {
    if sources.environment.is_sealed() {
        return Err(no_files_at_all(sources.keys));
    }
    let Some(files) = ClientFiles::locate(sources.environment) else {
        return Err(no_client_files(sources.keys));
    };
    let name = sources.keys.controller.as_deref();
    let controller = files.controller(name.or(sources.default_variable("JUJU_CONTROLLER")))?;
    Ok(SavedLogin {
        account: files.account(&controller.name)?,
        controller,
        files,
    })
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

fn no_files_at_all(keys: &ConnectionKeys) -> Error {
    let message = match keys.controller {
        Some(_) => "`controller` needs the Juju client's files, and this policy may read no files",
        None => "no Juju controller is named",
    };
    input_error(message).help(
        "connect with `addresses`, `user` and `password_env`, or give the policy \
         JUJU_CONTROLLER_ADDRESSES and the like",
    )
}

/// The client writes an empty string for a value that it does not have.
fn non_empty(text: &Option<String>) -> Option<String> {
    text.clone().filter(|text| !text.is_empty())
}
