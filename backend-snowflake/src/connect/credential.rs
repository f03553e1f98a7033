//! How to prove who is logging in: by a key pair, a token, a password or a browser.

use regrant_core::backend::printable;
use regrant_core::{Error, Result};
use secrecy::SecretString;
use snowflake_connector_rs::{AuthConfig, ExternalBrowserConfig, PasswordConfig};

use super::known_settings::INSTEAD_OF_WORKLOAD_IDENTITY;
use super::private_key;
use super::settings::{Settings, invalid};

/// A value of `authenticator`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Authenticator {
    KeyPair,
    OAuth,
    AccessToken,
    Password,
    PasswordAndSecondFactor,
    Browser,
}

impl Authenticator {
    pub fn parse(name: &str) -> Option<Self> {
        match name.to_ascii_lowercase().as_str() {
            "snowflake_jwt" | "jwt" => Some(Self::KeyPair),
            "oauth" => Some(Self::OAuth),
            "programmatic_access_token" => Some(Self::AccessToken),
            "snowflake" => Some(Self::Password),
            "username_password_mfa" | "usernamepasswordmfa" => Some(Self::PasswordAndSecondFactor),
            "externalbrowser" => Some(Self::Browser),
            _ => None,
        }
    }

    /// What to tell someone whose authenticator is not supported.
    pub fn instead_of(name: &str) -> &'static str {
        let name = name.to_ascii_lowercase();
        if name == "workload_identity" {
            INSTEAD_OF_WORKLOAD_IDENTITY
        } else if name.starts_with("oauth_") {
            "get the token beforehand, and give it with the authenticator `oauth`"
        } else if name.starts_with("https://") || name == "okta" {
            "sign on to Okta with the authenticator `externalbrowser`, or use a key pair"
        } else {
            "use one of snowflake_jwt, oauth, programmatic_access_token, snowflake, \
             username_password_mfa, externalbrowser"
        }
    }
}

pub(super) struct Credential {
    pub config: AuthConfig,
    pub repetition: Repetition,
    /// The fingerprint of the key, if it is a key pair.
    pub key: Option<String>,
}

/// What it costs to log in with a credential once more.
pub(super) enum Repetition {
    Harmless,
    /// Each login asks a person to approve it on their phone.
    SendsPush,
    /// Each login asks a person to sign on.
    OpensBrowser,
    /// Snowflake takes this code only once, and locks a user after a few refusals.
    ReplaysPasscode(SecretString),
}

impl Credential {
    pub fn of(settings: &Settings<'_>) -> Result<Self> {
        let authenticator = authenticator(settings)?;
        let takes_passcode = matches!(
            authenticator,
            Authenticator::Password | Authenticator::PasswordAndSecondFactor
        );
        if !takes_passcode
            && (settings.has("passcode") || settings.is_on("passcode_in_password")?)
        {
            return Err(invalid("a passcode goes only with a password")
                .help("remove `passcode` and `passcode_in_password`, or the other credential"));
        }
        match authenticator {
            Authenticator::KeyPair => key_pair(settings),
            Authenticator::OAuth => match token(settings)? {
                Some(token) => Ok(Self::reusable(AuthConfig::oauth(token))),
                None => Err(missing("token")),
            },
            // Snowflake takes an access token in place of a password, and the driver has no other
            // way to send one.
            Authenticator::AccessToken => {
                match token(settings)?.as_deref().or(settings.get("password")) {
                    Some(token) => Ok(Self::reusable(AuthConfig::password(token))),
                    None => Err(missing("token")),
                }
            }
            Authenticator::Password => password(settings, Repetition::Harmless),
            Authenticator::PasswordAndSecondFactor => password(settings, Repetition::SendsPush),
            Authenticator::Browser if settings.environment.is_sealed() => {
                Err(invalid("this policy may not sign on in a browser")
                    .help("log in with a key pair, a token or a password"))
            }
            Authenticator::Browser => Ok(Self {
                config: AuthConfig::external_browser(ExternalBrowserConfig::default()),
                repetition: Repetition::OpensBrowser,
                key: None,
            }),
        }
    }

    fn reusable(config: AuthConfig) -> Self {
        Self {
            config,
            repetition: Repetition::Harmless,
            key: None,
        }
    }
}

/// The authenticator that is stated, or else the one that suits the credential. Of several
/// credentials, that is the one that the Python connector would take.
fn authenticator(settings: &Settings<'_>) -> Result<Authenticator> {
    let has_key = settings.has("private_key") || settings.has("private_key_file");
    let has_token = settings.has("token") || settings.has("token_file_path");
    if let Some(name) = settings.get("authenticator") {
        return match Authenticator::parse(name) {
            // `snowflake` is also the default, so beside a key it does not ask for a password.
            Some(Authenticator::Password) if has_key => Ok(Authenticator::KeyPair),
            Some(stated) => Ok(stated),
            None => {
                let message = format!("the authenticator `{}` is not supported", printable(name));
                Err(invalid(message).help(Authenticator::instead_of(name)))
            }
        };
    }
    if has_key {
        Ok(Authenticator::KeyPair)
    } else if has_token && !settings.has("password") {
        Ok(Authenticator::OAuth)
    } else {
        Ok(Authenticator::Password)
    }
}

fn password(settings: &Settings<'_>, without_passcode: Repetition) -> Result<Credential> {
    let Some(password) = settings.get("password") else {
        return Err(missing("credential"));
    };
    let mut config = PasswordConfig::new(password);
    let mut repetition = without_passcode;
    if settings.is_on("passcode_in_password")? {
        if settings.has("passcode") {
            let message = "the Snowflake connection has both `passcode` and `passcode_in_password`";
            return Err(invalid(message).help("remove one of them"));
        }
        config = config.with_passcode_in_password();
        repetition = Repetition::ReplaysPasscode(password.into());
    } else if let Some(passcode) = settings.get("passcode").map(str::trim) {
        config = config.with_passcode(passcode);
        repetition = Repetition::ReplaysPasscode(passcode.into());
    }
    Ok(Credential {
        config: AuthConfig::password(config),
        repetition,
        key: None,
    })
}

fn token(settings: &Settings<'_>) -> Result<Option<String>> {
    if let Some(path) = settings.path("token_file_path")? {
        let text = settings.environment.read_file(&path)?;
        return Ok(Some(text.trim().to_owned()));
    }
    Ok(settings.get("token").map(|token| token.trim().to_owned()))
}

fn key_pair(settings: &Settings<'_>) -> Result<Credential> {
    let stored = if let Some(path) = settings.path("private_key_file")? {
        private_key::read_file(&path, settings.environment)?
    } else if let Some(text) = settings.get("private_key") {
        text.as_bytes().to_vec()
    } else {
        return Err(missing("private key"));
    };
    let passphrase = settings
        .get("private_key_passphrase")
        .or(settings.environment.get("PRIVATE_KEY_PASSPHRASE"));
    let key_pair = private_key::key_pair(&stored, passphrase)?;
    Ok(Credential {
        key: Some(key_pair.fingerprint),
        ..Credential::reusable(AuthConfig::key_pair(key_pair.config))
    })
}

fn missing(what: &str) -> Error {
    invalid(format!("the Snowflake connection has no {what}")).help(
        "set `private_key_file`, `token_env`, `token_file`, `password_env` or `password_file` in \
         the policy, or the same in the connection",
    )
}
