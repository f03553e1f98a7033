//! Password verifiers. They are made and compared here, so that a password never reaches the server or its log.

use std::borrow::Cow;
use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};

/// Any role may store its own verifier, and with it choose how long a comparison takes.
const MOST_ITERATIONS: u32 = 10_000_000;

const SCRAM: &str = "SCRAM-SHA-256$";

/// How the server hashes a password that it is given in plain text.
#[derive(Clone, Copy)]
pub(crate) struct Hashing {
    makes_md5: bool,
    iterations: u32,
}

impl Default for Hashing {
    fn default() -> Self {
        Self {
            makes_md5: false,
            iterations: 4096,
        }
    }
}

impl Hashing {
    /// `iterations` is a setting from version 16.
    pub fn new(makes_md5: bool, iterations: Option<i32>) -> Self {
        Self {
            makes_md5,
            iterations: iterations.map_or(Self::default().iterations, i32::unsigned_abs),
        }
    }

    /// Why a variable's value cannot be set, in words that follow its name.
    pub fn objection(self, value: &str) -> Option<&'static str> {
        if value.ends_with(['\n', '\r']) {
            Some(
                "ends in a line break, which would become part of the password; remove it, as `printf %s` does",
            )
        } else if value.starts_with(SCRAM) && Verifier::parse(value).is_none() {
            Some(
                "looks like a SCRAM verifier but is damaged; copy it again, with its `$` signs quoted",
            )
        } else if is_md5(value) && !self.makes_md5 {
            Some(
                "holds an MD5 hash, and this server uses SCRAM; give the password itself, or its SCRAM verifier",
            )
        } else {
            None
        }
    }

    /// What to store for `value`. A hash is passed through: hashing it again would make the hash itself the password.
    pub fn verifier(self, value: &str) -> Result<String, getrandom::Error> {
        if is_hash(value) {
            return Ok(value.to_owned());
        }
        let mut salt = vec![0; 16];
        getrandom::fill(&mut salt)?;
        Ok(Verifier::derive(value, salt, self.iterations).to_string())
    }

    /// Whether `stored`, the `rolpassword` of `role`, is what `value` asks for. A malformed one matches nothing, and
    /// nor does an MD5 hash where the server makes SCRAM, since a SCRAM login cannot use it.
    pub fn matches(self, stored: &str, role: &str, value: &str) -> bool {
        if is_hash(value) {
            return stored == value;
        }
        match Verifier::parse(stored) {
            Some(held) => {
                held.iterations <= MOST_ITERATIONS.max(self.iterations)
                    && Verifier::derive(value, held.salt.clone(), held.iterations) == held
            }
            None => {
                self.makes_md5 && stored == postgres_protocol::password::md5(value.as_bytes(), role)
            }
        }
    }
}

fn is_hash(value: &str) -> bool {
    is_md5(value) || Verifier::parse(value).is_some()
}

fn is_md5(value: &str) -> bool {
    let is_digit = |byte: u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    value
        .strip_prefix("md5")
        .is_some_and(|digest| digest.len() == 32 && digest.bytes().all(is_digit))
}

/// What the server stores of a SCRAM-SHA-256 password.
#[derive(PartialEq)]
struct Verifier {
    iterations: u32,
    salt: Vec<u8>,
    stored_key: [u8; 32],
    server_key: [u8; 32],
}

impl Verifier {
    fn parse(text: &str) -> Option<Self> {
        let (derivation, keys) = text.strip_prefix(SCRAM)?.split_once('$')?;
        let (iterations, salt) = derivation.split_once(':')?;
        let (stored_key, server_key) = keys.split_once(':')?;
        let decode = |text| BASE64_STANDARD.decode(text).ok();
        Some(Self {
            iterations: iterations.parse().ok().filter(|&count| count > 0)?,
            salt: decode(salt).filter(|salt| !salt.is_empty())?,
            stored_key: decode(stored_key)?.try_into().ok()?,
            server_key: decode(server_key)?.try_into().ok()?,
        })
    }

    fn derive(password: &str, salt: Vec<u8>, iterations: u32) -> Self {
        // The server too takes a password as it is when SASLprep rejects it.
        let prepared = stringprep::saslprep(password).unwrap_or(Cow::Borrowed(password));
        // HMAC pads a short key with zeros to this length.
        let mut salted = [0; 64];
        pbkdf2::pbkdf2_hmac::<Sha256>(prepared.as_bytes(), &salt, iterations, &mut salted[..32]);
        let key = |label: &str| {
            Hmac::<Sha256>::new(&salted.into())
                .chain_update(label)
                .finalize()
                .into_bytes()
        };
        let (stored_key, server_key) = (
            Sha256::digest(key("Client Key")).into(),
            key("Server Key").into(),
        );
        Self {
            iterations,
            salt,
            stored_key,
            server_key,
        }
    }
}

impl fmt::Display for Verifier {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [salt, stored_key, server_key] = [&self.salt[..], &self.stored_key, &self.server_key]
            .map(|bytes| BASE64_STANDARD.encode(bytes));
        write!(
            formatter,
            "{SCRAM}{}:{salt}${stored_key}:{server_key}",
            self.iterations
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
