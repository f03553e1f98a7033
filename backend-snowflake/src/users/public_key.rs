//! A user's RSA public key, and the fingerprint by which Snowflake shows it.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rsa::pkcs8::SubjectPublicKeyInfoRef;
use rsa::sha2::{Digest, Sha256};

const FEWEST_BITS: usize = 2048;

/// The keys that a policy states, by their fingerprints.
pub(crate) type PublicKeys = BTreeMap<String, PublicKey>;

/// A key that Snowflake would take.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PublicKey {
    der: Vec<u8>,
}

impl PublicKey {
    /// Reads PEM, or the base64 between its two marker lines. An `Err` says what the text is
    /// instead, and quotes none of it, since it may be a private key.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        if text.contains("PRIVATE KEY") {
            return Err("is a private key, which must stay with its user");
        }
        // The markers are between dashes, so every other piece is outside them.
        let pieces = text.split("-----").step_by(2);
        let mut bodies = pieces.filter(|piece| !piece.trim().is_empty());
        let body: String = bodies
            .next()
            .unwrap_or_default()
            .split_whitespace()
            .collect();
        if bodies.next().is_some() {
            return Err("holds more than one key, or other text beside the key");
        }

        let not_a_key = "is not an RSA public key in PEM";
        let der = STANDARD.decode(body).map_err(|_| not_a_key)?;
        let info = SubjectPublicKeyInfoRef::try_from(der.as_slice()).map_err(|_| not_a_key)?;
        if info.algorithm.oid != rsa::pkcs1::ALGORITHM_OID {
            return Err(not_a_key);
        }
        let key = rsa::pkcs1::RsaPublicKey::try_from(info.subject_public_key.raw_bytes());
        if key.map_err(|_| not_a_key)?.modulus.as_bytes().len() * 8 < FEWEST_BITS {
            return Err("is a key of fewer than 2048 bits, which Snowflake refuses");
        }
        Ok(Self { der })
    }

    pub fn fingerprint(&self) -> String {
        fingerprint_of(&self.der)
    }

    /// As a statement takes it.
    pub fn base64(&self) -> String {
        STANDARD.encode(&self.der)
    }
}

/// The fingerprint of a public key in DER, as DESCRIBE USER shows it.
pub(crate) fn fingerprint_of(der: &[u8]) -> String {
    format!("SHA256:{}", STANDARD.encode(Sha256::digest(der)))
}
