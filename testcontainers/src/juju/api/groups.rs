//! JAAS groups and roles, which differ only in name.

use serde_json::{Value, json};

use super::Request;
use super::wire::{ApiError, Fields, Reply, TIMESTAMP, keyed, nullable, require};
use crate::juju::store::Store;
use crate::juju::{Object, names};

/// `Object::Group` or `Object::Role`.
type Kind = fn(String) -> Object;

/// `ListGroups`: one page of them.
pub(super) fn list(store: &Store, request: &Request<'_>) -> Reply {
    require(store.is_superuser(request.caller))?;
    let limit = match request.params.count("limit") {
        0 => store.settings.max_page_size,
        asked => asked.min(store.settings.max_page_size),
    };
    let offset = request.params.count("offset");
    let mut page = Vec::new();
    for group in store.all("group").skip(offset).take(limit) {
        page.push(description(store, group));
    }
    // JIMM really does put the list under this key.
    Ok(keyed("name", nullable(page)))
}

pub(super) fn get(store: &Store, request: &Request<'_>, kind: Kind) -> Reply {
    let object = existing(store, request, kind)?;
    Ok(description(store, &object))
}

pub(super) fn add(store: &mut Store, request: &Request<'_>, kind: Kind) -> Reply {
    require(store.is_superuser(request.caller))?;
    let object = unused(store, kind(request.params.text("name").into()))?;
    store.create(object.clone());
    Ok(description(store, &object))
}

pub(super) fn rename(store: &mut Store, request: &Request<'_>, kind: Kind) -> Reply {
    let old = existing(store, request, kind)?;
    let new = unused(store, kind(request.params.text("new-name").into()))?;
    store.rename(&old, new);
    Ok(json!({}))
}

pub(super) fn remove(store: &mut Store, request: &Request<'_>, kind: Kind) -> Reply {
    let object = existing(store, request, kind)?;
    store.delete(&object);
    Ok(json!({}))
}

/// The group or role that a superuser's request names, by UUID if it gives one.
fn existing(store: &Store, request: &Request<'_>, kind: Kind) -> Result<Object, ApiError> {
    require(store.is_superuser(request.caller))?;
    let named = kind(request.params.text("name").into());
    let found = match request.params.text("uuid") {
        "" if store.contains(&named) => Some(&named),
        "" => None,
        uuid => store
            .with_uuid(uuid)
            .filter(|object| object.kind() == named.kind()),
    };
    found
        .cloned()
        .ok_or_else(|| ApiError::not_found(format!("{} not found", named.kind())))
}

/// Returns the object if its name is valid and not taken.
fn unused(store: &Store, object: Object) -> Result<Object, ApiError> {
    if !names::is_label(object.name()) {
        return Err(ApiError::new(
            "bad request",
            format!("invalid {} name", object.kind()),
        ));
    }
    if store.contains(&object) {
        return Err(ApiError::new(
            "already exists",
            format!("{object} already exists"),
        ));
    }
    Ok(object)
}

fn description(store: &Store, object: &Object) -> Value {
    json!({
        "uuid": store.uuid(object),
        "name": object.name(),
        "created_at": TIMESTAMP,
        "updated_at": TIMESTAMP,
    })
}
