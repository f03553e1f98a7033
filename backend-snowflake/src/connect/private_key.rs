//! Reads a private key in any of its usual forms, and gives it in the one that the driver takes.
//!
//! A parser's own error can quote a part of the key, so none is passed on.

use std::io::Read;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pkcs8::{
    EncodePrivateKey, EncodePublicKey, EncryptedPrivateKeyInfo, LineEnding, PrivateKeyInfo, pkcs5,
};
use regrant_core::{Environment, Error, Result};
use rsa::RsaPrivateKey;
use rsa::pkcs1::{self, DecodeRsaPrivateKey};
use snowflake_connector_rs::KeyPairConfig;

use super::settings::invalid;
use crate::users;

/// Far more than any key, even with a chain of certificates beside it.
const LARGEST_FILE: u64 = 1 << 20;
/// The tag of an ASN.1 sequence. A byte of 128 or more follows, as it cannot in ASCII.
const DER_START: u8 = 0x30;

pub(super) fn read_file(path: &Path, environment: &Environment) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let opened = environment.open_file(path);
    match opened.and_then(|file| file.take(LARGEST_FILE).read_to_end(&mut bytes)) {
        Ok(_) => Ok(bytes),
        Err(cause) => {
            Err(invalid(format!("cannot read {}: {cause}", path.display())).caused_by(cause))
        }
    }
}

pub(super) struct KeyPair {
    pub config: KeyPairConfig,
    /// That of its public key.
    pub fingerprint: String,
}

/// `stored` is DER, PEM, or the base64 of DER.
pub(super) fn key_pair(stored: &[u8], passphrase: Option<&str>) -> Result<KeyPair> {
    let key = match stored {
        [DER_START, 128..=255, ..] => from_der(stored, passphrase)?,
        _ => from_text(&text_of(stored), passphrase)?,
    };
    let pem = key.to_pkcs8_pem(LineEnding::LF).map_err(|_| damaged())?;
    let public = key.to_public_key().to_public_key_der();
    Ok(KeyPair {
        config: KeyPairConfig::from_pem(pem.as_str()),
        fingerprint: users::fingerprint_of(public.map_err(|_| damaged())?.as_bytes()),
    })
}

/// The text without what editors, shells and secret stores do to it: a byte order mark, UTF-16,
/// indentation, blank lines, and `\n` in place of a line's end.
fn text_of(stored: &[u8]) -> String {
    let (text, _, _) = encoding_rs::UTF_8.decode(stored);
    let text = text.replace("\\r", "").replace("\\n", "\n");
    let mut lines = Vec::new();
    for line in text.lines().map(str::trim) {
        if !line.is_empty() {
            lines.push(line);
        }
    }
    lines.join("\n")
}

fn from_text(text: &str, passphrase: Option<&str>) -> Result<RsaPrivateKey> {
    if text.is_empty() {
        return Err(invalid("the private key is empty"));
    }
    if !text.contains("-----BEGIN ") {
        let base64: String = text.split_whitespace().collect();
        return match STANDARD.decode(base64) {
            Ok(der) => from_der(&der, passphrase),
            Err(_) => Err(invalid("the private key is not in PEM, DER or base64")
                .help("a key in PEM has a line such as `-----BEGIN PRIVATE KEY-----`")),
        };
    }
    // OpenSSL's encryption from before PKCS#8 announces itself with this header.
    if text.contains("Proc-Type:") {
        return Err(unsupported_encryption());
    }
    let blocks = pem::parse_many(text).map_err(|_| damaged())?;
    for block in &blocks {
        let der = block.contents();
        match block.tag() {
            "PRIVATE KEY" | "RSA PRIVATE KEY" => return from_der(der, passphrase),
            "ENCRYPTED PRIVATE KEY" => return decrypt(der, passphrase),
            "EC PRIVATE KEY" | "DSA PRIVATE KEY" => return Err(not_rsa()),
            "OPENSSH PRIVATE KEY" => {
                return Err(invalid("the private key is in OpenSSH's format")
                    .help("convert a copy of it with `ssh-keygen -p -m PKCS8 -f COPY`"));
            }
            _ => {}
        }
    }
    if blocks.is_empty() {
        return Err(damaged());
    }
    Err(
        invalid("a public key or a certificate is given in place of the private key")
            .help("give the file whose first line ends in `PRIVATE KEY-----`"),
    )
}

fn from_der(der: &[u8], passphrase: Option<&str>) -> Result<RsaPrivateKey> {
    if let Ok(info) = PrivateKeyInfo::try_from(der) {
        return from_pkcs8(info);
    }
    if EncryptedPrivateKeyInfo::try_from(der).is_ok() {
        return decrypt(der, passphrase);
    }
    RsaPrivateKey::from_pkcs1_der(der).map_err(|_| damaged())
}

fn from_pkcs8(info: PrivateKeyInfo<'_>) -> Result<RsaPrivateKey> {
    if info.algorithm.oid != pkcs1::ALGORITHM_OID {
        return Err(not_rsa());
    }
    RsaPrivateKey::try_from(info).map_err(|_| damaged())
}

fn decrypt(der: &[u8], passphrase: Option<&str>) -> Result<RsaPrivateKey> {
    if pkcs8::der::Document::try_from(der).is_err() {
        return Err(damaged());
    }
    let Ok(encrypted) = EncryptedPrivateKeyInfo::try_from(der) else {
        return Err(unsupported_encryption());
    };
    if let pkcs5::EncryptionScheme::Pbes1(_) = encrypted.encryption_algorithm {
        return Err(unsupported_encryption());
    }
    let Some(passphrase) = passphrase else {
        return Err(
            invalid("the private key is encrypted, and no passphrase is given").help(
                "set `private_key_passphrase_env` or `private_key_passphrase_file` in the \
                     policy, or PRIVATE_KEY_PASSPHRASE",
            ),
        );
    };
    if let Ok(plain) = encrypted.decrypt(passphrase)
        && let Ok(info) = PrivateKeyInfo::try_from(plain.as_bytes())
    {
        return from_pkcs8(info);
    }
    Err(invalid(
        "the private key cannot be read with this passphrase",
    ))
}

fn damaged() -> Error {
    invalid("the private key is damaged or incomplete, or is no private key")
        .help("`openssl pkey -check -noout -in FILE` checks a key")
}

fn not_rsa() -> Error {
    invalid("the private key is not an RSA key").help("make one with `openssl genrsa 2048`")
}

fn unsupported_encryption() -> Error {
    invalid("the private key is encrypted in a way that regrant cannot read")
        .help("encrypt it again with `openssl pkcs8 -topk8 -v2 aes-256-cbc -in OLD -out NEW`")
}
