//! Which certificates show that it is the controller that answers.
//!
//! | Server                        | Signed by          | For the name        |
//! |-------------------------------|--------------------|---------------------|
//! | a Juju controller             | its own CA         | `juju-apiserver`    |
//! | JAAS under a private CA       | that CA            | its host            |
//! | either, with a public address | the system's roots | its public name     |

use std::sync::Arc;

use regrant_core::{Error, ErrorKind, Result};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio_rustls::TlsConnector;

/// The name in every controller's own certificate, whatever its address.
const SERVER_NAME: &str = "juju-apiserver";

/// The certificate of a controller's own certificate authority.
pub(super) struct CaCertificate {
    pub pem: String,
    /// Where it came from, in words for an error.
    pub source: String,
}

/// One certificate that will do. A server chooses what to present by the name that is asked for,
/// so each takes a handshake of its own.
pub(super) struct Acceptable {
    pub signers: TlsConnector,
    pub name: String,
}

/// The authorities that may vouch for a controller.
pub(super) struct Trust {
    own_ca: Option<TlsConnector>,
    /// Absent where the own CA alone is trusted.
    system_cas: Option<TlsConnector>,
    public_name: Option<String>,
}

impl Trust {
    /// `public_name` is the name in the controller's public certificate, if it has one.
    pub fn new(ca: Option<CaCertificate>, public_name: Option<String>) -> Result<Self> {
        let mut system_cas = None;
        if ca.is_none() || public_name.is_some() {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            system_cas = Some(connector(roots)?);
        }
        Ok(Self {
            own_ca: ca.map(trust_only).transpose()?,
            system_cas,
            public_name,
        })
    }

    /// The certificates to ask the server at `host` for, in that order.
    pub fn acceptable(&self, host: &str) -> Vec<Acceptable> {
        let own_name = self.public_name.as_deref().unwrap_or(host);
        let mut acceptable = Vec::new();
        let mut accept = |signers: &Option<TlsConnector>, name: &str| {
            if let Some(signers) = signers.clone() {
                let name = name.to_owned();
                acceptable.push(Acceptable { signers, name });
            }
        };
        accept(&self.own_ca, SERVER_NAME);
        accept(&self.own_ca, own_name);
        accept(&self.system_cas, own_name);
        acceptable
    }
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
