//! Reaching a controller: TCP, TLS and the WebSocket handshake.

use std::io;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use regrant_core::{Error, ErrorKind};
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tokio_rustls::client::TlsStream;
use tokio_tungstenite::WebSocketStream;

use super::address::Address;
use super::error::CallError;
use super::proxy::Proxy;
use super::trust::Acceptable;

pub(super) type Socket = WebSocketStream<TlsStream<TcpStream>>;

/// One way to a controller, and how to tell that it is the one that answers.
pub(super) struct Route {
    pub address: Address,
    pub port: u16,
    pub proxy: Option<Proxy>,
    pub certificates: Vec<Acceptable>,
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
        match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            // A server with no certificate for the name that is asked for may answer with an alert.
            Some(rustls::Error::InvalidCertificate(_) | rustls::Error::AlertReceived(_)) => {
                Self::Untrusted(error)
            }
            _ => Self::Unreachable(error),
        }
    }
}

/// An address that gave no connection.
struct FailedAddress {
    /// `host:port`, and the proxy if there is one.
    address: String,
    error: DialError,
}

/// Dials every route at once, for the API at `path`. The first to answer wins.
pub(super) async fn dial(
    routes: &[Route],
    path: &str,
    timeout: Duration,
) -> Result<Socket, CallError> {
    let mut attempts = FuturesUnordered::new();
    for route in routes {
        attempts.push(route.open_within(path, timeout));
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

impl Route {
    async fn open_within(&self, path: &str, timeout: Duration) -> Result<Socket, FailedAddress> {
        let error = match tokio::time::timeout(timeout, self.open(path)).await {
            Ok(Ok(socket)) => return Ok(socket),
            Ok(Err(error)) => error,
            Err(_) => {
                let message = format!("no answer in {} s", timeout.as_secs_f32());
                DialError::Unreachable(io::Error::new(io::ErrorKind::TimedOut, message))
            }
        };
        let mut address = format!("{}:{}", self.address.host, self.port);
        if let Some(proxy) = &self.proxy {
            address += &format!(" through the proxy in {}", proxy.variable);
        }
        Err(FailedAddress { address, error })
    }

    async fn open(&self, path: &str) -> Result<Socket, DialError> {
        let tls = self.first_trusted_stream().await?;
        let Address { host, prefix, .. } = &self.address;
        let url = format!("wss://{host}:{}{prefix}{path}", self.port);
        let (socket, _response) = tokio_tungstenite::client_async(url, tls)
            .await
            .map_err(DialError::unreachable)?;
        Ok(socket)
    }

    async fn first_trusted_stream(&self) -> Result<TlsStream<TcpStream>, DialError> {
        let mut refusal = io::Error::other("no certificate authority is known");
        for certificate in &self.certificates {
            match self.handshake(certificate).await {
                Err(DialError::Untrusted(error)) => refusal = error,
                outcome => return outcome,
            }
        }
        Err(DialError::Untrusted(refusal))
    }

    async fn handshake(&self, certificate: &Acceptable) -> Result<TlsStream<TcpStream>, DialError> {
        let name =
            ServerName::try_from(certificate.name.clone()).map_err(DialError::unreachable)?;
        let tcp = self.connect().await.map_err(DialError::Unreachable)?;
        let handshake = certificate.signers.connect(name, tcp);
        handshake.await.map_err(DialError::from_tls)
    }

    async fn connect(&self) -> io::Result<TcpStream> {
        let tcp = match &self.proxy {
            Some(proxy) => proxy.tunnel(&self.address.host, self.port).await?,
            None => TcpStream::connect((self.address.unbracketed_host(), self.port)).await?,
        };
        tcp.set_nodelay(true)?;
        Ok(tcp)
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
