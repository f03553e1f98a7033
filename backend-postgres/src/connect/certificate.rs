//! Judges a server's certificate.
//!
//! rustls checks the chain. The rest of this file accepts what libpq accepts and the web does not,
//! because PostgreSQL's manual tells people to make such certificates: one that is its own
//! authority, and one that has the host only in its common name.

use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, PeerIncompatible, SignatureScheme};
use x509_cert::der::oid::db::{rfc4519, rfc5280};
use x509_cert::der::{Decode, Encode};
use x509_cert::{Certificate, TbsCertificate};

/// The checks that `sslmode` asks for.
#[derive(Debug)]
pub(super) struct Verifier {
    /// With none, TLS only encrypts.
    pub(super) trust: Option<Trust>,
    pub(super) checks_name: bool,
    pub(super) algorithms: WebPkiSupportedAlgorithms,
}

/// The authorities that may sign for a server.
#[derive(Debug)]
pub(super) struct Trust {
    pub(super) chain: Arc<WebPkiServerVerifier>,
    /// The certificates in the user's own file. Empty for the system's roots, which get the web's
    /// rules.
    pub(super) private_roots: Vec<CertificateDer<'static>>,
}

impl Trust {
    /// Checks that the certificate is current and comes from a trusted authority, whatever its
    /// name.
    fn check_issuer(
        &self,
        server: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<(), Error> {
        if self.private_roots.contains(server) && is_self_issued(server) {
            return check_dates(server, now);
        }
        match self
            .chain
            .verify_server_cert(server, intermediates, name, ocsp, now)
        {
            Ok(_) => Ok(()),
            // rustls looks at the name only once the chain has passed.
            Err(Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            )) => Ok(()),
            // rustls would blame it for being an authority, and hide that it is not a trusted one.
            Err(_) if is_self_issued(server) => Err(CertificateError::UnknownIssuer.into()),
            Err(error) => Err(error),
        }
    }

    /// Checks that the certificate is for `name`. Its common name counts only under a private
    /// authority.
    fn check_name(&self, server: &CertificateDer<'_>, name: &ServerName<'_>) -> Result<(), Error> {
        if !self.private_roots.is_empty()
            && let Some(pattern) = common_name(server)
            && matches_name(&pattern, name)
        {
            return Ok(());
        }
        rustls::client::verify_server_name(&ParsedCertificate::try_from(server)?, name)
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        server: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(trust) = &self.trust else {
            return Ok(ServerCertVerified::assertion());
        };
        trust.check_issuer(server, intermediates, name, ocsp, now)?;
        if self.checks_name {
            trust.check_name(server, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, server, signature, &self.algorithms)
            .map_err(blame_the_key)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        // rustls cannot take the key out of a version 1 certificate, and for years `openssl x509
        // -req` made only those.
        crypto::verify_tls13_signature_with_raw_key(
            message,
            &public_key(server)?,
            signature,
            &self.algorithms,
        )
        .map_err(blame_the_key)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// A key that is too short for the provider shows as a bad signature, which would send people to
/// check the authority.
fn blame_the_key(error: Error) -> Error {
    match error {
        Error::InvalidCertificate(CertificateError::BadSignature) => {
            PeerIncompatible::NoSignatureSchemesInCommon.into()
        }
        other => other,
    }
}

pub(super) fn public_key(
    certificate: &CertificateDer<'_>,
) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    match parse(certificate)?.subject_public_key_info.to_der() {
        Ok(key) => Ok(key.into()),
        Err(_) => Err(CertificateError::BadEncoding.into()),
    }
}

fn parse(certificate: &CertificateDer<'_>) -> Result<TbsCertificate, Error> {
    match Certificate::from_der(certificate) {
        Ok(parsed) => Ok(parsed.tbs_certificate),
        Err(_) => Err(CertificateError::BadEncoding.into()),
    }
}

fn is_self_issued(certificate: &CertificateDer<'_>) -> bool {
    parse(certificate).is_ok_and(|fields| fields.issuer == fields.subject)
}

fn check_dates(certificate: &CertificateDer<'_>, now: UnixTime) -> Result<(), Error> {
    let validity = parse(certificate)?.validity;
    if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
        Err(CertificateError::NotValidYet.into())
    } else if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
        Err(CertificateError::Expired.into())
    } else {
        Ok(())
    }
}

/// The common name, which counts only in a certificate with no alternative names.
fn common_name(certificate: &CertificateDer<'_>) -> Option<String> {
    let fields = parse(certificate).ok()?;
    for extension in fields.extensions.iter().flatten() {
        if extension.extn_id == rfc5280::ID_CE_SUBJECT_ALT_NAME {
            return None;
        }
    }
    for part in &fields.subject.0 {
        for attribute in part.0.iter() {
            if attribute.oid == rfc4519::CN {
                return String::from_utf8(attribute.value.value().to_vec()).ok();
            }
        }
    }
    None
}

/// A wildcard stands for one label: `*.example.com` matches `db.example.com`, and not
/// `a.db.example.com`. It never matches an IP address.
fn matches_name(pattern: &str, name: &ServerName<'_>) -> bool {
    let text = name.to_str();
    if let Some(domain) = pattern.strip_prefix("*.")
        && let ServerName::DnsName(_) = name
    {
        return match text.split_once('.') {
            Some((_first_label, rest)) => rest.eq_ignore_ascii_case(domain),
            None => false,
        };
    }
    pattern.eq_ignore_ascii_case(&text)
}
