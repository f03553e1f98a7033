//! Models and their users.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use super::wire::{Answer, UserList, UserRow, answer, single_entity};
use crate::connect::{BulkItem, BulkReply, CallError, Client, Facade, null_as_empty};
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

/// The models that the login can see.
pub(super) type Models = BTreeMap<ObjectName, Model>;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Model {
    name: String,
    pub uuid: String,
    /// `caas` for a model on Kubernetes.
    #[serde(default, rename = "type")]
    substrate: String,
    #[serde(default)]
    owner_tag: String,
    /// Takes the place of `owner-tag` in 4.0.
    qualifier: Option<String>,
}

impl Model {
    pub fn has_machines(&self) -> bool {
        self.substrate != "caas"
    }

    fn full_name(&self) -> ObjectName {
        let owner = match &self.qualifier {
            Some(qualifier) => qualifier,
            None => self.owner_tag.strip_prefix("user-").unwrap_or_default(),
        };
        ObjectName::new(MODEL, format!("{owner}/{}", self.name))
    }
}

pub(super) async fn list(client: &Client) -> Result<Models, CallError> {
    let params = json!({"tag": tags::user(&client.peer.login.name)});
    let list: ModelList = client.query(Facade::MODELS, "ListModels", params).await?;
    let mut models = Models::new();
    for ModelRow { model } in list.rows {
        models.insert(model.full_name(), model);
    }
    Ok(models)
}

/// The users of one model. Two calls show them, and each fails where the other works:
///
/// - `ModelUserInfo` refuses a superuser who holds no grant on the model.
/// - `ModelInfo` fails if the model's cloud credential cannot be loaded, and in 4.0 may show a
///   model's admin nobody else.
///
/// Each model gets a call of its own, since one that has just been destroyed would fail a call for
/// all of them.
pub(super) async fn users(client: &Client, uuid: &str) -> Result<Answer<Vec<UserRow>>, CallError> {
    let has_user_info = client.peer.version_of(Facade::USERS)? >= 3;
    if has_user_info && !client.peer.login.is_superuser {
        return answer(model_user_info(client, uuid).await);
    }
    let from_model_info = answer(model_info(client, uuid).await)?;
    if from_model_info.is_err()
        && has_user_info
        && let Ok(users) = answer(model_user_info(client, uuid).await)?
    {
        return Ok(Ok(users));
    }
    Ok(from_model_info)
}

async fn model_user_info(client: &Client, uuid: &str) -> Result<Vec<UserRow>, CallError> {
    let params = single_entity(tags::model(uuid));
    let reply: BulkReply<BulkItem<UserRow>> =
        client.query(Facade::USERS, "ModelUserInfo", params).await?;
    reply.into_all()
}

async fn model_info(client: &Client, uuid: &str) -> Result<Vec<UserRow>, CallError> {
    let params = single_entity(tags::model(uuid));
    let reply: BulkReply<BulkItem<UserList>> =
        client.query(Facade::MODELS, "ModelInfo", params).await?;
    Ok(reply.into_single()?.users)
}
