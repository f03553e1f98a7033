//! `sslmode` and the parameters that go with it.

use std::net::IpAddr;
use std::sync::Arc;

use regrant_core::{Environment, Result};
use rustls::pki_types::ServerName;
use rustls::sign::SingleCertAndKey;
use rustls::{ClientConfig, SupportedProtocolVersion, version};
use tokio_postgres::config::{SslMode, SslNegotiation};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::certificate::Verifier;
use super::hosts::Host;
use super::invalid;
use super::parameters::Parameters;
use super::tls_files::{self, TlsFiles};

/// The values of `sslmode`, from the weakest to the strongest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

const MODES: &[(&str, Mode)] = &[
    ("disable", Mode::Disable),
    ("allow", Mode::Allow),
    ("prefer", Mode::Prefer),
    ("require", Mode::Require),
    ("verify-ca", Mode::VerifyCa),
    ("verify-full", Mode::VerifyFull),
];

const NEGOTIATIONS: &[(&str, SslNegotiation)] = &[
    ("postgres", SslNegotiation::Postgres),
    ("direct", SslNegotiation::Direct),
];

/// Each version of TLS, with its minor number.
const VERSIONS: &[(&str, u8)] = &[("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];

/// The driver's modes for logging in at one address.
#[derive(Clone, Copy)]
pub(super) struct SslModes {
    pub first: SslMode,
    /// The mode for a second try, if the server turns the first down.
    pub fallback: Option<SslMode>,
}

impl SslModes {
    pub(super) const PLAIN: Self = Self {
        first: SslMode::Disable,
        fallback: None,
    };
}

/// How connections over TCP are encrypted.
pub(super) struct Tls {
    mode: Mode,
    negotiation: SslNegotiation,
    connector: MakeRustlsConnect,
}

impl Tls {
    pub(super) fn new(
        parameters: &Parameters,
        environment: &Environment,
        hosts: &[Host],
    ) -> Result<Self> {
        let mode = mode(parameters)?;
        let negotiation = parameters.choice("sslnegotiation", NEGOTIATIONS)?;
        let negotiation = negotiation.unwrap_or(SslNegotiation::Postgres);
        if negotiation == SslNegotiation::Direct && mode < Mode::Require {
            return Err(invalid(
                "sslnegotiation=direct needs sslmode=require, verify-ca or verify-full",
            ));
        }
        // A connection over a Unix socket never uses TLS, so it needs none of the files.
        let effective_mode = if hosts.iter().all(Host::is_socket) {
            Mode::Disable
        } else {
            mode
        };
        let config = client_config(parameters, environment, effective_mode)?;
        Ok(Self {
            mode,
            negotiation,
            connector: MakeRustlsConnect::new(config),
        })
    }

    pub(super) fn modes(&self) -> SslModes {
        match self.mode {
            Mode::Disable => SslModes::PLAIN,
            Mode::Allow => SslModes {
                first: SslMode::Disable,
                fallback: Some(SslMode::Prefer),
            },
            Mode::Prefer => SslModes {
                first: SslMode::Prefer,
                fallback: Some(SslMode::Disable),
            },
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => SslModes {
                first: SslMode::Require,
                fallback: None,
            },
        }
    }

    /// The name to give to rustls, which takes only what is a name by the rules of DNS. psql
    /// encrypts whatever the host is called, so the address stands in for any other name, unless
    /// the name is to be checked.
    pub(super) fn server_name(&self, name: &str, address: IpAddr) -> String {
        if self.mode == Mode::VerifyFull || ServerName::try_from(name).is_ok() {
            name.to_owned()
        } else {
            address.to_string()
        }
    }

    pub(super) fn negotiation(&self) -> SslNegotiation {
        self.negotiation
    }

    pub(super) fn connector(&self) -> MakeRustlsConnect {
        self.connector.clone()
    }
}

fn mode(parameters: &Parameters) -> Result<Mode> {
    let stated = parameters.choice("sslmode", MODES)?;
    if !tls_files::uses_system_roots(parameters) {
        return Ok(stated.unwrap_or(Mode::Prefer));
    }
    match stated {
        None | Some(Mode::VerifyFull) => Ok(Mode::VerifyFull),
        Some(_) => Err(invalid(
            "sslrootcert=system needs sslmode=verify-full, since public authorities sign for \
             anyone",
        )),
    }
}

/// Reads no file if `mode` is `Disable`.
fn client_config(
    parameters: &Parameters,
    environment: &Environment,
    mode: Mode,
) -> Result<ClientConfig> {
    // Unlike ring, this provider knows the curve P-521.
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let files = TlsFiles {
        parameters,
        environment,
        provider: &provider,
    };
    let trust = if mode == Mode::Disable {
        None
    } else {
        files.trust()?
    };
    if trust.is_none() && mode >= Mode::VerifyCa {
        let message = if environment.is_sealed() {
            "sslmode asks to verify the server, and sslrootcert is not set"
        } else {
            "sslmode asks to verify the server, and ~/.postgresql/root.crt does not exist"
        };
        return Err(invalid(message).help(
            "set sslrootcert to the file of the server's authority, or to `system` for a \
             public one",
        ));
    }
    let verifier = Verifier {
        trust,
        checks_name: mode == Mode::VerifyFull,
        algorithms: provider.signature_verification_algorithms,
    };

    let builder = ClientConfig::builder_with_provider(provider.clone());
    let Ok(builder) = builder.with_protocol_versions(&versions(parameters)?) else {
        return Err(invalid(
            "ssl_min_protocol_version and ssl_max_protocol_version must allow TLSv1.2 or TLSv1.3",
        ));
    };
    let builder = builder
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));

    let identity = if mode == Mode::Disable {
        None
    } else {
        files.client_identity()?
    };
    let mut config = match identity {
        Some(identity) => {
            builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity)))
        }
        None => builder.with_no_client_auth(),
    };
    config.enable_sni = parameters.get("sslsni") != Some("0");
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(config)
}

/// The versions that the parameters allow, of the two that rustls speaks.
fn versions(parameters: &Parameters) -> Result<Vec<&'static SupportedProtocolVersion>> {
    let oldest = parameters.choice("ssl_min_protocol_version", VERSIONS)?;
    let newest = parameters.choice("ssl_max_protocol_version", VERSIONS)?;
    let allowed = oldest.unwrap_or(2)..=newest.unwrap_or(3);
    let mut versions = Vec::new();
    if allowed.contains(&3) {
        versions.push(&version::TLS13);
    }
    if allowed.contains(&2) {
        versions.push(&version::TLS12);
    }
    Ok(versions)
}
