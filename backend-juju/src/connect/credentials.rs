//! What to log in with, and where that comes from.
//!
//! A secret that the target or a variable states wins over what the Juju client has saved.

use regrant_core::{Error, ErrorKind, Result};
use secrecy::{ExposeSecret, SecretString};

use super::cookies::Macaroons;
use super::files::{ClientFiles, StoredAccount, StoredController};
use super::sources::{Sources, input_error};
use crate::names::{self, shell};

/// Who logs in, and their proof.
pub(super) struct Credentials {
    /// A user, or the id of a JAAS service account.
    pub name: String,
    pub secret: Secret,
}

/// The proof that a login takes.
pub(super) enum Secret {
    /// A local user's, on a Juju controller.
    Password(SecretString),
    /// A service account's, on JAAS.
    ServiceAccount(SecretString),
    /// What `juju login` saved for a Juju controller.
    Cookies(Macaroons),
    /// What `juju login` saved for JAAS.
    SessionToken(SecretString),
}

/// A controller in the client's files, with the account that is used on it.
pub(super) struct SavedLogin {
    pub files: ClientFiles,
    pub controller: StoredController,
    pub account: StoredAccount,
}

impl Credentials {
    pub fn find(sources: &Sources<'_>, saved: Option<&SavedLogin>) -> Result<Self> {
        let keys = sources.keys;
        let asks_for_user = keys.user.is_some() || keys.password.is_some();
        let client_id = keys.client_id.as_deref();
        match client_id.or(sources.default_variable("JUJU_CLIENT_ID")) {
            Some(id) if !asks_for_user => service_account(sources, id),
            _ => user(sources, saved),
        }
    }

    pub fn is_for_jaas(&self) -> bool {
        matches!(
            self.secret,
            Secret::ServiceAccount(_) | Secret::SessionToken(_)
        )
    }
}

fn service_account(sources: &Sources<'_>, id: &str) -> Result<Credentials> {
    let keys = sources.keys;
    if keys.client_id.is_none() && sources.default_variable("JUJU_USERNAME").is_some() {
        return Err(input_error("both JUJU_USERNAME and JUJU_CLIENT_ID are set")
            .help("keep the first for Juju, or the second for JAAS"));
    }
    let secret = if let Some(source) = &keys.client_secret {
        source.read(sources.environment)?
    } else if let Some(secret) = sources.default_variable("JUJU_CLIENT_SECRET") {
        SecretString::from(secret)
    } else {
        return Err(input_error("the JAAS client has no secret")
            .help("set `client_secret_env`, `client_secret_file` or JUJU_CLIENT_SECRET"));
    };
    Ok(Credentials {
        name: id.trim().to_owned(),
        secret: Secret::ServiceAccount(secret),
    })
}

fn user(sources: &Sources<'_>, saved: Option<&SavedLogin>) -> Result<Credentials> {
    let keys = sources.keys;
    let stated = keys.user.as_deref();
    let stated = stated.or(sources.default_variable("JUJU_USERNAME"));
    let Some(name) = stated.or(saved.and_then(SavedLogin::user)) else {
        return Err(no_user(saved));
    };
    let name = names::parse_user(name.trim()).map_err(input_error)?;

    let secret = if let Some(source) = &keys.password {
        Secret::Password(source.read(sources.environment)?)
    } else if let Some(password) = sources.default_variable("JUJU_PASSWORD") {
        Secret::Password(SecretString::from(password))
    } else if let Some(saved) = saved.filter(|saved| saved.is_of(&name)) {
        saved.secret(&name)?
    } else {
        let message = format!("there is no password for Juju user {name}");
        return Err(input_error(message).help(
            "set `password_env` or `password_file` (JUJU_PASSWORD for a target that names no \
             controller), or log the Juju client in as that user",
        ));
    };
    Ok(Credentials { name, secret })
}

impl SavedLogin {
    fn user(&self) -> Option<&str> {
        self.account.user.as_deref().filter(|user| !user.is_empty())
    }

    /// Whether the client is logged in as `user`. What it saved for anyone else is of no use.
    fn is_of(&self, user: &str) -> bool {
        self.user().and_then(|saved| names::parse_user(saved).ok()) == Some(user.to_owned())
    }

    fn secret(&self, user: &str) -> Result<Secret> {
        if let Some(password) = non_empty(&self.account.password) {
            return Ok(Secret::Password(password));
        }
        if let Some(token) = non_empty(&self.account.access_token) {
            return Ok(Secret::SessionToken(token));
        }
        let macaroons = self.files.macaroons(&self.controller)?;
        if self.controller.oidc_login || macaroons.is_empty() {
            return Err(expired(user, Some(&self.controller.name)));
        }
        Ok(Secret::Cookies(macaroons))
    }
}

/// The client writes an empty string for a secret that it does not have.
fn non_empty(secret: &Option<SecretString>) -> Option<SecretString> {
    secret
        .clone()
        .filter(|secret| !secret.expose_secret().is_empty())
}

fn no_user(saved: Option<&SavedLogin>) -> Error {
    let mut help = "set `user` and `password_env`, or JUJU_USERNAME and JUJU_PASSWORD".to_owned();
    if let Some(saved) = saved {
        let command = shell::juju("login", Some(&saved.controller.name), &[]);
        help = format!("run `{command}`; or {help}");
    }
    input_error("there is no user to log in as").help(help)
}

/// The error for a saved login that no longer works. `alias` is the controller's name.
pub(super) fn expired(user: &str, alias: Option<&str>) -> Error {
    let message = format!("the Juju client's saved login for {user} has expired, or is missing");
    Error::new(ErrorKind::Connection, message).help(format!(
        "run `{}` to renew it; a run that nobody attends needs `password_env`, or on JAAS \
         `client_id` and `client_secret_env`",
        shell::juju("login", alias, &[])
    ))
}
