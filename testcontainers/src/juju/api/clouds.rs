//! Listing clouds and their users.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::wire::{ApiError, Fields, entity_tags, keyed, require, results, untag};
use super::{Request, is_listed, user_row};
use crate::juju::estate::Estate;
use crate::juju::level::Level;
use crate::juju::names::{self, EVERYONE};
use crate::juju::{Object, Version};

pub(super) fn target(estate: &Estate, _: &Request<'_>, change: &Value) -> Result<Object, ApiError> {
    tagged(estate, change.text("cloud-tag"))
}

pub(super) fn list(estate: &Estate, request: &Request<'_>) -> Value {
    let clouds = estate
        .all("cloud")
        .filter(|cloud| estate.can_see(request.caller, cloud));
    keyed(
        "clouds",
        clouds
            .map(|cloud| (format!("cloud-{}", cloud.name()), description()))
            .collect(),
    )
}

pub(super) fn info(estate: &Estate, request: &Request<'_>) -> Value {
    results(entity_tags(request.params).map(|tag| {
        let cloud = tagged(estate, tag)?;
        let mut grants = listed_grants(estate, &cloud);
        if !estate.administers(request.caller, &cloud) {
            grants.retain(|user, _| *user == request.caller);
        }
        // Juju takes an empty list for a lack of access, even when a superuser asks.
        require(
            !grants.is_empty()
                || (estate.version == Version::Jaas && estate.can_see(request.caller, &cloud)),
        )?;
        let mut info = description();
        info["users"] = grants
            .into_iter()
            .map(|(user, level)| user_row(estate, user, user, level.name()))
            .collect();
        Ok(info)
    }))
}

fn listed_grants<'a>(estate: &'a Estate, cloud: &Object) -> BTreeMap<&'a str, Level> {
    let mut grants: BTreeMap<_, _> = estate.grants(cloud).collect();
    if estate.version == Version::V4_0 {
        let external = estate.users.keys().filter(|user| names::is_external(user));
        grants.extend(
            external.filter_map(|user| Some((user.as_str(), estate.inherited(user, cloud)?))),
        );
        grants.remove(EVERYONE);
    }
    grants.retain(|user, _| is_listed(estate, user));
    grants
}

fn tagged(estate: &Estate, tag: &str) -> Result<Object, ApiError> {
    let cloud = Object::cloud(untag("cloud", tag)?);
    if estate.contains(&cloud) {
        Ok(cloud)
    } else {
        Err(ApiError::not_found(format!("{cloud} not found")))
    }
}

fn description() -> Value {
    json!({"type": "manual", "auth-types": ["empty"]})
}
