//! The Juju controllers behind JAAS.

use serde_json::{Value, json};

use super::Request;
use super::wire::{ApiError, keyed};
use crate::juju::Object;
use crate::juju::store::Store;

/// `ListControllers`. Anyone but an administrator is told, with no error, of JAAS alone.
pub(super) fn list(store: &Store, request: &Request<'_>) -> Value {
    let mut rows = Vec::new();
    if store.is_superuser(request.caller) {
        for controller in store.all("backing controller") {
            rows.push(row(store, controller, controller.name()));
        }
    } else {
        rows.push(row(store, &Object::Controller, "jaas"));
    }
    keyed("controllers", rows.into())
}

/// Fails if a model is on a controller that is down.
pub(super) fn dial(store: &Store, model: &Object) -> Result<(), ApiError> {
    match store.parent(model) {
        Some(controller) if store.down.contains(&controller) => Err(unreachable(&controller)),
        _ => Ok(()),
    }
}

/// Fails if any controller is down, even one that hosts nothing.
pub(super) fn dial_all(store: &Store) -> Result<(), ApiError> {
    match store.down.first() {
        Some(controller) => Err(unreachable(controller)),
        None => Ok(()),
    }
}

fn unreachable(controller: &Object) -> ApiError {
    let message = format!("failed to dial the controller {:?}", controller.name());
    ApiError::new("connection failed", message)
}

fn row(store: &Store, controller: &Object, name: &str) -> Value {
    let status = if store.down.contains(controller) {
        "unavailable"
    } else {
        "available"
    };
    json!({
        "name": name,
        "uuid": store.uuid(controller),
        "username": "",
        "agent-version": store.version.release(),
        "status": {"status": status, "info": "", "since": null},
    })
}
