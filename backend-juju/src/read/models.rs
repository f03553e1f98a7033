//! Models and their users.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use super::wire::{Item, Results, Seen, UserRow, WithUsers, entity, seen};
use crate::connect::{CallError, Client, Facade, list};
use crate::kinds::MODEL;
use crate::names::{self, Name};

#[derive(Deserialize)]
struct Listing {
    #[serde(rename = "user-models", default, deserialize_with = "list")]
    models: Vec<Row>,
}

#[derive(Deserialize)]
struct Row {
    model: Model,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Model {
    name: String,
    uuid: String,
    #[serde(default)]
    owner_tag: String,
    /// Takes the place of `owner-tag` in 4.0.
    qualifier: Option<String>,
}

/// The UUID of every model that the login can see.
pub(super) async fn list_all(client: &Client) -> Result<BTreeMap<Name, String>, CallError> {
    let params = json!({"tag": names::user_tag(&client.peer.login)});
    let listing: Listing = client.read(Facade::MODELS, "ListModels", params).await?;
    let named = |Row { model }| {
        let owner = model
            .qualifier
            .as_deref()
            .or(model.owner_tag.strip_prefix("user-"))
            .unwrap_or_default();
        (
            Name::new(MODEL, format!("{owner}/{}", model.name)),
            model.uuid,
        )
    };
    Ok(listing.models.into_iter().map(named).collect())
}

/// One model a call, since one that has just been destroyed would fail a call for all.
pub(super) async fn users(client: &Client, uuid: &str) -> Result<Seen<Vec<UserRow>>, CallError> {
    let params = entity(names::model_tag(uuid));
    // `ModelInfo` is far heavier, and in 4.0 may show a model's admin nobody else.
    seen(if client.peer.version_of(Facade::USERS)? >= 3 {
        let reply = client
            .read::<Results<Item<UserRow>>>(Facade::USERS, "ModelUserInfo", params)
            .await;
        reply.and_then(|reply| reply.results.into_iter().map(Item::into_result).collect())
    } else {
        let reply = client
            .read::<Results<Item<WithUsers>>>(Facade::MODELS, "ModelInfo", params)
            .await;
        reply.and_then(Results::into_only).map(|model| model.users)
    })
}
