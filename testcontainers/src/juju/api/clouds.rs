//! Listing clouds and their users.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::wire::{ApiError, Fields, Reply, entity_tags, keyed, parse_tag, require, results};
use super::{Request, is_listed, user_row};
use crate::juju::level::Level;
use crate::juju::names::{self, EVERYONE};
use crate::juju::store::Store;
use crate::juju::{Object, Version};

/// The cloud that a change in `ModifyCloudAccess` names.
pub(super) fn target(store: &Store, _: &Request<'_>, change: &Value) -> Result<Object, ApiError> {
    tagged(store, change.text("cloud-tag"))
}

/// `Clouds`: those that the caller can see.
pub(super) fn list(store: &Store, request: &Request<'_>) -> Value {
    let mut clouds = Map::new();
    for cloud in store.all("cloud") {
        if store.can_see(request.caller, cloud) {
            clouds.insert(format!("cloud-{}", cloud.name()), description());
        }
    }
    keyed("clouds", Value::Object(clouds))
}

/// `CloudInfo`: an admin sees every user of a cloud, and anyone else only themselves.
pub(super) fn info(store: &Store, request: &Request<'_>) -> Value {
    results(entity_tags(request.params).map(|tag| info_of(store, request.caller, tag)))
}

fn info_of(store: &Store, caller: &str, tag: &str) -> Reply {
    let cloud = tagged(store, tag)?;
    let sees_everyone = store.administers(caller, &cloud);
    let mut users = Vec::new();
    for (user, level) in cloud_users(store, &cloud) {
        if sees_everyone || user == caller {
            users.push(user_row(store, user, user, level.name()));
        }
    }
    // Juju takes an empty list for a lack of access, even when a superuser asks.
    require(
        !users.is_empty() || (store.version == Version::Jaas && store.can_see(caller, &cloud)),
    )?;
    let mut info = description();
    info["users"] = users.into();
    Ok(info)
}

/// The levels that a cloud's listing shows. 4.0 hides `everyone@external`, and shows what each
/// external user gets from it as that user's own.
fn cloud_users<'a>(store: &'a Store, cloud: &Object) -> BTreeMap<&'a str, Level> {
    let mut grants = BTreeMap::new();
    for held in store.grants(cloud) {
        grants.insert(held.holder, held.level);
    }
    if store.version == Version::V4_0 {
        for user in store.users.keys() {
            if names::is_external(user)
                && let Some(level) = store.effective_level(user, cloud)
            {
                grants.insert(user, level);
            }
        }
        grants.remove(EVERYONE);
    }
    grants.retain(|user, _| is_listed(store, user));
    grants
}

/// The cloud that a tag names, if it exists.
fn tagged(store: &Store, tag: &str) -> Result<Object, ApiError> {
    let cloud = Object::cloud(parse_tag("cloud", tag)?);
    if store.contains(&cloud) {
        Ok(cloud)
    } else {
        Err(ApiError::not_found(format!("{cloud} not found")))
    }
}

fn description() -> Value {
    json!({"type": "manual", "auth-types": ["empty"]})
}
