//! Judges a server's certificate. rustls checks the chain; the rest accepts what libpq accepts and the web does not,
//! because PostgreSQL's manual tells people to make such certificates.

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

#[derive(Debug)]
pub(super) struct Verifier {
    /// With none, TLS only encrypts.
    pub(super) trust: Option<Trust>,
    pub(super) checks_name: bool,
    pub(super) algorithms: WebPkiSupportedAlgorithms,
}

#[derive(Debug)]
pub(super) struct Trust {
    pub(super) chain: Arc<WebPkiServerVerifier>,
    /// The certificates in the user's own file. Empty for the system's roots, which get the web's rules.
    pub(super) private_roots: Vec<CertificateDer<'static>>,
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
        if trust.private_roots.contains(server) && is_self_issued(server) {
            check_dates(server, now)?;
        } else {
            match trust
                .chain
                .verify_server_cert(server, intermediates, name, ocsp, now)
            {
                // The name is only looked at once the chain has passed.
                Ok(_)
                | Err(Error::InvalidCertificate(
                    CertificateError::NotValidForName
                    | CertificateError::NotValidForNameContext { .. },
                )) => {}
                // rustls would blame it for being an authority, and hide that it is just not a trusted one.
                Err(_) if is_self_issued(server) => {
                    return Err(CertificateError::UnknownIssuer.into());
                }
                Err(error) => return Err(error),
            }
        }
        if self.checks_name {
            match common_name(server).filter(|_| !trust.private_roots.is_empty()) {
                Some(pattern) if covers(&pattern, name) => {}
                _ => {
                    rustls::client::verify_server_name(&ParsedCertificate::try_from(server)?, name)?
                }
            }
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
        // rustls cannot take the key out of a version 1 certificate, which is what `openssl x509 -req` long made.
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

/// A key that is too short for the provider shows as a bad signature, which would send people to check the authority.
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
    let key = parse(certificate)?.subject_public_key_info.to_der();
    Ok(key.map_err(|_| CertificateError::BadEncoding)?.into())
}

fn parse(certificate: &CertificateDer<'_>) -> Result<TbsCertificate, Error> {
    Ok(Certificate::from_der(certificate)
        .map_err(|_| CertificateError::BadEncoding)?
        .tbs_certificate)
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
    if fields
        .extensions
        .iter()
        .flatten()
        .any(|extension| extension.extn_id == rfc5280::ID_CE_SUBJECT_ALT_NAME)
    {
        return None;
    }
    let name = fields
        .subject
        .0
        .iter()
        .flat_map(|part| part.0.iter())
        .find(|part| part.oid == rfc4519::CN)?;
    String::from_utf8(name.value.value().to_vec()).ok()
}

fn covers(pattern: &str, name: &ServerName<'_>) -> bool {
    let text = name.to_str();
    match (pattern.strip_prefix("*."), name) {
        (Some(domain), ServerName::DnsName(_)) => text
            .split_once('.')
            .is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(domain)),
        _ => pattern.eq_ignore_ascii_case(&text),
    }
}
