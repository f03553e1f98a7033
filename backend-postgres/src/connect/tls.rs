//! `sslmode` and the files that go with it.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use regrant_core::{Environment, Result};
use rustls::client::WebPkiServerVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, RootCertStore, SupportedProtocolVersion, version};
use tokio_postgres::config::{SslMode, SslNegotiation};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::certificate::{self, Trust, Verifier};
use super::failure::USABLE_KEYS;
use super::files::{self, unreadable};
use super::invalid;
use super::parameters::Parameters;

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

pub(super) struct Tls {
    mode: Mode,
    direct: bool,
    connector: MakeRustlsConnect,
}

impl Tls {
    /// Reads no file unless some connection may use TLS, which one over a Unix socket never does.
    pub(super) fn new(
        parameters: &Parameters,
        environment: &Environment,
        over_tcp: bool,
    ) -> Result<Self> {
        let system = parameters.get("sslrootcert") == Some("system");
        let mode = parameters.choice("sslmode", MODES)?.unwrap_or(if system {
            Mode::VerifyFull
        } else {
            Mode::Prefer
        });
        if system && mode != Mode::VerifyFull {
            return Err(invalid(
                "sslrootcert=system needs sslmode=verify-full, since public authorities sign for anyone",
            ));
        }
        let direct = parameters
            .choice("sslnegotiation", &[("postgres", false), ("direct", true)])?
            == Some(true);
        if direct && mode < Mode::Require {
            return Err(invalid(
                "sslnegotiation=direct needs sslmode=require, verify-ca or verify-full",
            ));
        }

        // Unlike ring, it knows the curve P-521.
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let files = Files {
            parameters,
            environment,
            provider: &provider,
        };
        let used = over_tcp && mode != Mode::Disable;
        let verifier = Verifier {
            trust: if used { files.trust(mode)? } else { None },
            checks_name: mode == Mode::VerifyFull,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&versions(parameters)?);
        let builder = builder.map_err(|_| {
            invalid("ssl_min_protocol_version and ssl_max_protocol_version must allow TLSv1.2 or TLSv1.3")
        })?;
        let builder = builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match if used { files.identity()? } else { None } {
            Some(identity) => {
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity)))
            }
            None => builder.with_no_client_auth(),
        };
        config.enable_sni = parameters.get("sslsni") != Some("0");
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(Self {
            mode,
            direct,
            connector: MakeRustlsConnect::new(config),
        })
    }

    /// The driver's mode for the first attempt over TCP, and for a second if the server turns the first down.
    pub(super) fn attempts(&self) -> (SslMode, Option<SslMode>) {
        match self.mode {
            Mode::Disable => (SslMode::Disable, None),
            Mode::Allow => (SslMode::Disable, Some(SslMode::Prefer)),
            Mode::Prefer => (SslMode::Prefer, Some(SslMode::Disable)),
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => (SslMode::Require, None),
        }
    }

    /// rustls takes only what is a name by the rules of DNS, and psql encrypts whatever the host is called. So the
    /// address stands in for any other name, unless the name is to be checked.
    pub(super) fn server_name(&self, name: &str, address: IpAddr) -> String {
        if self.mode == Mode::VerifyFull || ServerName::try_from(name).is_ok() {
            name.to_owned()
        } else {
            address.to_string()
        }
    }

    pub(super) fn negotiation(&self) -> SslNegotiation {
        if self.direct {
            SslNegotiation::Direct
        } else {
            SslNegotiation::Postgres
        }
    }

    pub(super) fn connector(&self) -> MakeRustlsConnect {
        self.connector.clone()
    }
}

fn versions(parameters: &Parameters) -> Result<Vec<&'static SupportedProtocolVersion>> {
    let minors = [("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];
    let least = parameters
        .choice("ssl_min_protocol_version", &minors)?
        .unwrap_or(2);
    let most = parameters
        .choice("ssl_max_protocol_version", &minors)?
        .unwrap_or(3);
    let offered = [(3, &version::TLS13), (2, &version::TLS12)].into_iter();
    Ok(offered
        .filter(|(minor, _)| (least..=most).contains(minor))
        .map(|(_, version)| version)
        .collect())
}

struct Files<'a> {
    parameters: &'a Parameters,
    environment: &'a Environment,
    provider: &'a Arc<CryptoProvider>,
}

impl Files<'_> {
    /// The file that `key` names, or else the usual one if it exists. libpq passes over a named file that is missing,
    /// which lets a typing mistake switch a check off.
    fn path(&self, key: &str, usual: &str) -> Option<PathBuf> {
        let usual = || {
            files::personal(self.environment, &format!(".postgresql/{usual}"), usual)
                .filter(|path| path.exists())
        };
        self.parameters.get(key).map(PathBuf::from).or_else(usual)
    }

    fn trust(&self, mode: Mode) -> Result<Option<Trust>> {
        let system = self.parameters.get("sslrootcert") == Some("system");
        let roots = match self.path("sslrootcert", "root.crt") {
            Some(_) if system => self.system_roots(),
            Some(path) => pem("sslrootcert", &path)?,
            None if mode < Mode::VerifyCa => return Ok(None),
            None => {
                return Err(invalid("sslmode asks to verify the server, and ~/.postgresql/root.crt does not exist")
                    .help("set sslrootcert to the file of the server's authority, or to `system` for a public one"));
            }
        };
        let mut store = RootCertStore::empty();
        if store.add_parsable_certificates(roots.iter().cloned()).0 == 0 {
            return Err(invalid(
                "sslrootcert gives no usable certificate; set it to the file of the server's authority",
            ));
        }
        let revoked = self
            .path("sslcrl", "root.crl")
            .map(|path| pem("sslcrl", &path))
            .transpose()?;
        let builder =
            WebPkiServerVerifier::builder_with_provider(Arc::new(store), self.provider.clone());
        let chain = builder
            .with_crls(revoked.unwrap_or_default())
            .enforce_revocation_expiration()
            .build();
        let chain = chain.map_err(|cause| {
            invalid(format!(
                "sslcrl must hold version 2 revocation lists: {cause}"
            ))
        })?;
        Ok(Some(Trust {
            chain,
            private_roots: if system { Vec::new() } else { roots },
        }))
    }

    fn system_roots(&self) -> Vec<CertificateDer<'static>> {
        match ["SSL_CERT_FILE", "SSL_CERT_DIR"]
            .map(|name| self.environment.get(name).map(Path::new))
        {
            [None, None] => rustls_native_certs::load_native_certs().certs,
            [file, folder] => rustls_native_certs::load_certs_from_paths(file, folder).certs,
        }
    }

    fn identity(&self) -> Result<Option<CertifiedKey>> {
        let wanted = self.parameters.get("sslcertmode") != Some("disable");
        let Some(path) = self.path("sslcert", "postgresql.crt").filter(|_| wanted) else {
            return Ok(None);
        };
        let chain: Vec<CertificateDer> = pem("sslcert", &path)?;
        let key_path = self.path("sslkey", "postgresql.key");
        let key_path = key_path.ok_or_else(|| {
            invalid(format!(
                "{} has no key; set sslkey to its file",
                path.display()
            ))
        })?;
        let bytes =
            files::read(&key_path).map_err(|cause| unreadable("sslkey", &key_path, cause))?;
        if files::permits(&key_path, 0o037) {
            return Err(invalid(format!(
                "others have access to sslkey {}; run chmod 600 on it",
                key_path.display()
            )));
        }
        // The parser's own errors may quote the file.
        let key = PrivateKeyDer::from_pem_slice(&bytes)
            .ok()
            .or_else(|| PrivateKeyDer::try_from(bytes).ok());
        let key = key
            .and_then(|key| self.provider.key_provider.load_private_key(key).ok())
            .ok_or_else(|| {
                unreadable(
                    "sslkey",
                    &key_path,
                    "it holds no unencrypted RSA, ECDSA or Ed25519 key",
                )
                .help("if the key has a passphrase, make a copy without one with `openssl pkey`")
                .help(USABLE_KEYS)
            })?;
        if chain
            .first()
            .and_then(|own| certificate::public_key(own).ok())
            != key.public_key()
        {
            return Err(invalid(format!(
                "sslkey {} is not the key of sslcert {}",
                key_path.display(),
                path.display()
            )));
        }
        Ok(Some(CertifiedKey::new(chain, key)))
    }
}

fn pem<T: PemObject>(key: &str, path: &Path) -> Result<Vec<T>> {
    let bytes = files::read(path).map_err(|cause| unreadable(key, path, cause))?;
    let items = T::pem_slice_iter(&bytes)
        .collect::<Result<Vec<_>, _>>()
        .ok()
        .filter(|items| !items.is_empty());
    items.ok_or_else(|| unreadable(key, path, "it is not a PEM file of the right kind"))
}
