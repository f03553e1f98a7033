//! RSA public keys, and the JWTs that their private halves sign.

use std::time::{SystemTime, UNIX_EPOCH};

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::rsa::PublicEncryptingKey;
use aws_lc_rs::signature::{RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde::Deserialize;

const MIN_KEY_BITS: usize = 2048;

/// A key that Snowflake would take.
pub struct PublicKey {
    /// An X.509 `SubjectPublicKeyInfo`.
    der: Vec<u8>,
}

impl PublicKey {
    /// Reads the base64 of a public PEM, however its lines are wrapped.
    pub fn parse(text: &str) -> Option<Self> {
        let unwrapped: String = text.split_whitespace().collect();
        let der = STANDARD.decode(unwrapped).ok()?;
        if PublicEncryptingKey::from_der(&der).ok()?.key_size_bits() < MIN_KEY_BITS {
            return None;
        }
        Some(Self { der })
    }

    /// As `DESCRIBE USER` prints it, and as a JWT's issuer ends.
    pub fn fingerprint(&self) -> String {
        format!("SHA256:{}", STANDARD.encode(digest(&SHA256, &self.der)))
    }
}

#[derive(Deserialize)]
struct Claims {
    sub: String,
    iss: String,
    exp: u64,
}

/// The token of a key-pair login.
pub struct Jwt<'a> {
    /// The header and the claims as they were sent, which is what the signature covers.
    signed_text: &'a str,
    claims: Claims,
    signature: Vec<u8>,
}

impl<'a> Jwt<'a> {
    pub fn parse(token: &'a str) -> Option<Self> {
        let (signed_text, signature) = token.rsplit_once('.')?;
        let (_header, claims) = signed_text.split_once('.')?;
        Some(Self {
            signed_text,
            claims: serde_json::from_slice(&URL_SAFE_NO_PAD.decode(claims).ok()?).ok()?,
            signature: URL_SAFE_NO_PAD.decode(signature).ok()?,
        })
    }

    /// Whether the token is still good, is for `subject` (`ACCOUNT.USER`), and both names `key` and
    /// is signed with it.
    pub fn is_valid(&self, subject: &str, key: &PublicKey) -> bool {
        let now = SystemTime::now().duration_since(UNIX_EPOCH);
        self.claims.exp > now.unwrap_or_default().as_secs()
            && self.claims.sub == subject
            && self.claims.iss == format!("{subject}.{}", key.fingerprint())
            && UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, &key.der)
                .verify(self.signed_text.as_bytes(), &self.signature)
                .is_ok()
    }
}
