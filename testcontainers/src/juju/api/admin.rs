//! Logging in.

use serde_json::{Value, json};

use super::authentication::{self, discharge_request};
use super::wire::{ApiError, Fields, Reply, require};
use super::{Endpoint, Scope, Session, backing, no_such_method};
use crate::juju::level::name_or_empty;
use crate::juju::store::Store;
use crate::juju::{Call, Object, Version};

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
        "Login" => {
            let Some(user) = authentication::juju_user(store, params)? else {
                return Ok(discharge_request());
            };
            require(store.effective_level(&user, &Object::Controller).is_some())?;
            user
        }
        "LoginWithClientCredentials" if call.version == 4 => {
            authentication::service_account(store, params)?
        }
        "LoginWithSessionToken" if call.version == 4 => authentication::token_user(store, params)?,
        _ => return Err(no_such_method(call)),
    };
    let mut reply = login_result(store, endpoint, session, &user);
    if let Scope::Model { uuid } = &session.scope {
        let model = enter_model(store, session, uuid, &user)?;
        reply["model-tag"] = format!("model-{uuid}").into();
        reply["user-info"]["model-access"] = if store.administers(&user, model) {
            "admin".into()
        } else {
            name_or_empty(store.effective_level(&user, model)).into()
        };
    }
    session.user = Some(user);
    session.is_incompatible =
        store.version == Version::V2_9 && !suits_2_9(params.text("client-version"));
    Ok(reply)
}

/// The model whose endpoint was dialled, if the user may log in to it.
fn enter_model<'a>(
    store: &'a Store,
    session: &Session,
    uuid: &str,
    user: &str,
) -> Result<&'a Object, ApiError> {
    let model = super::models::of_endpoint(store, uuid)?;
    require(store.can_see(user, model))?;
    // JAAS decides on a model connection by this header. What it does without one is not known.
    if store.version == Version::Jaas && !session.has_version_header {
        return Err(ApiError::unsupported(
            "model connection without X-Juju-ClientVersion",
        ));
    }
    backing::dial(store, model)?;
    Ok(model)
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
fn login_result(store: &Store, endpoint: &Endpoint, session: &Session, user: &str) -> Value {
    let mut facades = Vec::new();
    for facade in session.facades(store.version) {
        let versions = Vec::from_iter(facade.versions);
        facades.push(json!({"name": facade.name, "versions": versions}));
    }
    // JAAS names the relation of the tuple here, though not in `GetControllerAccess`.
    let access = match store.version {
        Version::Jaas if store.is_superuser(user) => "administrator",
        Version::Jaas => "",
        _ => name_or_empty(store.effective_level(user, &Object::Controller)),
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
            "controller-access": access,
            "model-access": "",
        },
    })
}
