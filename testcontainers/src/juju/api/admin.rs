//! Logging in.

use serde_json::{Value, json};

use super::wire::{ApiError, Fields, Reply, require, untag};
use super::{Endpoint, no_such_method};
use crate::juju::estate::Estate;
use crate::juju::level::Level;
use crate::juju::{Call, Object, Version, names};

/// What a 2.9 controller lets a client of another major version call.
const ALWAYS_COMPATIBLE: [&str; 4] = ["Ping", "UserInfo", "ListModels", "ModelInfo"];

/// What the controller knows about one connection.
#[derive(Default)]
pub(in crate::juju) struct Session {
    user: Option<String>,
    is_incompatible: bool,
}

impl Session {
    pub fn is_logged_in(&self) -> bool {
        self.user.is_some()
    }

    /// The user on whose behalf `method` may run.
    pub(super) fn caller(&self, method: &str) -> Result<&str, ApiError> {
        if self.is_incompatible && !ALWAYS_COMPATIBLE.contains(&method) {
            return Err(ApiError::new(
                "incompatible client",
                "client version is incompatible with this controller",
            ));
        }
        self.user
            .as_deref()
            .ok_or_else(|| ApiError::new("unauthorized access", "not logged in"))
    }
}

pub(super) fn answer(
    estate: &Estate,
    endpoint: &Endpoint,
    session: &mut Session,
    call: &Call,
) -> Reply {
    let params = &call.params;
    let user = match call.method.as_str() {
        "RedirectInfo" => return Err(ApiError::uncoded("not redirected")),
        _ if session.is_logged_in() => return Err(ApiError::uncoded("already logged in")),
        "Login" if estate.version == Version::Jaas => {
            return Err(ApiError::unsupported("login with a password"));
        }
        "Login" if params.text("auth-tag").is_empty() || params.text("credentials").is_empty() => {
            return Ok(discharge_request());
        }
        "Login" => {
            let name = untag("user", params.text("auth-tag"))?;
            if names::is_external(name) {
                return Ok(discharge_request());
            }
            let user = authenticate(estate, name, params.text("credentials"))?;
            require(estate.inherited(&user, &Object::Controller).is_some())?;
            user
        }
        "LoginWithClientCredentials" if call.version == 4 => {
            let id = params.text("client-id").trim_end_matches("@serviceaccount");
            authenticate(
                estate,
                &format!("{id}@serviceaccount"),
                params.text("client-secret"),
            )?
        }
        _ => return Err(no_such_method(call)),
    };
    let reply = login_result(estate, endpoint, &user);
    let is_incompatible =
        estate.version == Version::V2_9 && !suits_2_9(params.text("client-version"));
    *session = Session {
        user: Some(user),
        is_incompatible,
    };
    Ok(reply)
}

/// A reply with no error that nevertheless leaves the connection logged out.
pub(in crate::juju) fn discharge_request() -> Value {
    let macaroon = json!({"location": "juju", "identifier": "simulated", "caveats": [], "signature": "00".repeat(32)});
    json!({
        "discharge-required": macaroon,
        "bakery-discharge-required": {"m": macaroon, "v": 3, "ns": "std:"},
        "discharge-required-error": "invalid login macaroon",
    })
}

fn authenticate(estate: &Estate, name: &str, password: &str) -> Result<String, ApiError> {
    let key = estate.key(name);
    match estate.user(&key) {
        Some(user) if !user.disabled && user.password.as_deref() == Some(password) => Ok(key),
        _ => Err(ApiError::new(
            "unauthorized access",
            "invalid entity name or password",
        )),
    }
}

/// A missing or unparsable version counts as 2.0.0.
fn suits_2_9(client_version: &str) -> bool {
    let mut numbers = client_version.split(['.', '-']).map(str::parse::<u32>);
    match (numbers.next(), numbers.next(), numbers.next()) {
        (Some(Ok(major)), Some(Ok(minor)), Some(_)) => major == 2 || (major, minor) == (3, 0),
        _ => true,
    }
}

fn login_result(estate: &Estate, endpoint: &Endpoint, user: &str) -> Value {
    let facade =
        |(name, versions)| json!({"name": name, "versions": Vec::<u64>::from_iter(versions)});
    let access = if estate.is_superuser(user) {
        Level::Superuser
    } else {
        Level::Login
    };
    let (host, port) = (endpoint.address.ip().to_string(), endpoint.address.port());
    json!({
        "server-version": estate.version.release(),
        "controller-tag": format!("controller-{}", estate.uuid(&Object::Controller)),
        "facades": estate.version.facades().into_iter().map(facade).collect::<Value>(),
        "servers": [[{"value": host, "type": "ipv4", "scope": "local-machine", "port": port}]],
        "user-info": {
            "identity": format!("user-{user}"),
            "display-name": estate.user(user).map_or("", |user| &user.display_name),
            "controller-access": access.name(),
            "model-access": "",
        },
    })
}
