//! The servers that `host`, `hostaddr` and `port` name.

use std::fmt;
use std::net::IpAddr;
use std::path::Path;

use regrant_core::Result;

use super::invalid;
use super::parameters::{Parameters, label};

/// Where the builds of libpq in Linux distributions look for a socket. Others look in `/tmp`.
const PACKAGED_SOCKETS: &str = "/var/run/postgresql";

pub(super) struct Host {
    /// A name, an IP address, or the folder of a Unix socket.
    pub(super) name: String,
    /// Where to connect instead of looking the name up.
    pub(super) address: Option<IpAddr>,
    pub(super) port: u16,
}

impl Host {
    /// At least one.
    pub(super) fn all(parameters: &Parameters) -> Result<Vec<Self>> {
        let [names, addresses, ports] =
            ["host", "hostaddr", "port"].map(|key| parameters.list(key));
        if !names.is_empty() && !addresses.is_empty() && names.len() != addresses.len() {
            return Err(invalid(format!(
                "{} must have one address for each host",
                label("hostaddr")
            )));
        }
        let count = names.len().max(addresses.len()).max(1);
        if ports.len() > 1 && ports.len() != count {
            return Err(invalid(format!(
                "{} must have one port, or one for each host",
                label("port")
            )));
        }
        let host = |index| {
            let port = ports.get(index).or(ports.first());
            let [name, address, port] = [names.get(index), addresses.get(index), port]
                .map(|item| item.copied().filter(|item| !item.is_empty()));
            Self::new(name, address, port)
        };
        (0..count).map(host).collect()
    }

    fn new(name: Option<&str>, address: Option<&str>, port: Option<&str>) -> Result<Self> {
        let name = name
            .or(address)
            .unwrap_or_else(|| default_name())
            .to_owned();
        // A URL in the wrong place would otherwise be printed, password and all, as the name of a host.
        if !name.starts_with('/') && name.contains(['@', '/', '=', ' ']) {
            return Err(invalid(format!(
                "{} must be a name, an IP address or the full path of a folder",
                label("host")
            )));
        }
        let address = address.map(str::parse).transpose();
        let address =
            address.map_err(|_| invalid(format!("{} must be an IP address", label("hostaddr"))))?;
        let port = port
            .map_or(Some(5432), |port| port.parse().ok())
            .filter(|port| *port != 0);
        let port = port.ok_or_else(|| {
            invalid(format!(
                "{} must be a number from 1 to 65535",
                label("port")
            ))
        })?;
        Ok(Self {
            name,
            address,
            port,
        })
    }

    pub(super) fn is_socket(&self) -> bool {
        self.address.is_none() && self.name.starts_with('/')
    }

    /// The name that the password file knows this host by.
    pub(super) fn password_name(&self) -> &str {
        if self.name == default_name() {
            "localhost"
        } else {
            &self.name
        }
    }
}

fn default_name() -> &'static str {
    if cfg!(windows) {
        "localhost"
    } else if Path::new(PACKAGED_SOCKETS).is_dir() {
        PACKAGED_SOCKETS
    } else {
        "/tmp"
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
