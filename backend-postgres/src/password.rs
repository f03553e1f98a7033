//! Password verifiers, which are what the server stores in place of passwords.
//!
//! They are made and compared here, so that a password never reaches the server or its log.

use std::borrow::Cow;
use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use regrant_core::backend::SecretSource;
use regrant_core::{Error, ErrorKind};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// What the server uses where `scram_iterations` is not set, or does not exist.
const DEFAULT_ITERATIONS: u32 = 4096;
/// A verifier with more iterations is not compared. Any role may store its own verifier, and could
/// otherwise choose how long a plan takes.
const MAX_ITERATIONS: u32 = 10_000_000;
const SALT_LENGTH: usize = 16;

const SCRAM_PREFIX: &str = "SCRAM-SHA-256$";

/// How the server hashes a password that it is given in plain text.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Hashing {
    makes_md5: bool,
    iterations: u32,
}

impl Default for Hashing {
    fn default() -> Self {
        Self {
            makes_md5: false,
            iterations: DEFAULT_ITERATIONS,
        }
    }
}

impl Hashing {
    /// From the settings `password_encryption` and, from version 16, `scram_iterations`.
    pub fn new(makes_md5: bool, iterations: Option<i32>) -> Self {
        let iterations = match iterations {
            Some(count) => count.unsigned_abs(),
            None => DEFAULT_ITERATIONS,
        };
        Self {
            makes_md5,
            iterations,
        }
    }

    /// Refuses a `value` from `source` that would lock its role out.
    pub fn check(self, source: &SecretSource, value: &str) -> Result<(), Error> {
        match self.objection(value) {
            Some(objection) => Err(Error::new(
                ErrorKind::Input,
                format!("{source} {objection}"),
            )),
            None => Ok(()),
        }
    }

    /// Why a value cannot be set, in words that follow the name of its place.
    fn objection(self, value: &str) -> Option<&'static str> {
        if value.ends_with(['\n', '\r']) {
            Some(
                "ends in a line break, which would become part of the password; remove it, as \
                 `printf %s` does",
            )
        } else if value.starts_with(SCRAM_PREFIX) && Verifier::parse(value).is_none() {
            Some(
                "looks like a SCRAM verifier but is damaged; copy it again, with its `$` signs \
                 quoted",
            )
        } else if is_md5(value) && !self.makes_md5 {
            Some(
                "holds an MD5 hash, and this server uses SCRAM; give the password itself, or its \
                 SCRAM verifier",
            )
        } else {
            None
        }
    }

    /// What to store for `value`. A hash is passed through, since hashing it again would make the
    /// hash itself the password.
    pub fn verifier(self, value: &str) -> Result<String, getrandom::Error> {
        if is_hash(value) {
            return Ok(value.to_owned());
        }
        let mut salt = vec![0; SALT_LENGTH];
        getrandom::fill(&mut salt)?;
        Ok(Verifier::derive(value, salt, self.iterations).to_string())
    }

    /// Whether `stored`, the `rolpassword` of `role`, is what `value` asks for.
    ///
    /// A malformed one matches nothing. Nor does an MD5 hash where the server makes SCRAM, since a
    /// SCRAM login cannot use it.
    pub fn matches(self, stored: &str, role: &str, value: &str) -> bool {
        if is_hash(value) {
            return stored == value;
        }
        let Some(held) = Verifier::parse(stored) else {
            return self.makes_md5
                && stored == postgres_protocol::password::md5(value.as_bytes(), role);
        };
        held.iterations <= MAX_ITERATIONS.max(self.iterations)
            && Verifier::derive(value, held.salt.clone(), held.iterations) == held
    }
}

/// Says whose password an error is about, since that of a file may not give its path.
pub(crate) fn error_of_role(error: Error, source: &SecretSource, role: &str) -> Error {
    if source.is_file() {
        error.help(format!("it is the password of {role}"))
    } else {
        error
    }
}

fn is_hash(value: &str) -> bool {
    is_md5(value) || Verifier::parse(value).is_some()
}

fn is_md5(value: &str) -> bool {
    let Some(digest) = value.strip_prefix("md5") else {
        return false;
    };
    digest.len() == 32
        && digest
            .bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// What the server stores of a SCRAM-SHA-256 password, as RFC 5802 defines it. Its text is
/// `SCRAM-SHA-256$<iterations>:<salt>$<stored key>:<server key>`, with the bytes in Base64.
#[derive(PartialEq)]
struct Verifier {
    iterations: u32,
    salt: Vec<u8>,
    stored_key: [u8; 32],
    server_key: [u8; 32],
}

impl Verifier {
    fn parse(text: &str) -> Option<Self> {
        let (derivation, keys) = text.strip_prefix(SCRAM_PREFIX)?.split_once('$')?;
        let (iterations, salt) = derivation.split_once(':')?;
        let (stored_key, server_key) = keys.split_once(':')?;
        let iterations = iterations.parse().ok()?;
        let salt = BASE64_STANDARD.decode(salt).ok()?;
        if iterations == 0 || salt.is_empty() {
            return None;
        }
        Some(Self {
            iterations,
            salt,
            stored_key: decode_key(stored_key)?,
            server_key: decode_key(server_key)?,
        })
    }

    fn derive(password: &str, salt: Vec<u8>, iterations: u32) -> Self {
        // The server too takes a password as it is when SASLprep rejects it.
        let prepared = stringprep::saslprep(password).unwrap_or(Cow::Borrowed(password));
        // HMAC pads a short key with zeros to this length.
        let mut salted = [0; 64];
        pbkdf2::pbkdf2_hmac::<Sha256>(prepared.as_bytes(), &salt, iterations, &mut salted[..32]);
        let client_key = hmac(salted, "Client Key");
        Self {
            iterations,
            salt,
            stored_key: Sha256::digest(client_key).into(),
            server_key: hmac(salted, "Server Key"),
        }
    }
}

fn decode_key(text: &str) -> Option<[u8; 32]> {
    let bytes = BASE64_STANDARD.decode(text).ok()?;
    bytes.try_into().ok()
}

fn hmac(key: [u8; 64], message: &str) -> [u8; 32] {
    let mac = Hmac::<Sha256>::new(&key.into()).chain_update(message);
    mac.finalize().into_bytes().into()
}

impl fmt::Display for Verifier {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let iterations = self.iterations;
        let salt = BASE64_STANDARD.encode(&self.salt);
        let stored_key = BASE64_STANDARD.encode(self.stored_key);
        let server_key = BASE64_STANDARD.encode(self.server_key);
        write!(
            formatter,
            "{SCRAM_PREFIX}{iterations}:{salt}${stored_key}:{server_key}"
        )
    }
}

#[cfg(test)]
mod tests {
    use regrant_core::Environment;
    use regrant_testcontainers::postgres::Server;

    use super::*;
    use crate::connect::Settings;

    fn verifier(password: &str) -> String {
        Hashing::default().verifier(password).unwrap()
    }

    /// On a server that makes MD5 hashes, where both sorts count.
    fn matches(stored: &str, role: &str, password: &str) -> bool {
        Hashing::new(true, None).matches(stored, role, password)
    }

    #[test]
    fn a_hash_is_passed_through_and_an_unusable_value_is_named() {
        let (scram, md5) = (Hashing::default(), Hashing::new(true, None));
        let (made, old) = (
            verifier("hunter2"),
            postgres_protocol::password::md5(b"hunter2", "ann"),
        );
        assert_eq!(
            [scram.verifier(&made).unwrap(), md5.verifier(&old).unwrap()],
            [&*made, &*old]
        );
        assert!(
            scram.matches(&made, "ann", &made)
                && !scram.matches(&verifier("hunter2"), "ann", &made)
        );
        assert!(!scram.matches(&old, "ann", "hunter2"));
        for value in ["hunter2\n", "hunter2\r", &made[..60], &old] {
            assert!(scram.objection(value).is_some(), "{value}");
        }
        assert_eq!(
            [
                scram.objection(&made),
                scram.objection("md5 is weak"),
                md5.objection(&old)
            ],
            [None; 3]
        );
    }

    /// Plain, full of punctuation, mapped by SASLprep, normalized by it, and rejected by it.
    const PASSWORDS: [&str; 5] = [
        "hunter2",
        r#"a'b"c\d:e@f/g%h?"#,
        "no\u{a0}break",
        "\u{2168}e\u{301}",
        "bell\u{7}\u{a0}é",
    ];

    #[test]
    fn what_the_server_hashed_matches_its_password_and_no_other() {
        let server = Server::start().unwrap();
        server.psql("postgres", "CREATE ROLE ann").unwrap();
        for (method, prefix) in [("scram-sha-256", "SCRAM"), ("md5", "md5")] {
            for password in PASSWORDS {
                let script = format!(
                    "SET password_encryption = '{method}'; ALTER ROLE ann PASSWORD $p${password}$p$;
                     SELECT rolpassword FROM pg_authid WHERE rolname = 'ann'"
                );
                let stored = server.psql("postgres", &script).unwrap();
                assert!(stored.starts_with(prefix), "{stored}");
                assert!(matches(&stored, "ann", password), "{method} {password:?}");
                assert!(!matches(&stored, "ann", "another"), "{method} {password:?}");
                assert_eq!(matches(&stored, "bob", password), method != "md5");
            }
        }
    }

    #[tokio::test]
    async fn a_verifier_lets_its_password_log_in() {
        let server = Server::start().unwrap();
        server.psql("postgres", "CREATE ROLE ann LOGIN").unwrap();
        for password in PASSWORDS {
            let made = verifier(password);
            assert!(matches(&made, "ann", password));
            server
                .psql("postgres", &format!("ALTER ROLE ann PASSWORD '{made}'"))
                .unwrap();
            let url = server.url("ann", password, "postgres");
            Settings::resolve(Some(&url), &Environment::default())
                .unwrap()
                .connect(None)
                .await
                .unwrap();
        }
    }

    #[test]
    fn a_damaged_verifier_matches_nothing() {
        let (made, other) = (verifier("hunter2"), verifier("other"));
        let mixed = format!(
            "{}:{}",
            made.rsplit_once(':').unwrap().0,
            other.rsplit_once(':').unwrap().1
        );
        let counts = ["$0:", "$4095:", "$2147483647:"].map(|count| made.replace("$4096:", count));
        for stored in [
            "",
            "hunter2",
            "********",
            "SCRAM-SHA-256$",
            "SCRAM-SHA-256$1:!$!:!",
            &mixed,
        ] {
            assert!(!matches(stored, "ann", "hunter2"), "{stored}");
        }
        assert!(
            !counts
                .iter()
                .any(|stored| matches(stored, "ann", "hunter2"))
        );
    }
}
