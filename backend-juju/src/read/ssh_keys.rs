//! The SSH keys that Juju 2 and 3 copy to a model's machines, where they outlast any revoke.
//!
//! Juju 4 shows a login only its own keys, and JAAS would have to reach every backing controller.

use futures_util::{StreamExt, stream};
use regrant_core::Result;
use serde_json::json;

use super::models::Models;
use crate::connect::{BulkItem, BulkReply, Client, Facade};
use crate::facts::{Facts, Part};

/// Each model takes a connection and a login of its own, which cost the controller more than a call.
const MODELS_AT_ONCE: usize = 8;

/// Adds the keys to the models in `facts`.
pub(super) async fn read(client: &Client, models: &Models, facts: &mut Facts) {
    let mut reads = Vec::new();
    for (name, model) in models {
        if model.has_machines() {
            reads.push(async move { (name, list(client, &model.uuid).await) });
        }
    }
    let mut answers = stream::iter(reads).buffer_unordered(MODELS_AT_ONCE);
    while let Some((name, keys)) = answers.next().await {
        match keys {
            Ok(keys) => facts.objects.entry(name.clone()).or_default().ssh_keys = Some(keys),
            Err(error) => facts.note_unread(name, Part::SshKeys, error.headline()),
        }
    }
}

async fn list(controller: &Client, model_uuid: &str) -> Result<Vec<String>> {
    let model = controller.connect_to_model(model_uuid).await?;
    // The keys belong to the model, so any name gets the same list. `mode` asks for fingerprints.
    let login = &controller.peer.login.name;
    let params = json!({"entities": {"entities": [{"tag": login}]}, "mode": false});
    let reply = model.query(Facade::KEYS, "ListKeys", params).await;
    let keys = reply.and_then(BulkReply::<BulkItem<Vec<String>>>::into_single_list);
    keys.map_err(|error| model.explain(error))
}
