//! Reaching a controller: TCP, TLS and the WebSocket handshake.

use std::io;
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

use super::address::Address;
use super::error::CallError;

/// The name in every controller's certificate, whatever its address.
const SERVER_NAME: &str = "juju-apiserver";

pub(super) type Socket = WebSocketStream<TlsStream<TcpStream>>;

/// The certificate of a controller's own certificate authority.
pub(super) struct CaCertificate {
    pub pem: String,
    /// Where it came from, in words for an error.
    pub source: String,
}

/// Where a controller is, and how to tell that it is the one that answers.
pub(super) struct Dialer {
    addresses: Vec<Address>,
    default_port: u16,
    /// Trusts the controller's own CA and nothing else.
    own_ca: Option<TlsConnector>,
    /// The name in the controller's public certificate, if it has one.
    public_name: Option<String>,
}

/// Why one address gave no connection.
enum DialError {
    /// Trying again may help.
    Unreachable(io::Error),
    /// The certificate was not accepted.
    Untrusted(io::Error),
}

impl DialError {
    fn unreachable(error: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Unreachable(io::Error::other(error))
    }

    fn from_tls(error: io::Error) -> Self {
        if let Some(inner) = error.get_ref()
            && let Some(rustls::Error::InvalidCertificate(_)) = inner.downcast_ref()
        {
            return Self::Untrusted(error);
        }
        Self::Unreachable(error)
    }
}

/// An address that gave no connection.
struct FailedAddress {
    /// `host:port`
    address: String,
    error: DialError,
}

impl Dialer {
    pub fn new(
        addresses: Vec<Address>,
        default_port: u16,
        ca: Option<CaCertificate>,
        public_name: Option<String>,
    ) -> Result<Self> {
        let own_ca = ca.map(trust_only).transpose()?;
        Ok(Self {
            addresses,
            default_port,
            own_ca,
            public_name,
        })
    }

    /// Dials every address at once. The first to answer wins.
    pub async fn dial(&self, timeout: Duration) -> Result<Socket, CallError> {
        let mut attempts = FuturesUnordered::new();
        for address in &self.addresses {
            attempts.push(self.open_within(address, timeout));
        }
        let mut failures = Vec::new();
        while let Some(attempt) = attempts.next().await {
            match attempt {
                Ok(socket) => return Ok(socket),
                Err(failure) => failures.push(failure),
            }
        }
        Err(join_failures(failures))
    }

    async fn open_within(
        &self,
        address: &Address,
        timeout: Duration,
    ) -> Result<Socket, FailedAddress> {
        let error = match tokio::time::timeout(timeout, self.open(address)).await {
            Ok(Ok(socket)) => return Ok(socket),
            Ok(Err(error)) => error,
            Err(_) => {
                let message = format!("no answer in {} s", timeout.as_secs_f32());
                DialError::Unreachable(io::Error::new(io::ErrorKind::TimedOut, message))
            }
        };
        Err(FailedAddress {
            address: format!("{}:{}", address.host, self.port(address)),
            error,
        })
    }

    /// Connects with the controller's own CA if there is one, and otherwise with the system's.
    async fn open(&self, address: &Address) -> Result<Socket, DialError> {
        if let Some(own_ca) = &self.own_ca {
            match self.handshake(address, own_ca, SERVER_NAME).await {
                // A controller with a public name may present a public certificate instead.
                Err(DialError::Untrusted(_)) if self.public_name.is_some() => {}
                outcome => return outcome,
            }
        }
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        let system_cas = connector(roots).map_err(DialError::unreachable)?;
        let name = self
            .public_name
            .as_deref()
            .unwrap_or(address.unbracketed_host());
        self.handshake(address, &system_cas, name).await
    }

    /// `server_name` is the name that the certificate must have.
    async fn handshake(
        &self,
        address: &Address,
        connector: &TlsConnector,
        server_name: &str,
    ) -> Result<Socket, DialError> {
        let server_name =
            ServerName::try_from(server_name.to_owned()).map_err(DialError::unreachable)?;
        let port = self.port(address);
        let tcp = TcpStream::connect((address.unbracketed_host(), port))
            .await
            .map_err(DialError::Unreachable)?;
        tcp.set_nodelay(true).map_err(DialError::Unreachable)?;
        let tls = connector
            .connect(server_name, tcp)
            .await
            .map_err(DialError::from_tls)?;
        let url = format!("wss://{}:{port}{}/api", address.host, address.prefix);
        let (socket, _response) = tokio_tungstenite::client_async(url, tls)
            .await
            .map_err(DialError::unreachable)?;
        Ok(socket)
    }

    fn port(&self, address: &Address) -> u16 {
        address.port.unwrap_or(self.default_port)
    }
}

/// One error for all the addresses. If any had a bad certificate, trying again is of no use.
fn join_failures(failures: Vec<FailedAddress>) -> CallError {
    let mut reasons = Vec::new();
    let mut network_error = None;
    let mut certificate_error = None;
    for FailedAddress { address, error } in failures {
        let (DialError::Unreachable(cause) | DialError::Untrusted(cause)) = &error;
        reasons.push(format!("{address}: {cause}"));
        match error {
            DialError::Unreachable(cause) => network_error = Some(cause),
            DialError::Untrusted(cause) => certificate_error = Some(cause),
        }
    }
    // The order in which they failed differs from one run to the next.
    reasons.sort();
    let reason = reasons.join("; ");
    let Some(cause) = certificate_error else {
        return CallError::NoAnswer {
            reason,
            cause: network_error,
        };
    };
    let message = format!("cannot trust the controller: {reason}");
    let help = "give its CA certificate in `ca_cert_file` or JUJU_CA_CERT; `juju show-controller` \
                prints it";
    CallError::Fatal(
        Error::new(ErrorKind::Connection, message)
            .help(help)
            .caused_by(cause),
    )
}

/// A connector that trusts `ca` and nothing else.
fn trust_only(ca: CaCertificate) -> Result<TlsConnector> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(ca.pem.as_bytes()).flatten());
    if roots.is_empty() {
        let message = format!("{} holds no PEM certificate", ca.source);
        return Err(Error::new(ErrorKind::Input, message).help(
            "it takes the text from -----BEGIN CERTIFICATE----- on, as `juju show-controller` \
             prints it",
        ));
    }
    connector(roots)
}

fn connector(roots: RootCertStore) -> Result<TlsConnector> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| {
            Error::new(ErrorKind::Connection, format!("cannot set up TLS: {error}"))
                .caused_by(error)
        })?;
    let config = builder.with_root_certificates(roots).with_no_client_auth();
    Ok(Arc::new(config).into())
}
