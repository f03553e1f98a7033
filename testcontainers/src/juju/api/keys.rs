//! Listing a model's SSH keys, on the model's own endpoint.

use super::wire::{Fields, Reply, entity_tags, nullable, require, results};
use super::{Request, backing, models};
use crate::juju::Version;
use crate::juju::store::Store;

/// `ListKeys`. The names that it is given decide only how many times the list is repeated: before
/// 4.0 it is the model's, and in 4.0 the caller's own.
pub(super) fn list(store: &Store, request: &Request<'_>, model_uuid: &str) -> Reply {
    let model = models::of_endpoint(store, model_uuid)?;
    backing::dial(store, model)?;
    require(store.can_see(request.caller, model))?;
    let sees_keys = store.version != Version::V4_0 || request.caller == model.model_owner();
    let mut lines = Vec::new();
    if sees_keys && let Some(settings) = store.model_settings.get(model) {
        for key in settings.ssh_keys.iter().filter(|key| !key.is_internal()) {
            lines.push(if request.params.flag("mode") {
                key.line.clone().into()
            } else {
                key.fingerprint().into()
            });
        }
    }
    let names = entity_tags(&request.params["entities"]);
    Ok(results(names.map(|_| Ok(nullable(lines.clone())))))
}
