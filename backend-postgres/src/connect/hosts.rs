//! The servers that `host`, `hostaddr` and `port` name.

use std::fmt;
use std::net::IpAddr;
use std::path::Path;

use regrant_core::{Environment, Error, Result};

use super::invalid;
use super::parameters::{Parameters, label};

const DEFAULT_PORT: u16 = 5432;
/// Where the builds of libpq in Linux distributions look for a socket. Others look in `/tmp`.
const PACKAGED_SOCKETS: &str = "/var/run/postgresql";

/// One server to try.
pub(super) struct Host {
    /// A name, an IP address, or the folder of a Unix socket.
    pub name: String,
    /// Where to connect instead of looking the name up.
    pub address: Option<IpAddr>,
    pub port: u16,
    /// Whether `name` is what libpq takes when no host is named.
    is_default: bool,
}

impl Host {
    /// The hosts in the order in which they are listed, or the default one. The three parameters
    /// are lists that match item by item, except that one port serves every host.
    pub(super) fn all(parameters: &Parameters, environment: &Environment) -> Result<Vec<Self>> {
        let names = parameters.list("host");
        let addresses = parameters.list("hostaddr");
        let ports = parameters.list("port");
        if !names.is_empty() && !addresses.is_empty() && names.len() != addresses.len() {
            return Err(must("hostaddr", "have one address for each host"));
        }
        let count = names.len().max(addresses.len()).max(1);
        if ports.len() > 1 && ports.len() != count {
            return Err(must("port", "have one port, or one for each host"));
        }

        let mut hosts = Vec::new();
        for index in 0..count {
            let port_index = if ports.len() == 1 { 0 } else { index };
            let port = item(&ports, port_index);
            hosts.push(Self::new(
                item(&names, index),
                item(&addresses, index),
                port,
                environment,
            )?);
        }
        Ok(hosts)
    }

    fn new(
        name: Option<&str>,
        address: Option<&str>,
        port: Option<&str>,
        environment: &Environment,
    ) -> Result<Self> {
        let name = name.or(address);
        if environment.is_sealed() {
            check_is_over_tcp(name)?;
        }
        let default_name = default_name(environment);
        let name = name.unwrap_or(default_name);
        // A URL in the wrong place would otherwise be printed, password and all, as a host's name.
        if !name.starts_with('/') && name.contains(['@', '/', '=', ' ']) {
            return Err(must(
                "host",
                "be a name, an IP address or the full path of a folder",
            ));
        }
        let address = match address.map(str::parse) {
            None => None,
            Some(Ok(address)) => Some(address),
            Some(Err(_)) => return Err(must("hostaddr", "be an IP address")),
        };
        let port = match port.map(str::parse::<u16>) {
            None => DEFAULT_PORT,
            Some(Ok(port @ 1..)) => port,
            Some(_) => return Err(must("port", "be a number from 1 to 65535")),
        };
        Ok(Self {
            name: name.to_owned(),
            address,
            port,
            is_default: name == default_name,
        })
    }

    pub(super) fn is_socket(&self) -> bool {
        self.address.is_none() && self.name.starts_with('/')
    }

    /// The password file calls the default socket `localhost`.
    pub(super) fn name_in_password_file(&self) -> &str {
        if self.is_default {
            "localhost"
        } else {
            &self.name
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, port, .. } = self;
        if name.contains(':') {
            write!(formatter, "[{name}]:{port}")
        } else {
            write!(formatter, "{name}:{port}")
        }
    }
}

/// An empty item, like the second in `port=6432,`, asks for the default.
fn item<'a>(list: &[&'a str], index: usize) -> Option<&'a str> {
    list.get(index).copied().filter(|item| !item.is_empty())
}

fn must(key: &str, requirement: &str) -> Error {
    invalid(format!("{} must {requirement}", label(key)))
}

/// A server trusts a Unix socket for the account at its other end, which is this process's.
fn check_is_over_tcp(name: Option<&str>) -> Result<()> {
    let message = match name {
        None => "the connection names no host, and this policy has no default one",
        Some(name) if name.starts_with(['/', '@']) => "this policy may not use a Unix socket",
        Some(_) => return Ok(()),
    };
    let advice = format!("set {} to the server's name or IP address", label("host"));
    Err(invalid(message).help(advice))
}

fn default_name(environment: &Environment) -> &'static str {
    let packaged = environment.file_info(Path::new(PACKAGED_SOCKETS));
    if cfg!(windows) {
        "localhost"
    } else if packaged.is_ok_and(|info| info.is_folder) {
        PACKAGED_SOCKETS
    } else {
        "/tmp"
    }
}
