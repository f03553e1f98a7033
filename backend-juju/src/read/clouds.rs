//! Clouds and their users.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::Selection;
use super::wire::{ListedObject, Lookup, UserList, single_entity};
use crate::connect::{BulkItem, BulkReply, CallError, Client, Facade, null_as_empty};
use crate::flavour::Flavour;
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
    if !selection.includes_clouds() {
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

/// Reads one cloud. It gives `None` if the cloud was removed after it was listed.
pub(super) async fn read(
    client: &Client,
    cloud: &ObjectName,
) -> Result<Option<ListedObject>, CallError> {
    // JAAS's levels come from its tuples.
    if client.peer.flavour == Flavour::Jaas {
        return Ok(Some(ListedObject::new(cloud.clone(), Vec::new())));
    }
    let users = match Lookup::from_reply(cloud_info(client, cloud).await)? {
        Lookup::Found(list) => list.users,
        // Juju answers "denied" for an empty list of users, even to a superuser.
        Lookup::Denied => Vec::new(),
        Lookup::Missing => return Ok(None),
    };
    Ok(Some(ListedObject::new(cloud.clone(), users)))
}

async fn cloud_info(client: &Client, cloud: &ObjectName) -> Result<UserList, CallError> {
    let params = single_entity(tags::cloud(&cloud.text));
    let reply: BulkReply<BulkItem<UserList>> =
        client.query(Facade::CLOUDS, "CloudInfo", params).await?;
    reply.into_single()
}
