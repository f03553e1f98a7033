//! The HTTP proxy that the usual variables name, chosen as the Juju client chooses it.

use std::io;

use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use regrant_core::{Environment, Error, ErrorKind, Result};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::http::Uri;
use tower_service::Service;

use super::address::Address;

/// The first that is set counts.
const PROXY_VARIABLES: [&str; 4] = ["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"];
const EXCEPTION_VARIABLES: [&str; 2] = ["no_proxy", "NO_PROXY"];

/// A proxy that opens tunnels. Its URL may hold a password, so messages name only its variable.
pub(super) struct Proxy {
    pub variable: &'static str,
    server: Intercept,
}

impl Proxy {
    /// The proxy that leads to `address`, unless that is dialled directly.
    pub fn for_address(address: &Address, environment: &Environment) -> Result<Option<Self>> {
        let is_set = |variable: &&str| environment.get(variable).is_some();
        let Some(variable) = PROXY_VARIABLES.into_iter().find(is_set) else {
            return Ok(None);
        };
        // A forwarded port is on this machine, and not on the proxy's.
        if address.is_loopback() || is_excepted(address, environment) {
            return Ok(None);
        }

        let url = environment.get(variable).unwrap_or_default().trim();
        match Matcher::builder().all(url).build().intercept(&uri(address)) {
            Some(server) if server.uri().scheme_str() == Some("http") => {
                Ok(Some(Self { variable, server }))
            }
            _ => {
                let message = format!("{variable} is not the URL of an HTTP proxy");
                Err(Error::new(ErrorKind::Input, message)
                    .help("write it as http://HOST:PORT, or put the controller's host in NO_PROXY"))
            }
        }
    }

    /// A connection to `host:port`, by way of the proxy.
    pub async fn tunnel(&self, host: &str, port: u16) -> io::Result<TcpStream> {
        let destination: Uri = format!("https://{host}:{port}")
            .parse()
            .map_err(io::Error::other)?;
        let mut tunnel = Tunnel::new(self.server.uri().clone(), HttpConnector::new());
        if let Some(header) = self.server.basic_auth() {
            tunnel = tunnel.with_auth(header.clone());
        }
        let stream = tunnel.call(destination).await.map_err(io::Error::other)?;
        Ok(stream.into_inner())
    }
}

/// The exceptions are judged apart from the proxy's URL, since the matcher gives the same answer
/// for a host that is excepted and for a URL that it cannot read.
fn is_excepted(address: &Address, environment: &Environment) -> bool {
    let mut variables = EXCEPTION_VARIABLES.iter();
    let Some(exceptions) = variables.find_map(|name| environment.get(name)) else {
        return false;
    };
    let matcher = Matcher::builder().all("proxy").no(exceptions).build();
    matcher.intercept(&uri(address)).is_none()
}

fn uri(address: &Address) -> Uri {
    // The host was taken from a URL.
    let url = format!("https://{}", address.host);
    url.parse().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_takes_domains_addresses_and_networks() {
        let environment = Environment::default()
            .with("HTTPS_PROXY", "proxy.example.com:3128")
            .with("NO_PROXY", "juju.example.com, .internal,10.0.0.0/8,fd00::5");
        let is_proxied = |text| {
            let proxy = Proxy::for_address(&Address::parse(text).unwrap(), &environment);
            proxy.unwrap().is_some()
        };
        for direct in [
            "juju.example.com:443",
            "a.internal",
            "10.1.2.3:17070",
            "[fd00::5]:1",
            "[::1]",
        ] {
            assert!(!is_proxied(direct), "{direct}");
        }
        for proxied in ["jaas.example.com", "11.1.2.3:17070", "[fd00::6]:1"] {
            assert!(is_proxied(proxied), "{proxied}");
        }
    }
}
