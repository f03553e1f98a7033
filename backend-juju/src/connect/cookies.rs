//! The Juju client's cookies, in which `juju login` leaves a user's proof of login.
//!
//! A cookie's value is a list of macaroons, as JSON in base64. The controller takes such lists in
//! place of a password. They are passed on as they are, so nothing here understands a macaroon.

use std::path::Path;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use jiff::Timestamp;
use regrant_core::{Environment, Error, ErrorKind, Result};
use serde::Deserialize;
use serde_json::Value;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Cookie {
    name: String,
    value: String,
    domain: String,
    /// Go writes "never" as the last second of the year 9999, which is past what a timestamp holds.
    expires: String,
}

/// Lists of macaroons. They are as good as a password, so this has no `Debug`.
#[derive(Default)]
pub(super) struct Macaroons(Vec<Value>);

impl Macaroons {
    /// Those in the jar at `path` that have not expired, and were set by `domain`. A jar also has
    /// the identity provider's cookies, which are not the controller's to see.
    pub fn read(path: &Path, domain: &str, environment: &Environment) -> Result<Self> {
        let text = environment.read_file(path)?;
        // The client leaves an empty file, or `null`, until it has a cookie.
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let Ok(cookies) = serde_json::from_str::<Option<Vec<Cookie>>>(&text) else {
            // The parser's error could quote a cookie.
            let message = format!("{} is not as the Juju client writes it", path.display());
            return Err(
                Error::new(ErrorKind::Input, message).help("delete the file, and run `juju login`")
            );
        };

        let mut lists = Vec::new();
        for cookie in cookies.unwrap_or_default() {
            if cookie.name.starts_with("macaroon-")
                && cookie.domain.eq_ignore_ascii_case(domain)
                && !cookie.has_expired()
            {
                lists.extend(cookie.macaroons());
            }
        }
        Ok(Self(lists))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn expose(&self) -> &[Value] {
        &self.0
    }
}

impl Cookie {
    /// This goes by the clock, as the controller does, and not by the time that a plan is for.
    fn has_expired(&self) -> bool {
        let expires = self.expires.parse();
        expires.is_ok_and(|expires: Timestamp| expires <= Timestamp::now())
    }

    /// As the client does, this passes over a value that cannot be decoded.
    fn macaroons(&self) -> Option<Value> {
        let json = BASE64.decode(&self.value).ok()?;
        serde_json::from_slice(&json).ok().filter(Value::is_array)
    }
}
