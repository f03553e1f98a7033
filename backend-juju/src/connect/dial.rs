//! Reaching a controller: its addresses, TLS and the WebSocket handshake.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use regrant_core::{Error, ErrorKind, Result};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::http::Uri;

use super::CallError;

/// The name in every controller's certificate, whatever its address.
const SERVER_NAME: &str = "juju-apiserver";

pub(super) type Socket = WebSocketStream<TlsStream<TcpStream>>;

/// `host[:port][/prefix]`
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    host: String,
    port: Option<u16>,
    prefix: String,
}

impl Address {
    /// The error does not repeat the text, which may wrongly hold a password.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let bare = text
            .strip_prefix("wss://")
            .or(text.strip_prefix("https://"))
            .unwrap_or(text);
        let uri = format!("wss://{bare}")
            .parse::<Uri>()
            .ok()
            .filter(|uri| uri.query().is_none() && !bare.contains("://"));
        let address = uri.and_then(|uri| {
            let (authority, host) = (uri.authority()?, uri.host()?);
            let is_plain = !authority.as_str().contains(['@', ','])
                && (authority.port().is_some() || authority == host);
            let prefix = uri
                .path()
                .trim_end_matches('/')
                .trim_end_matches("/api")
                .to_owned();
            (is_plain && !host.is_empty()).then(|| Self {
                host: host.to_owned(),
                port: authority.port_u16(),
                prefix,
            })
        });
        address.ok_or(
            "an address is `host:port`, such as 10.0.0.5:17070 or [fd00::5]:17070".to_owned(),
        )
    }

    fn unbracketed(&self) -> &str {
        self.host.trim_matches(['[', ']'])
    }
}

/// Where a controller is, and how to know it.
pub(super) struct Server {
    addresses: Vec<Address>,
    default_port: u16,
    /// Trusts the controller's own CA and nothing else.
    own_ca: Option<TlsConnector>,
    public_name: Option<String>,
}

enum Failure {
    /// Trying again may help.
    Unreachable(String),
    Untrusted(String),
}

fn unreachable(error: impl fmt::Display) -> Failure {
    Failure::Unreachable(error.to_string())
}

impl Server {
    /// `ca` is PEM text, with words for where it came from.
    pub fn new(
        addresses: Vec<Address>,
        default_port: u16,
        ca: Option<(String, String)>,
        public_name: Option<String>,
    ) -> Result<Self> {
        let own_ca = ca.map(|(pem, source)| {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(CertificateDer::pem_slice_iter(pem.as_bytes()).flatten());
            if roots.is_empty() {
                return Err(Error::new(ErrorKind::Input, format!("{source} holds no PEM certificate")).help(
                    "it takes the text from -----BEGIN CERTIFICATE----- on, as `juju show-controller` prints it",
                ));
            }
            connector(roots)
        });
        Ok(Self {
            addresses,
            default_port,
            own_ca: own_ca.transpose()?,
            public_name,
        })
    }

    /// Dials every address at once. The first to answer wins.
    pub async fn dial(&self, timeout: Duration) -> Result<Socket, CallError> {
        let attempt = |address| async move {
            let late = |_| {
                Err(unreachable(format!(
                    "no answer in {} s",
                    timeout.as_secs_f32()
                )))
            };
            (
                address,
                tokio::time::timeout(timeout, self.open(address))
                    .await
                    .unwrap_or_else(late),
            )
        };
        let mut attempts: FuturesUnordered<_> = self.addresses.iter().map(attempt).collect();
        let (mut causes, mut is_untrusted) = (Vec::new(), false);
        while let Some((address, outcome)) = attempts.next().await {
            let failure = match outcome {
                Ok(socket) => return Ok(socket),
                Err(failure) => failure,
            };
            is_untrusted |= matches!(failure, Failure::Untrusted(_));
            let (Failure::Unreachable(cause) | Failure::Untrusted(cause)) = failure;
            causes.push(format!("{}:{}: {cause}", address.host, self.port(address)));
        }
        causes.sort();
        if is_untrusted {
            let error = Error::new(
                ErrorKind::Connection,
                format!("cannot trust the controller: {}", causes.join("; ")),
            );
            return Err(error
                .help("give its CA certificate in `ca_cert_file` or JUJU_CA_CERT; `juju show-controller` prints it")
                .into());
        }
        Err(CallError::Lost(causes.join("; ")))
    }

    fn port(&self, address: &Address) -> u16 {
        address.port.unwrap_or(self.default_port)
    }

    async fn open(&self, address: &Address) -> Result<Socket, Failure> {
        if let Some(own_ca) = &self.own_ca {
            match self.handshake(address, own_ca, SERVER_NAME).await {
                // A controller with a public name may present a public certificate instead.
                Err(Failure::Untrusted(_)) if self.public_name.is_some() => {}
                outcome => return outcome,
            }
        }
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        let public = connector(roots).map_err(unreachable)?;
        self.handshake(
            address,
            &public,
            self.public_name.as_deref().unwrap_or(address.unbracketed()),
        )
        .await
    }

    async fn handshake(
        &self,
        address: &Address,
        connector: &TlsConnector,
        name: &str,
    ) -> Result<Socket, Failure> {
        let name = ServerName::try_from(name.to_owned()).map_err(unreachable)?;
        let port = self.port(address);
        let stream = TcpStream::connect((address.unbracketed(), port))
            .await
            .map_err(unreachable)?;
        stream.set_nodelay(true).map_err(unreachable)?;
        let stream = connector.connect(name, stream).await.map_err(|error| {
            match error.get_ref().and_then(|inner| inner.downcast_ref()) {
                Some(rustls::Error::InvalidCertificate(_)) => Failure::Untrusted(error.to_string()),
                _ => unreachable(error),
            }
        })?;
        let url = format!("wss://{}:{port}{}/api", address.host, address.prefix);
        Ok(tokio_tungstenite::client_async(url, stream)
            .await
            .map_err(unreachable)?
            .0)
    }
}

fn connector(roots: RootCertStore) -> Result<TlsConnector> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| {
            Error::new(ErrorKind::Connection, format!("cannot set up TLS: {error}"))
        })?;
    Ok(Arc::new(builder.with_root_certificates(roots).with_no_client_auth()).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_take_their_usual_forms() {
        let parts = |text| {
            Address::parse(text).map(|address| {
                (
                    address.unbracketed().to_owned(),
                    address.port,
                    address.prefix,
                )
            })
        };
        assert_eq!(
            parts(" 10.0.0.5:17070 "),
            Ok(("10.0.0.5".into(), Some(17070), String::new()))
        );
        assert_eq!(
            parts("[fd00::5]:443/jimm/"),
            Ok(("fd00::5".into(), Some(443), "/jimm".into()))
        );
        assert_eq!(
            parts("wss://jaas.example.com/api"),
            Ok(("jaas.example.com".into(), None, String::new()))
        );
        for bad in [
            "",
            ":1",
            "host:port",
            "host:99999",
            "ws://host:1",
            "admin:s3cret@host:1",
            "a:1,b:2",
            "a b",
            "fd00::5",
        ] {
            assert!(parts(bad).is_err(), "{bad}");
        }
    }
}
