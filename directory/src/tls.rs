//! Which certificates show that it is the directory that answers.

use std::path::Path;
use std::sync::Arc;

use regrant_core::{Environment, Result};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};

use crate::errors::{connection_error, input_error};

/// Trusts the authorities in `ca_cert_file` alone, or else the system's.
pub(crate) fn client_config(
    ca_cert_file: Option<&Path>,
    environment: &Environment,
) -> Result<ClientConfig> {
    let mut roots = RootCertStore::empty();
    if let Some(path) = ca_cert_file {
        let help = if environment.is_sealed() {
            "`ca_cert_file` names a variable that holds PEM"
        } else {
            "`ca_cert_file` names a PEM file, relative to the main policy file"
        };
        let pem = environment
            .read_file(path)
            .map_err(|error| error.help(help))?;
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(pem.as_bytes()).flatten());
        if roots.is_empty() {
            let message = format!("{} holds no PEM certificate", path.display());
            return Err(input_error(message).help(help));
        }
    } else {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    trusting(roots)
}

/// For a client that will not use TLS, and so is spared loading the system's authorities.
pub(crate) fn trusting_nobody() -> Result<ClientConfig> {
    trusting(RootCertStore::empty())
}

fn trusting(roots: RootCertStore) -> Result<ClientConfig> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| connection_error(format!("cannot set up TLS: {error}")))?;
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}
