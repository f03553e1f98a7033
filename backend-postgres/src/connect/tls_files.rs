//! The files of TLS: the trusted authorities, their revocation lists, and the client's certificate.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use regrant_core::{Environment, Result};
use rustls::RootCertStore;
use rustls::client::WebPkiServerVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SigningKey};

use super::certificate::{self, Trust};
use super::diagnosis::USABLE_KEYS;
use super::files::{self, unreadable};
use super::invalid;
use super::parameters::Parameters;

/// Any access to a private key by others, and any by its group except reading.
const SHARED_KEY_MODE_BITS: u32 = 0o037;

/// Whether `sslrootcert` asks for the operating system's authorities, and does not name a file.
pub(super) fn uses_system_roots(parameters: &Parameters) -> bool {
    parameters.get("sslrootcert") == Some("system")
}

/// Loads the files that the parameters name, or else the usual ones in `~/.postgresql`.
pub(super) struct TlsFiles<'a> {
    pub parameters: &'a Parameters,
    pub environment: &'a Environment,
    pub provider: &'a Arc<CryptoProvider>,
}

impl TlsFiles<'_> {
    /// The authorities that may sign for the server, or `None` if there is no file of them.
    pub(super) fn trust(&self) -> Result<Option<Trust>> {
        if uses_system_roots(self.parameters) {
            let chain = self.chain_verifier(&self.system_roots()?)?;
            return Ok(Some(Trust {
                chain,
                private_roots: Vec::new(),
            }));
        }
        let Some(path) = self.path("sslrootcert", "root.crt") else {
            return Ok(None);
        };
        let private_roots = read_pem("sslrootcert", &path, self.environment)?;
        let chain = self.chain_verifier(&private_roots)?;
        Ok(Some(Trust {
            chain,
            private_roots,
        }))
    }

    /// The certificate and the key that the client shows, if it has any.
    pub(super) fn client_identity(&self) -> Result<Option<CertifiedKey>> {
        if self.parameters.get("sslcertmode") == Some("disable") {
            return Ok(None);
        }
        let Some(path) = self.path("sslcert", "postgresql.crt") else {
            return Ok(None);
        };
        let chain: Vec<CertificateDer> = read_pem("sslcert", &path, self.environment)?;
        let Some(key_path) = self.path("sslkey", "postgresql.key") else {
            return Err(invalid(format!(
                "{} has no key; set sslkey to its file",
                path.display()
            )));
        };
        let key = self.private_key(&key_path)?;
        let certified_key = chain
            .first()
            .and_then(|leaf| certificate::public_key(leaf).ok());
        if certified_key != key.public_key() {
            return Err(invalid(format!(
                "sslkey {} is not the key of sslcert {}",
                key_path.display(),
                path.display()
            )));
        }
        Ok(Some(CertifiedKey::new(chain, key)))
    }

    /// The file that the parameter `key` names, or else the usual one if it exists.
    ///
    /// A named file has to exist. libpq passes over one that is missing, which lets a typing
    /// mistake switch a check off.
    fn path(&self, key: &str, usual_name: &str) -> Option<PathBuf> {
        if let Some(named) = self.parameters.get(key) {
            return Some(PathBuf::from(named));
        }
        let on_unix = format!(".postgresql/{usual_name}");
        files::user_file(self.environment, &on_unix, usual_name)
            .filter(|path| self.environment.has_file(path))
    }

    /// The operating system's authorities, or those that OpenSSL's variables put in their place.
    #[expect(clippy::disallowed_methods, reason = "it looks at the seal first")]
    fn system_roots(&self) -> Result<Vec<CertificateDer<'static>>> {
        let file = self.environment.get("SSL_CERT_FILE").map(Path::new);
        let folder = self.environment.get("SSL_CERT_DIR").map(Path::new);
        if file.is_none() && folder.is_none() {
            return Ok(rustls_native_certs::load_native_certs().certs);
        }
        if !self.environment.is_sealed() {
            return Ok(rustls_native_certs::load_certs_from_paths(file, folder).certs);
        }
        match file {
            Some(file) if folder.is_none() => read_pem("SSL_CERT_FILE", file, self.environment),
            _ => Err(
                invalid("this policy may read no files, so it cannot have SSL_CERT_DIR")
                    .help("put the certificates in one variable, and set sslrootcert to its name"),
            ),
        }
    }

    fn chain_verifier(
        &self,
        roots: &[CertificateDer<'static>],
    ) -> Result<Arc<WebPkiServerVerifier>> {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        if store.is_empty() {
            return Err(invalid(
                "sslrootcert gives no usable certificate; set it to the file of the server's \
                 authority",
            ));
        }
        let revocation_lists = match self.path("sslcrl", "root.crl") {
            Some(path) => read_pem("sslcrl", &path, self.environment)?,
            None => Vec::new(),
        };
        let verifier =
            WebPkiServerVerifier::builder_with_provider(Arc::new(store), self.provider.clone())
                .with_crls(revocation_lists)
                .enforce_revocation_expiration()
                .build();
        verifier.map_err(|cause| {
            let message = format!("sslcrl must hold version 2 revocation lists: {cause}");
            invalid(message).caused_by(cause)
        })
    }

    /// Reads a key in PEM or DER. The parsers' own errors are dropped, as they may quote the file.
    fn private_key(&self, path: &Path) -> Result<Arc<dyn SigningKey>> {
        let bytes = files::read_required("sslkey", path, self.environment)?;
        if files::has_any_mode_bit(path, SHARED_KEY_MODE_BITS, self.environment) {
            let path = path.display();
            return Err(invalid(format!(
                "others have access to sslkey {path}; run chmod 600 on it"
            )));
        }
        let parsed = match PrivateKeyDer::from_pem_slice(&bytes) {
            Ok(key) => Some(key),
            Err(_) => PrivateKeyDer::try_from(bytes).ok(),
        };
        if let Some(parsed) = parsed
            && let Ok(key) = self.provider.key_provider.load_private_key(parsed)
        {
            return Ok(key);
        }
        Err(unreadable(
            "sslkey",
            path,
            "it holds no unencrypted RSA, ECDSA or Ed25519 key",
        )
        .help("if the key has a passphrase, make a copy without one with `openssl pkey`")
        .help(USABLE_KEYS))
    }
}

/// The items in the file of the parameter `key`. There is at least one.
fn read_pem<T: PemObject>(key: &str, path: &Path, environment: &Environment) -> Result<Vec<T>> {
    let bytes = files::read_required(key, path, environment)?;
    match T::pem_slice_iter(&bytes).collect::<Result<Vec<T>, _>>() {
        Ok(items) if !items.is_empty() => Ok(items),
        _ => Err(unreadable(
            key,
            path,
            "it is not a PEM file of the right kind",
        )),
    }
}
