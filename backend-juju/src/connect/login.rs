//! Logging in, and agreeing on facade versions.

use std::sync::{Arc, Weak};
use std::time::Duration;

use regrant_core::{Error, ErrorKind};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::{Value, json};

use super::credentials::{Credentials, Secret, expired};
use super::dial::dial;
use super::error::{CallError, Rejection};
use super::facade::{Facade, KNOWN_RELEASES};
use super::reply::{decode, null_as_empty};
use super::rpc::Rpc;
use super::settings::Settings;
use crate::facts::Login;
use crate::flavour::Flavour;
use crate::names::{self, tags};

/// Juju 2.9.42 and every later release let this version in, so that one login is enough.
const CLIENT_VERSION: &str = "3.0.0";
/// The format of macaroons that the client saves.
const BAKERY_VERSION: u32 = 3;
/// JAAS hangs up 90 s after the last ping, however busy the connection is.
const PING_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct LoginReply {
    server_version: String,
    controller_tag: String,
    facades: Vec<OfferedFacade>,
    user_info: UserInfo,
}

#[derive(Debug, Deserialize)]
struct OfferedFacade {
    name: String,
    #[serde(default, deserialize_with = "null_as_empty")]
    versions: Vec<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct UserInfo {
    identity: String,
    controller_access: Option<String>,
}

/// What the server says at login, about itself and about the caller.
#[derive(Debug)]
pub(crate) struct Peer {
    pub flavour: Flavour,
    pub version: String,
    pub uuid: String,
    pub login: Login,
    facades: Vec<OfferedFacade>,
}

impl Peer {
    fn from_reply(reply: LoginReply) -> Self {
        let is_jaas = reply
            .facades
            .iter()
            .any(|facade| facade.name == Facade::JIMM.name);
        let flavour = if is_jaas {
            Flavour::Jaas
        } else {
            Flavour::of_release(&reply.server_version)
        };
        let login = Login {
            name: flavour.fold(without_tag_kind(&reply.user_info.identity)),
            // JAAS has a word of its own.
            is_superuser: matches!(
                reply.user_info.controller_access.as_deref(),
                Some("superuser" | "administrator")
            ),
        };
        Self {
            flavour,
            version: reply.server_version,
            uuid: without_tag_kind(&reply.controller_tag).to_owned(),
            login,
            facades: reply.facades,
        }
    }

    /// The newest version of `facade` that both sides know.
    pub fn version_of(&self, facade: Facade) -> Result<u32, Error> {
        let Facade {
            name,
            oldest,
            newest,
        } = facade;
        let mut best = None;
        for offered in &self.facades {
            if offered.name != name {
                continue;
            }
            for &version in &offered.versions {
                if (oldest..=newest).contains(&version) {
                    best = best.max(Some(version));
                }
            }
        }
        best.ok_or_else(|| {
            let message = format!(
                "Juju {} offers no {name} facade from {oldest} to {newest}",
                self.version
            );
            Error::new(ErrorKind::Connection, message).help(KNOWN_RELEASES)
        })
    }

    /// Whether the server turns down most calls from a client of another major version.
    fn needs_matching_client(&self) -> bool {
        let parts = self.version.split(['.', '-']);
        let numbers: Vec<u32> = parts.map_while(|part| part.parse().ok()).collect();
        self.flavour == Flavour::Juju2 && numbers < vec![2, 9, 42]
    }
}

/// `bob` for `user-bob`.
fn without_tag_kind(tag: &str) -> &str {
    match tag.split_once('-') {
        Some((_, id)) => id,
        None => tag,
    }
}

/// A connection that is ready for calls.
pub(super) struct LoggedIn {
    pub rpc: Arc<Rpc>,
    pub peer: Peer,
}

/// Connects to the API at `path` and logs in. The connection is then pinged for as long as anyone
/// holds it.
pub(super) async fn log_in(settings: &Settings, path: &str) -> Result<LoggedIn, CallError> {
    let mut logged_in = log_in_as_version(settings, path, CLIENT_VERSION).await?;
    if logged_in.peer.needs_matching_client() {
        logged_in = log_in_as_version(settings, path, &logged_in.peer.version).await?;
    }
    let interval = PING_INTERVAL.min(settings.timeout / 2);
    tokio::spawn(keep_alive(Arc::downgrade(&logged_in.rpc), interval));
    Ok(logged_in)
}

async fn log_in_as_version(
    settings: &Settings,
    path: &str,
    client_version: &str,
) -> Result<LoggedIn, CallError> {
    let socket = dial(&settings.routes, path, settings.timeout).await?;
    let rpc = Rpc::start(socket, settings.timeout);
    let LoginRequest {
        facade_version,
        method,
        params,
    } = LoginRequest::new(&settings.credentials, client_version);
    let reply = match rpc.call("Admin", facade_version, method, &params).await {
        Ok(reply) => reply,
        Err(CallError::Rejected(rejection)) if !rejection.is_transient() => {
            return Err(explain_rejection(settings, rejection).into());
        }
        Err(error) => return Err(error),
    };

    // This reply carries no error, yet leaves the connection logged out.
    let fields: Value = decode(method, &reply)?;
    if !fields["discharge-required"].is_null() || !fields["bakery-discharge-required"].is_null() {
        return Err(explain_discharge(settings).into());
    }
    Ok(LoggedIn {
        rpc: Arc::new(rpc),
        peer: Peer::from_reply(decode(method, &reply)?),
    })
}

/// The call to the `Admin` facade that logs in. Its parameters hold the secret.
struct LoginRequest {
    facade_version: u32,
    method: &'static str,
    params: Value,
}

impl LoginRequest {
    fn new(credentials: &Credentials, client_version: &str) -> Self {
        let name = &credentials.name;
        let mut params = json!({"auth-tag": tags::user(name), "client-version": client_version});
        match &credentials.secret {
            Secret::Password(password) => params["credentials"] = json!(password.expose_secret()),
            Secret::Cookies(macaroons) => {
                params["credentials"] = json!("");
                params["macaroons"] = json!(macaroons.expose());
                params["bakery-version"] = json!(BAKERY_VERSION);
                // It is the macaroon that says who an external user is.
                if names::is_external(name) {
                    params["auth-tag"] = json!("");
                }
            }
            Secret::ServiceAccount(secret) => {
                let params = json!({"client-id": name, "client-secret": secret.expose_secret()});
                return Self::for_jaas("LoginWithClientCredentials", params);
            }
            Secret::SessionToken(token) => {
                let params = json!({"session-token": token.expose_secret()});
                return Self::for_jaas("LoginWithSessionToken", params);
            }
        }
        Self {
            facade_version: 3,
            method: "Login",
            params,
        }
    }

    fn for_jaas(method: &'static str, params: Value) -> Self {
        Self {
            facade_version: 4,
            method,
            params,
        }
    }
}

/// The controller asks for a macaroon that only the user, or their identity provider, can get.
fn explain_discharge(settings: &Settings) -> Error {
    let Credentials { name, secret } = &settings.credentials;
    if let Secret::Cookies(_) = secret {
        return expired(name, settings.alias.as_deref());
    }
    let message = format!("the controller sends {name} to an identity provider to log in");
    let help = if settings.can_use_saved_login {
        "run `juju login` and give no password here, or use a local Juju user"
    } else {
        "use a local Juju user"
    };
    Error::new(ErrorKind::Connection, message).help(help)
}

fn explain_rejection(settings: &Settings, rejection: Rejection) -> Error {
    let Credentials { name, secret } = &settings.credentials;
    let help = match (secret, rejection.code.as_str()) {
        (Secret::SessionToken(_), "session token invalid") => {
            return expired(name, settings.alias.as_deref()).caused_by(rejection);
        }
        (Secret::Password(_), "not supported") if !settings.can_use_saved_login => {
            "JAAS takes `client_id` and `client_secret_env`"
        }
        (Secret::Password(_) | Secret::Cookies(_), "not supported") => {
            "JAAS takes `client_id` and `client_secret_env`, or what `juju login` saves"
        }
        (Secret::Password(_), _) => {
            "check the password, and that the user is enabled and has `login` on the controller"
        }
        (Secret::Cookies(_) | Secret::SessionToken(_), _) => {
            "run `juju login`, and check that the user is enabled and has `login` on the controller"
        }
        (Secret::ServiceAccount(_), "not implemented") => {
            "only JAAS takes a client id; Juju takes `user` and `password_env`"
        }
        (Secret::ServiceAccount(_), _) => "check the client's id and secret",
    };
    let message = format!("cannot log in as {name}: {}", rejection.message);
    Error::new(ErrorKind::Connection, message)
        .help(help)
        .caused_by(rejection)
}

/// Pings until the connection is dropped or stops answering.
async fn keep_alive(rpc: Weak<Rpc>, interval: Duration) {
    loop {
        tokio::time::sleep(interval).await;
        let Some(rpc) = rpc.upgrade() else { return };
        if let Err(CallError::NoAnswer { .. }) = rpc.call("Pinger", 1, "Ping", &json!({})).await {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn peer(flavour: Flavour, version: &str, offers: &[u32]) -> Peer {
        let facades = vec![OfferedFacade {
            name: "ApplicationOffers".into(),
            versions: offers.to_vec(),
        }];
        Peer {
            flavour,
            version: version.into(),
            uuid: String::new(),
            login: Login {
                name: String::new(),
                is_superuser: true,
            },
            facades,
        }
    }

    #[test]
    fn only_an_early_2_9_needs_a_second_login() {
        assert!(peer(Flavour::Juju2, "2.9.41", &[]).needs_matching_client());
        assert!(peer(Flavour::Juju2, "2.9-rc1", &[]).needs_matching_client());
        assert!(!peer(Flavour::Juju2, "2.9.42", &[]).needs_matching_client());
        assert!(!peer(Flavour::Juju4, "4.0.1", &[]).needs_matching_client());
    }

    #[test]
    fn an_unknown_facade_version_is_never_guessed_at() {
        assert_eq!(
            peer(Flavour::Juju4, "4.1.0", &[5, 6, 7])
                .version_of(Facade::OFFERS)
                .unwrap(),
            6
        );
        let error = peer(Flavour::Juju4, "5.0.0", &[7])
            .version_of(Facade::OFFERS)
            .unwrap_err();
        assert!(
            error
                .to_string()
                .contains("offers no ApplicationOffers facade from 3 to 6")
        );
    }
}
