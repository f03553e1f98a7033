//! Logging in.

use serde_json::{Value, json};

use super::wire::{ApiError, Fields, Reply, parse_tag, require};
use super::{Endpoint, no_such_method};
use crate::juju::level::Level;
use crate::juju::store::Store;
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

/// Answers a call to the `Admin` facade, the only one that is open before a login.
pub(super) fn answer(
    store: &Store,
    endpoint: &Endpoint,
    session: &mut Session,
    call: &Call,
) -> Reply {
    let params = &call.params;
    let user = match call.method.as_str() {
        "RedirectInfo" => return Err(ApiError::uncoded("not redirected")),
        _ if session.is_logged_in() => return Err(ApiError::uncoded("already logged in")),
        "Login" if store.version == Version::Jaas => {
            return Err(ApiError::unsupported("login with a password"));
        }
        "Login" if params.text("auth-tag").is_empty() || params.text("credentials").is_empty() => {
            return Ok(discharge_request());
        }
        "Login" => {
            let name = parse_tag("user", params.text("auth-tag"))?;
            if names::is_external(name) {
                return Ok(discharge_request());
            }
            let user = authenticate(store, name, params.text("credentials"))?;
            require(store.effective_level(&user, &Object::Controller).is_some())?;
            user
        }
        "LoginWithClientCredentials" if call.version == 4 => {
            let id = params.text("client-id").trim_end_matches("@serviceaccount");
            authenticate(
                store,
                &format!("{id}@serviceaccount"),
                params.text("client-secret"),
            )?
        }
        _ => return Err(no_such_method(call)),
    };
    let reply = login_result(store, endpoint, &user);
    session.user = Some(user);
    session.is_incompatible =
        store.version == Version::V2_9 && !suits_2_9(params.text("client-version"));
    Ok(reply)
}

/// A reply with no error that nevertheless leaves the connection logged out.
pub(in crate::juju) fn discharge_request() -> Value {
    let macaroon = json!({
        "location": "juju",
        "identifier": "simulated",
        "caveats": [],
        "signature": "00".repeat(32),
    });
    json!({
        "discharge-required": macaroon,
        "bakery-discharge-required": {"m": macaroon, "v": 3, "ns": "std:"},
        "discharge-required-error": "invalid login macaroon",
    })
}

/// Checks a password, and returns the user's key.
fn authenticate(store: &Store, name: &str, password: &str) -> Result<String, ApiError> {
    let key = store.key(name);
    match store.user(&key) {
        Some(user) if !user.disabled && user.password.as_deref() == Some(password) => Ok(key),
        _ => Err(ApiError::new(
            "unauthorized access",
            "invalid entity name or password",
        )),
    }
}

/// Whether a 2.9 controller serves this client: any 2.x, and 3.0. A missing or unparsable version
/// counts as 2.0.0.
fn suits_2_9(client_version: &str) -> bool {
    let mut numbers = client_version.split(['.', '-']).map(str::parse::<u32>);
    match (numbers.next(), numbers.next(), numbers.next()) {
        (Some(Ok(major)), Some(Ok(minor)), Some(_)) => major == 2 || (major == 3 && minor == 0),
        _ => true,
    }
}

/// The reply to a login, from which a client learns the facades' versions.
fn login_result(store: &Store, endpoint: &Endpoint, user: &str) -> Value {
    let mut facades = Vec::new();
    for facade in store.version.facades() {
        let versions = Vec::from_iter(facade.versions);
        facades.push(json!({"name": facade.name, "versions": versions}));
    }
    let access = if store.is_superuser(user) {
        Level::Superuser
    } else {
        Level::Login
    };
    let host = endpoint.address.ip().to_string();
    let port = endpoint.address.port();
    json!({
        "server-version": store.version.release(),
        "controller-tag": format!("controller-{}", store.uuid(&Object::Controller)),
        "facades": facades,
        "servers": [[{"value": host, "type": "ipv4", "scope": "local-machine", "port": port}]],
        "user-info": {
            "identity": format!("user-{user}"),
            "display-name": store.display_name(user),
            "controller-access": access.name(),
            "model-access": "",
        },
    })
}
