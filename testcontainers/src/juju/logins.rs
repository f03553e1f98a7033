//! The macaroons and session tokens that the controller has issued.
//!
//! They have the structure of real ones, but the controller recognises them by remembering them,
//! and checks no cryptography.

use std::collections::BTreeMap;

use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::api::Endpoint;
use super::names::hex;

/// The credentials that are still good, each with whom it was issued to.
#[derive(Clone, Default)]
pub(super) struct Logins {
    macaroons: BTreeMap<Vec<String>, String>,
    tokens: BTreeMap<String, String>,
    secrets_made: u64,
}

/// A macaroon with its discharge, as a client keeps them.
pub(super) struct Cookie {
    pub name: String,
    pub value: String,
}

impl Logins {
    /// A macaroon in version 2 of the JSON format, with one third-party caveat and its discharge.
    pub fn issue_cookie(&mut self, endpoint: &Endpoint, user: &str, expiry: Timestamp) -> Cookie {
        let caveat_id = encode(self.secret(endpoint));
        let signature = self.secret(endpoint);
        let macaroons = json!([
            {
                "c": [
                    {
                        "i64": caveat_id,
                        "v64": encode(self.secret(endpoint)),
                        "l": format!("https://{}/auth", endpoint.address),
                    },
                    {"i": format!("time-before {expiry}")},
                ],
                "l": "juju",
                "i64": encode(self.secret(endpoint)),
                "s64": encode(&signature),
            },
            {
                "c": [{"i": format!("declared username {user}")}],
                "i64": caveat_id,
                "s64": encode(self.secret(endpoint)),
            },
        ]);
        self.macaroons.insert(signatures(&macaroons), user.into());
        Cookie {
            name: format!("macaroon-{}", hex(&signature)),
            value: BASE64_STANDARD.encode(macaroons.to_string()),
        }
    }

    /// A JAAS session token: a JWT, in base64 once more. Its subject is the address before JAAS
    /// rewrites it.
    pub fn issue_token(&mut self, endpoint: &Endpoint, address: &str, expiry: Timestamp) -> String {
        let header = encode(json!({"alg": "HS256", "typ": "JWT"}).to_string());
        let claims = encode(json!({"exp": expiry.as_second(), "sub": address}).to_string());
        let signature = encode(self.secret(endpoint));
        let token = BASE64_STANDARD.encode(format!("{header}.{claims}.{signature}"));
        self.tokens.insert(token.clone(), address.into());
        token
    }

    /// Whose macaroon this is, if it comes with its discharge.
    pub fn user_of_macaroons(&self, macaroons: &Value) -> Option<&str> {
        self.macaroons
            .get(&signatures(macaroons))
            .map(String::as_str)
    }

    pub fn address_of_token(&self, token: &str) -> Option<&str> {
        self.tokens.get(token).map(String::as_str)
    }

    /// An expired credential gets the same answer as an unknown one, so it is just forgotten.
    pub fn expire(&mut self) {
        self.macaroons.clear();
        self.tokens.clear();
    }

    /// 32 bytes that no other simulator makes, since each has a new certificate authority.
    fn secret(&mut self, endpoint: &Endpoint) -> Vec<u8> {
        self.secrets_made += 1;
        let material = format!("{}{}", endpoint.ca_pem, self.secrets_made);
        digest(&SHA256, material.as_bytes()).as_ref().to_vec()
    }
}

fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

/// What identifies a list of macaroons, even after a client's library has parsed and rewritten it.
fn signatures(macaroons: &Value) -> Vec<String> {
    let mut signatures = Vec::new();
    for macaroon in macaroons.as_array().into_iter().flatten() {
        let signature = macaroon["s64"].as_str().unwrap_or_default();
        signatures.push(signature.trim_end_matches('=').to_owned());
    }
    signatures
}
