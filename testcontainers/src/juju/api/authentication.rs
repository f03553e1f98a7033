//! Finding out who is logging in. Each way ends in a user's key.

use serde_json::{Value, json};

use super::wire::{ApiError, Fields, parse_tag, require};
use crate::juju::names;
use crate::juju::store::Store;

/// The user of a `Login`, by password or else by macaroon. `None` calls for a discharge.
pub(super) fn juju_user(store: &Store, params: &Value) -> Result<Option<String>, ApiError> {
    let claimed = match params.text("auth-tag") {
        "" => None,
        tag => Some(store.key(parse_tag("user", tag)?)),
    };
    let password = params.text("credentials");
    match claimed {
        // A tag means a local login, which an external user's macaroon does not satisfy.
        Some(user) if names::is_external(&user) => Ok(None),
        Some(user) if !password.is_empty() => {
            check_password(store, &user, password)?;
            Ok(Some(user))
        }
        _ => macaroon_user(store, params, claimed.as_deref()),
    }
}

/// The user of the first good macaroon: a local one if the login has a tag, else an external one.
fn macaroon_user(
    store: &Store,
    params: &Value,
    claimed: Option<&str>,
) -> Result<Option<String>, ApiError> {
    for macaroons in params.list("macaroons") {
        let Some(user) = store.logins.user_of_macaroons(macaroons) else {
            continue;
        };
        if names::is_external(user) == claimed.is_some() {
            continue;
        }
        require(claimed.is_none_or(|claimed| claimed == user))?;
        check_enabled(store, user)?;
        return Ok(Some(user.to_owned()));
    }
    Ok(None)
}

/// The user of a `LoginWithClientCredentials`.
pub(super) fn service_account(store: &Store, params: &Value) -> Result<String, ApiError> {
    let id = params.text("client-id").trim_end_matches("@serviceaccount");
    let address = format!("{id}@serviceaccount");
    let key = names::rewritten(&address);
    // The identity provider checks the secret, and has never heard of the rewritten id.
    if store
        .user(&key)
        .is_none_or(|user| user.original_name != address)
    {
        return Err(bad_credentials());
    }
    check_password(store, &key, params.text("client-secret"))?;
    Ok(key)
}

/// The user of a `LoginWithSessionToken`.
pub(super) fn token_user(store: &Store, params: &Value) -> Result<String, ApiError> {
    let Some(address) = store.logins.address_of_token(params.text("session-token")) else {
        return Err(ApiError::new(
            "session token invalid",
            "JIMM session token expired or invalid",
        ));
    };
    let key = store.key(&names::rewritten(address));
    check_enabled(store, &key)?;
    Ok(key)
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

fn check_password(store: &Store, key: &str, password: &str) -> Result<(), ApiError> {
    match store.user(key) {
        Some(user) if user.password.as_deref() == Some(password) => check_enabled(store, key),
        _ => Err(bad_credentials()),
    }
}

fn check_enabled(store: &Store, key: &str) -> Result<(), ApiError> {
    match store.user(key) {
        Some(user) if !user.disabled => Ok(()),
        _ => Err(bad_credentials()),
    }
}

/// The one answer to a wrong password, an unknown user and a disabled user.
fn bad_credentials() -> ApiError {
    ApiError::new("unauthorized access", "invalid entity name or password")
}
