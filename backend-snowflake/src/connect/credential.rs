//! How to prove who is logging in: by a password, a token or a key pair.

use regrant_core::{Error, Result};
use snowflake_connector_rs::{AuthConfig, KeyPairConfig};

use super::settings::{Settings, invalid};

/// The values that `authenticator` can have.
pub(crate) const AUTHENTICATORS: &[&str] = &[
    "snowflake",
    "snowflake_jwt",
    "oauth",
    "programmatic_access_token",
];

enum Authenticator {
    Password,
    KeyPair,
    OAuth,
    AccessToken,
}

impl Authenticator {
    /// `name` is in lower case.
    fn parse(name: &str) -> Result<Self> {
        match name {
            "snowflake" => Ok(Self::Password),
            "snowflake_jwt" | "jwt" => Ok(Self::KeyPair),
            "oauth" => Ok(Self::OAuth),
            "programmatic_access_token" => Ok(Self::AccessToken),
            _ => Err(
                invalid(format!("the authenticator `{name}` is not supported"))
                    .help(format!("use one of {}", AUTHENTICATORS.join(", "))),
            ),
        }
    }
}

impl Settings<'_> {
    pub(super) fn credential(&self) -> Result<AuthConfig> {
        match self.authenticator()? {
            Authenticator::Password => match self.get("password") {
                Some(password) => Ok(AuthConfig::password(password.to_owned())),
                None => Err(missing("credential")),
            },
            Authenticator::OAuth => match self.token()? {
                Some(token) => Ok(AuthConfig::oauth(token)),
                None => Err(missing("token")),
            },
            // Snowflake takes an access token in place of a password, and the driver has no other
            // way to send one.
            Authenticator::AccessToken => match self.token()?.as_deref().or(self.get("password")) {
                Some(token) => Ok(AuthConfig::password(token.to_owned())),
                None => Err(missing("token")),
            },
            Authenticator::KeyPair => Ok(AuthConfig::key_pair(self.key_pair()?)),
        }
    }

    /// The authenticator that is stated, or else the one that suits the credential.
    fn authenticator(&self) -> Result<Authenticator> {
        let has_key = self.has("private_key") || self.has("private_key_file");
        let has_token = self.has("token") || self.has("token_file_path");
        if let Some(stated) = self.get("authenticator") {
            return match Authenticator::parse(&stated.to_ascii_lowercase())? {
                // `snowflake` is also the default, so beside a key it does not ask for a password.
                Authenticator::Password if has_key => Ok(Authenticator::KeyPair),
                stated => Ok(stated),
            };
        }
        if has_key {
            Ok(Authenticator::KeyPair)
        } else if has_token && !self.has("password") {
            Ok(Authenticator::OAuth)
        } else {
            Ok(Authenticator::Password)
        }
    }

    fn token(&self) -> Result<Option<String>> {
        self.text_or_file("token", "token_file_path")
    }

    fn key_pair(&self) -> Result<KeyPairConfig> {
        let Some(pem) = self.text_or_file("private_key", "private_key_file")? else {
            return Err(missing("private key"));
        };
        if pem.contains("BEGIN ENCRYPTED PRIVATE KEY") {
            return Ok(KeyPairConfig::from_encrypted_pem(pem, self.passphrase()?));
        }
        if !pem.contains("BEGIN PRIVATE KEY") {
            return Err(invalid("the private key is not in PKCS#8 PEM")
                .help("convert it with `openssl pkcs8 -topk8`"));
        }
        Ok(KeyPairConfig::from_pem(pem))
    }

    fn passphrase(&self) -> Result<&str> {
        let stated = self.get("private_key_passphrase");
        match stated.or(self.environment.get("PRIVATE_KEY_PASSPHRASE")) {
            Some(passphrase) => Ok(passphrase),
            None => Err(
                invalid("the private key is encrypted, and no passphrase is given").help(
                    "set `private_key_passphrase_env` in the policy, or PRIVATE_KEY_PASSPHRASE",
                ),
            ),
        }
    }
}

fn missing(what: &str) -> Error {
    invalid(format!("the Snowflake connection has no {what}")).help(
        "set `password_env`, `token_env` or `private_key_file` in the policy, or the same in \
         the connection",
    )
}
