//! JAAS groups and roles, which differ only in name.

use serde_json::{Value, json};

use super::Request;
use super::wire::{ApiError, Fields, Reply, TIMESTAMP, keyed, nullable, require};
use crate::juju::estate::Estate;
use crate::juju::{Object, names};

/// `Object::Group` or `Object::Role`.
type Kind = fn(String) -> Object;

pub(super) fn list(estate: &Estate, request: &Request<'_>) -> Reply {
    require(estate.is_superuser(request.caller))?;
    let limit = Some(request.params.count("limit"))
        .filter(|limit| *limit > 0)
        .unwrap_or(usize::MAX);
    let page = estate
        .all("group")
        .skip(request.params.count("offset"))
        .take(limit.min(estate.settings.max_page_size));
    // JIMM really does put the list under this key.
    Ok(keyed(
        "name",
        nullable(page.map(|group| description(estate, group)).collect()),
    ))
}

pub(super) fn get(estate: &Estate, request: &Request<'_>, kind: Kind) -> Reply {
    existing(estate, request, kind).map(|object| description(estate, &object))
}

pub(super) fn add(estate: &mut Estate, request: &Request<'_>, kind: Kind) -> Reply {
    require(estate.is_superuser(request.caller))?;
    let object = unused(estate, kind(request.params.text("name").into()))?;
    estate.create(object.clone());
    Ok(description(estate, &object))
}

pub(super) fn rename(estate: &mut Estate, request: &Request<'_>, kind: Kind) -> Reply {
    let old = existing(estate, request, kind)?;
    let new = unused(estate, kind(request.params.text("new-name").into()))?;
    estate.rename(&old, new);
    Ok(json!({}))
}

pub(super) fn remove(estate: &mut Estate, request: &Request<'_>, kind: Kind) -> Reply {
    let object = existing(estate, request, kind)?;
    estate.delete(&object);
    Ok(json!({}))
}

fn existing(estate: &Estate, request: &Request<'_>, kind: Kind) -> Result<Object, ApiError> {
    require(estate.is_superuser(request.caller))?;
    let named = kind(request.params.text("name").into());
    let found = match request.params.text("uuid") {
        "" => Some(&named).filter(|named| estate.contains(named)),
        uuid => estate
            .with_uuid(uuid)
            .filter(|object| object.kind() == named.kind()),
    };
    found
        .cloned()
        .ok_or_else(|| ApiError::not_found(format!("{} not found", named.kind())))
}

fn unused(estate: &Estate, object: Object) -> Result<Object, ApiError> {
    if !names::is_label(object.name()) {
        return Err(ApiError::new(
            "bad request",
            format!("invalid {} name", object.kind()),
        ));
    }
    if estate.contains(&object) {
        return Err(ApiError::new(
            "already exists",
            format!("{object} already exists"),
        ));
    }
    Ok(object)
}

fn description(estate: &Estate, object: &Object) -> Value {
    json!({"uuid": estate.uuid(object), "name": object.name(), "created_at": TIMESTAMP, "updated_at": TIMESTAMP})
}
