//! A fresh authority and a certificate from it, as files for a server on 127.0.0.1.

use std::path::Path;
use std::{fs, io};

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};

pub(crate) const CA_FILE: &str = "ca.pem";
pub(crate) const CERTIFICATE_FILE: &str = "server.pem";
pub(crate) const KEY_FILE: &str = "server.key";

/// Writes the three files in `folder`.
pub(crate) fn write(folder: &Path) -> io::Result<()> {
    let authority_key = KeyPair::generate().map_err(io::Error::other)?;
    let mut authority = CertificateParams::default();
    authority
        .distinguished_name
        .push(DnType::CommonName, "test authority");
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let own = authority
        .self_signed(&authority_key)
        .map_err(io::Error::other)?;
    fs::write(folder.join(CA_FILE), own.pem())?;

    let key = KeyPair::generate().map_err(io::Error::other)?;
    let server = CertificateParams::new(["127.0.0.1".to_owned()]).map_err(io::Error::other)?;
    let signed = server.signed_by(&key, &Issuer::new(authority, authority_key));
    fs::write(
        folder.join(CERTIFICATE_FILE),
        signed.map_err(io::Error::other)?.pem(),
    )?;
    fs::write(folder.join(KEY_FILE), key.serialize_pem())
}
