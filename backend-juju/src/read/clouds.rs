//! Clouds and their users.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::Selection;
use super::wire::{Answer, UserList, UserRow, answer, single_entity};
use crate::connect::{BulkItem, BulkReply, CallError, Client, Facade, null_as_empty};
use crate::kinds::CLOUD;
use crate::names::{ObjectName, tags};

#[derive(Deserialize)]
struct CloudList {
    /// The clouds by their tags.
    #[serde(default, deserialize_with = "null_as_empty")]
    clouds: BTreeMap<String, IgnoredAny>,
}

/// Every cloud that the login can see. A selection without clouds spares the call.
pub(super) async fn list_if_selected(
    client: &Client,
    selection: &Selection,
) -> Result<Vec<ObjectName>, CallError> {
    if !selection.includes_kind(CLOUD) {
        return Ok(Vec::new());
    }
    let list: CloudList = client.query(Facade::CLOUDS, "Clouds", json!({})).await?;
    let mut clouds = Vec::new();
    for tag in list.clouds.keys() {
        if let Some(name) = tag.strip_prefix("cloud-") {
            clouds.push(ObjectName::new(CLOUD, name));
        }
    }
    Ok(clouds)
}

/// The users of one cloud.
pub(super) async fn users(
    client: &Client,
    cloud: &ObjectName,
) -> Result<Answer<Vec<UserRow>>, CallError> {
    let params = single_entity(tags::cloud(&cloud.text));
    let reply: BulkReply<BulkItem<UserList>> =
        match answer(client.query(Facade::CLOUDS, "CloudInfo", params).await)? {
            Ok(reply) => reply,
            Err(rejection) => return Ok(Err(rejection)),
        };
    Ok(match answer(reply.into_single())? {
        Ok(list) => Ok(list.users),
        // In place of an empty list, the item says "denied", even to a superuser. To anyone else
        // the list is empty if they hold nothing, and they then do not administer the cloud.
        Err(rejection) if rejection.is_denied() => Ok(Vec::new()),
        Err(rejection) => Err(rejection),
    })
}
