//! Models and their users.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use super::wire::{ListedObject, Lookup, UserList, UserRow, single_entity};
use crate::connect::{BulkItem, BulkReply, CallError, Client, Facade, null_as_empty};
use crate::flavour::Flavour;
use crate::kinds::MODEL;
use crate::names::{ObjectName, tags};

#[derive(Deserialize)]
struct ModelList {
    #[serde(rename = "user-models", default, deserialize_with = "null_as_empty")]
    rows: Vec<ModelRow>,
}

#[derive(Deserialize)]
struct ModelRow {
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

impl Model {
    fn full_name(&self) -> ObjectName {
        let owner = match &self.qualifier {
            Some(qualifier) => qualifier,
            None => self.owner_tag.strip_prefix("user-").unwrap_or_default(),
        };
        ObjectName::new(MODEL, format!("{owner}/{}", self.name))
    }
}

/// Every model that the login can see, with its UUID.
pub(super) async fn list(client: &Client) -> Result<BTreeMap<ObjectName, String>, CallError> {
    let params = json!({"tag": tags::user(&client.peer.login.name)});
    let list: ModelList = client.query(Facade::MODELS, "ListModels", params).await?;
    let mut uuids = BTreeMap::new();
    for ModelRow { model } in list.rows {
        uuids.insert(model.full_name(), model.uuid);
    }
    Ok(uuids)
}

/// Reads one model. It gives `None` if the model was destroyed after it was listed, which the
/// server reports as either denied or missing.
pub(super) async fn read(
    client: &Client,
    name: &ObjectName,
    uuid: &str,
) -> Result<Option<ListedObject>, CallError> {
    let mut model = ListedObject::new(name.clone(), Vec::new());
    model.details.uuid = Some(uuid.to_owned());
    // JAAS's levels come from its tuples.
    if client.peer.flavour == Flavour::Jaas {
        return Ok(Some(model));
    }
    let Lookup::Found(users) = Lookup::from_reply(users(client, uuid).await)? else {
        return Ok(None);
    };
    model.users = users;
    Ok(Some(model))
}

/// Each model gets a call of its own, since one that has just been destroyed would fail a call for
/// all of them.
async fn users(client: &Client, uuid: &str) -> Result<Vec<UserRow>, CallError> {
    let params = single_entity(tags::model(uuid));
    if client.peer.version_of(Facade::USERS)? >= 3 {
        let reply: BulkReply<BulkItem<UserRow>> =
            client.query(Facade::USERS, "ModelUserInfo", params).await?;
        return reply.into_all();
    }
    // This is the last resort: it is far heavier, and in 4.0 may show a model's admin nobody else.
    let reply: BulkReply<BulkItem<UserList>> =
        client.query(Facade::MODELS, "ModelInfo", params).await?;
    Ok(reply.into_single()?.users)
}
