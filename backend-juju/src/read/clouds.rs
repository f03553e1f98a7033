//! Clouds and their users.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::wire::{Item, Results, Seen, UserRow, WithUsers, entity, seen};
use crate::connect::{CallError, Client, Facade, list};
use crate::kinds::CLOUD;
use crate::names::{self, Name};

#[derive(Deserialize)]
struct Listing {
    #[serde(default, deserialize_with = "list")]
    clouds: BTreeMap<String, IgnoredAny>,
}

/// Every cloud that the login can see.
pub(super) async fn list_all(client: &Client) -> Result<Vec<Name>, CallError> {
    let listing: Listing = client.read(Facade::CLOUDS, "Clouds", json!({})).await?;
    Ok(listing
        .clouds
        .keys()
        .filter_map(|tag| tag.strip_prefix("cloud-"))
        .map(|name| Name::new(CLOUD, name))
        .collect())
}

pub(super) async fn users(
    client: &Client,
    cloud: &Name,
) -> Result<Option<Vec<UserRow>>, CallError> {
    let reply = client
        .read::<Results<Item<WithUsers>>>(
            Facade::CLOUDS,
            "CloudInfo",
            entity(names::cloud_tag(&cloud.text)),
        )
        .await;
    Ok(match seen(reply.and_then(Results::into_only))? {
        Seen::Yes(cloud) => Some(cloud.users),
        // Juju says this of an empty list, even to a superuser.
        Seen::Denied => Some(Vec::new()),
        Seen::Missing => None,
    })
}
