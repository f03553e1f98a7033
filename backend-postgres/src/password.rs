//! Password verifiers. They are made and compared here, so that a password never reaches the server or its log.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};

/// Any role may store its own verifier, and with it choose how long a comparison takes.
const MOST_ITERATIONS: u32 = 10_000_000;

/// A SCRAM-SHA-256 verifier with a new salt.
pub(crate) fn verifier(password: &str) -> String {
    postgres_protocol::password::scram_sha_256(password.as_bytes())
}

/// Whether `stored`, the `rolpassword` of `role`, was made from `password`. A malformed one matches nothing.
pub(crate) fn matches(stored: &str, role: &str, password: &str) -> bool {
    match stored.strip_prefix("SCRAM-SHA-256$") {
        Some(scram) => scram_matches(scram, password).unwrap_or(false),
        None => stored == postgres_protocol::password::md5(password.as_bytes(), role),
    }
}

fn scram_matches(scram: &str, password: &str) -> Option<bool> {
    let (derivation, keys) = scram.split_once('$')?;
    let (iterations, salt) = derivation.split_once(':')?;
    let (stored_key, server_key) = keys.split_once(':')?;
    let iterations = iterations.parse().ok().filter(|count| (1..=MOST_ITERATIONS).contains(count))?;
    let decode = |text| BASE64_STANDARD.decode(text).ok();

    // The server too takes a password as it is when SASLprep rejects it.
    let prepared = stringprep::saslprep(password).unwrap_or(Cow::Borrowed(password));
    let salted = pbkdf2::pbkdf2_hmac_array::<Sha256, 32>(prepared.as_bytes(), &decode(salt)?, iterations);
    let key =
        |label: &str| Some(Hmac::<Sha256>::new_from_slice(&salted).ok()?.chain_update(label).finalize().into_bytes());
    Some(Sha256::digest(key("Client Key")?)[..] == decode(stored_key)? && key("Server Key")?[..] == decode(server_key)?)
}

#[cfg(test)]
mod tests {
    use regrant_core::Environment;
    use regrant_testcontainers::postgres::Server;

    use super::*;
    use crate::connect::Settings;

    /// Plain, full of punctuation, mapped by SASLprep, normalized by it, and rejected by it.
    const PASSWORDS: [&str; 5] =
        ["hunter2", r#"a'b"c\d:e@f/g%h?"#, "no\u{a0}break", "\u{2168}e\u{301}", "bell\u{7}\u{a0}é"];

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
            server.psql("postgres", &format!("ALTER ROLE ann PASSWORD '{made}'")).unwrap();
            let url = server.url("ann", password, "postgres");
            Settings::resolve(Some(&url), &Environment::default()).unwrap().connect(None).await.unwrap();
        }
    }

    #[test]
    fn a_damaged_verifier_matches_nothing() {
        let (made, other) = (verifier("hunter2"), verifier("other"));
        let mixed = format!("{}:{}", made.rsplit_once(':').unwrap().0, other.rsplit_once(':').unwrap().1);
        let counts = ["$0:", "$4095:", "$2147483647:"].map(|count| made.replace("$4096:", count));
        for stored in ["", "hunter2", "********", "SCRAM-SHA-256$", "SCRAM-SHA-256$1:!$!:!", &mixed] {
            assert!(!matches(stored, "ann", "hunter2"), "{stored}");
        }
        assert!(!counts.iter().any(|stored| matches(stored, "ann", "hunter2")));
    }
}
