//! JAAS groups and roles, which differ only in name.

use serde_json::{Value, json};

use super::wire::{ApiError, Fields, Reply, TIMESTAMP, keyed};
use super::{Request, require_jaas_admin};
use crate::juju::store::Store;
use crate::juju::{Object, names};

/// `Object::Group` or `Object::Role`.
type Kind = fn(String) -> Object;

const DEFAULT_PAGE_SIZE: usize = 50;
const MAX_PAGE_SIZE: usize = 200;

/// `ListGroups` or `ListRoles`: one page of them. Only a negative limit asks for the default, so a
/// call that gives none gets an empty page.
pub(super) fn list(store: &Store, request: &Request<'_>, kind: &'static str) -> Reply {
    require_jaas_admin(store, request)?;
    let limit = match request.params["limit"].as_i64() {
        Some(..0) => DEFAULT_PAGE_SIZE,
        _ => request.params.count("limit").min(MAX_PAGE_SIZE),
    };
    let offset = request.params.count("offset");
    let mut page = Vec::new();
    for object in store.all(kind).skip(offset).take(limit) {
        page.push(description(store, object));
    }
    // JIMM really does put the list under this key.
    Ok(keyed("name", page.into()))
}

/// `GetGroup` or `GetRole`, by name or by UUID.
pub(super) fn get(store: &Store, request: &Request<'_>, kind: Kind) -> Reply {
    let name = request.params.text("name");
    let uuid = request.params.text("uuid");
    if name.is_empty() == uuid.is_empty() {
        return Err(ApiError::bad_request(
            "only one of UUID or Name should be provided",
        ));
    }
    if uuid.is_empty() {
        return Ok(description(store, &existing(store, request, kind)?));
    }
    require_jaas_admin(store, request)?;
    let wanted = kind(String::new()).kind();
    match store.with_uuid(uuid) {
        Some(object) if object.kind() == wanted => Ok(description(store, object)),
        _ => Err(ApiError::not_found(format!("{wanted} not found"))),
    }
}

pub(super) fn add(store: &mut Store, request: &Request<'_>, kind: Kind) -> Reply {
    require_jaas_admin(store, request)?;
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

/// The group or role under the `name` of an administrator's request.
fn existing(store: &Store, request: &Request<'_>, kind: Kind) -> Result<Object, ApiError> {
    require_jaas_admin(store, request)?;
    let object = kind(request.params.text("name").into());
    if store.contains(&object) {
        Ok(object)
    } else {
        Err(ApiError::not_found(format!("{} not found", object.kind())))
    }
}

/// Returns the object if its name is valid and not taken.
fn unused(store: &Store, object: Object) -> Result<Object, ApiError> {
    if !names::is_group_or_role(object.name()) {
        return Err(ApiError::bad_request(format!(
            "invalid {} name",
            object.kind()
        )));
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
