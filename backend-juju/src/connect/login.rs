//! Logging in, and agreeing on facade versions.

use std::sync::{Arc, Weak};
use std::time::Duration;

use regrant_core::{Error, ErrorKind};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::json;

use super::rpc::Rpc;
use super::settings::{Credentials, Settings};
use super::{CallError, Rejection, decode, list};
use crate::names;

/// Juju 2.9.42 and every later release let this version in, so that one login is enough.
const CLIENT_VERSION: &str = "3.0.0";
/// JAAS hangs up 90 s after the last ping, however busy the connection is.
const PING_INTERVAL: Duration = Duration::from_secs(30);

/// A part of the API, with the versions whose access calls are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Facade {
    pub name: &'static str,
    oldest: u32,
    newest: u32,
}

impl Facade {
    pub const OFFERS: Self = Self {
        name: "ApplicationOffers",
        oldest: 3,
        newest: 6,
    };
    pub const MODELS: Self = Self {
        name: "ModelManager",
        oldest: 9,
        newest: 11,
    };
    pub const CLOUDS: Self = Self {
        name: "Cloud",
        oldest: 7,
        newest: 8,
    };
    pub const CONTROLLER: Self = Self {
        name: "Controller",
        oldest: 9,
        newest: 14,
    };
    pub const USERS: Self = Self {
        name: "UserManager",
        oldest: 2,
        newest: 3,
    };
    pub const JIMM: Self = Self {
        name: "JIMM",
        oldest: 4,
        newest: 4,
    };
}

/// The lines of servers that differ in more than their facades.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flavour {
    Juju2,
    Juju3,
    Juju4,
    Jaas,
}

impl Flavour {
    pub fn of_release(version: &str) -> Self {
        match version.split('.').next() {
            Some("2") => Self::Juju2,
            Some("3") => Self::Juju3,
            _ => Self::Juju4,
        }
    }

    /// The spelling under which the server looks a user up.
    pub fn fold(self, user: &str) -> String {
        let user = user.strip_suffix("@local").unwrap_or(user);
        if matches!(self, Self::Juju2 | Self::Juju3) {
            user.to_ascii_lowercase()
        } else {
            user.to_owned()
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
struct Offered {
    name: String,
    #[serde(default, deserialize_with = "list")]
    versions: Vec<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Welcome {
    server_version: String,
    controller_tag: String,
    facades: Vec<Offered>,
    user_info: UserInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct UserInfo {
    identity: String,
    controller_access: Option<String>,
}

/// What a login tells about the server and the caller.
#[derive(Clone, Debug)]
pub(crate) struct Peer {
    pub flavour: Flavour,
    pub version: String,
    pub uuid: String,
    pub login: String,
    pub is_superuser: bool,
    facades: Vec<Offered>,
}

impl Peer {
    /// The newest version of `facade` that both sides know.
    pub fn version_of(&self, facade: Facade) -> Result<u32, Error> {
        let offered = self
            .facades
            .iter()
            .filter(|offered| offered.name == facade.name)
            .flat_map(|offered| &offered.versions);
        offered
            .copied()
            .filter(|version| (facade.oldest..=facade.newest).contains(version))
            .max()
            .ok_or_else(|| {
                let Facade {
                    name,
                    oldest,
                    newest,
                } = facade;
                Error::new(
                    ErrorKind::Connection,
                    format!(
                        "Juju {} offers no {name} facade from {oldest} to {newest}",
                        self.version
                    ),
                )
                .help("this release of regrant knows Juju 2.9 to 4.0")
            })
    }

    /// Whether the server turns down most calls from a client of another major version.
    fn wants_own_version(&self) -> bool {
        let numbers: Vec<u32> = self
            .version
            .split(['.', '-'])
            .map_while(|part| part.parse().ok())
            .collect();
        self.flavour == Flavour::Juju2 && numbers < vec![2, 9, 42]
    }
}

pub(super) async fn log_in(settings: &Settings) -> Result<(Arc<Rpc>, Peer), CallError> {
    let (mut rpc, mut peer) = attempt(settings, CLIENT_VERSION).await?;
    if peer.wants_own_version() {
        (rpc, peer) = attempt(settings, &peer.version).await?;
    }
    let rpc = Arc::new(rpc);
    tokio::spawn(keep_alive(
        Arc::downgrade(&rpc),
        PING_INTERVAL.min(settings.timeout / 2),
    ));
    Ok((rpc, peer))
}

async fn attempt(settings: &Settings, client_version: &str) -> Result<(Rpc, Peer), CallError> {
    let rpc = Rpc::start(
        settings.server.dial(settings.timeout).await?,
        settings.timeout,
    );
    let (who, version, method, params) = match &settings.credentials {
        Credentials::Password { user, password } => {
            let params = json!({"auth-tag": names::user_tag(user), "credentials": password.expose_secret(), "client-version": client_version});
            (user, 3, "Login", params)
        }
        Credentials::Client { id, secret } => (
            id,
            4,
            "LoginWithClientCredentials",
            json!({"client-id": id, "client-secret": secret.expose_secret()}),
        ),
    };
    let reply = rpc
        .call("Admin", version, method, &params)
        .await
        .map_err(|error| match error {
            CallError::Rejected(rejection) => turned_down(who, &settings.credentials, rejection),
            other => other,
        })?;
    // This reply carries no error, yet leaves the connection logged out.
    if ["discharge-required", "bakery-discharge-required"]
        .iter()
        .any(|key| !reply[key].is_null())
    {
        let error = Error::new(
            ErrorKind::Connection,
            format!("the controller sends {who} to an identity provider to log in"),
        );
        return Err(error
            .help("use a local Juju user with a password, or a JAAS service account")
            .into());
    }
    let welcome: Welcome = decode(method, reply)?;
    let is_jaas = welcome
        .facades
        .iter()
        .any(|facade| facade.name == Facade::JIMM.name);
    let flavour = if is_jaas {
        Flavour::Jaas
    } else {
        Flavour::of_release(&welcome.server_version)
    };
    let untag = |tag: &str| tag.split_once('-').map_or(tag, |(_, id)| id).to_owned();
    let peer = Peer {
        flavour,
        version: welcome.server_version,
        uuid: untag(&welcome.controller_tag),
        login: flavour.fold(&untag(&welcome.user_info.identity)),
        is_superuser: welcome.user_info.controller_access.as_deref() == Some("superuser"),
        facades: welcome.facades,
    };
    Ok((rpc, peer))
}

fn turned_down(who: &str, credentials: &Credentials, rejection: Rejection) -> CallError {
    if rejection.is_passing() {
        return CallError::Rejected(rejection);
    }
    let help = match (credentials, rejection.code.as_str()) {
        (Credentials::Password { .. }, "not supported") => {
            "JAAS takes `client_id` and `client_secret_env`"
        }
        (Credentials::Password { .. }, _) => {
            "check the password, and that the user is enabled and has `login` on the controller"
        }
        (Credentials::Client { .. }, "not implemented") => {
            "only JAAS takes a client id; Juju takes `user` and `password_env`"
        }
        (Credentials::Client { .. }, _) => "check the client's id and secret",
    };
    Error::new(
        ErrorKind::Connection,
        format!("cannot log in as {who}: {}", rejection.message),
    )
    .help(help)
    .into()
}

async fn keep_alive(rpc: Weak<Rpc>, interval: Duration) {
    loop {
        tokio::time::sleep(interval).await;
        let Some(rpc) = rpc.upgrade() else { return };
        if let Err(CallError::Lost(_)) = rpc.call("Pinger", 1, "Ping", &json!({})).await {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn peer(flavour: Flavour, version: &str, offers: &[u32]) -> Peer {
        let facades = vec![Offered {
            name: "ApplicationOffers".into(),
            versions: offers.to_vec(),
        }];
        Peer {
            flavour,
            version: version.into(),
            uuid: String::new(),
            login: String::new(),
            is_superuser: true,
            facades,
        }
    }

    #[test]
    fn only_an_early_2_9_needs_a_second_login() {
        assert!(peer(Flavour::Juju2, "2.9.41", &[]).wants_own_version());
        assert!(peer(Flavour::Juju2, "2.9-rc1", &[]).wants_own_version());
        assert!(!peer(Flavour::Juju2, "2.9.42", &[]).wants_own_version());
        assert!(!peer(Flavour::Juju4, "4.0.1", &[]).wants_own_version());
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
