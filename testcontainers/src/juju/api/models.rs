//! Listing models and their users.

use serde_json::{Value, json};

use super::wire::{
    ApiError, Fields, Reply, TIMESTAMP, entity_tags, items, keyed, nullable, parse_tag, require,
    results,
};
use super::{Endpoint, Request, backing, listed_grants, user_asked_about, user_row};
use crate::juju::level::name_or_empty;
use crate::juju::store::{HeldLevel, Store};
use crate::juju::{Object, Version};

/// JAAS starts from an OpenFGA listing, which stops here and does not say so.
const JAAS_MODEL_LIMIT: usize = 1000;

/// The model that a change in `ModifyModelAccess` names.
pub(super) fn target(store: &Store, _: &Request<'_>, change: &Value) -> Result<Object, ApiError> {
    tagged(store, change.text("model-tag")).cloned()
}

/// `ListModels`: those that a user can see.
pub(super) fn list(store: &Store, request: &Request<'_>) -> Reply {
    let user = user_asked_about(store, request, request.params.text("tag"))?;
    let mut rows = Vec::new();
    for model in store.all("model") {
        if store.version == Version::Jaas && rows.len() == JAAS_MODEL_LIMIT {
            break;
        }
        if store.can_see(&user, model) {
            backing::dial(store, model)?;
            rows.push(json!({"model": identity(store, request, model), "last-connection": null}));
        }
    }
    Ok(keyed("user-models", nullable(rows)))
}

/// `ListModelSummaries`: the models on which a user has a level, or with `all`, every model for a
/// superuser.
pub(super) fn summaries(store: &Store, request: &Request<'_>) -> Reply {
    let user = user_asked_about(store, request, request.params.text("user-tag"))?;
    let all = request.params.flag("all");
    if all && store.version == Version::V4_0 {
        require(store.is_superuser(request.caller))?;
    }
    let sees_all = all && store.is_superuser(&user);
    let mut summaries = Vec::new();
    for model in store.all("model") {
        let level = store.effective_level(&user, model);
        if sees_all || level.is_some() {
            let mut summary = description(store, request, model);
            summary["user-access"] = name_or_empty(level).into();
            summaries.push(Ok(summary));
        }
    }
    Ok(results(summaries))
}

/// `ModelInfo`. In 4.0 only a superuser sees a model's other users; elsewhere its admins do too.
pub(super) fn info(store: &Store, request: &Request<'_>) -> Value {
    results(entity_tags(request.params).map(|tag| info_of(store, request, tag)))
}

fn info_of(store: &Store, request: &Request<'_>, tag: &str) -> Reply {
    let model = visible(store, request.caller, tag)?;
    backing::dial(store, model)?;
    if store
        .model_settings
        .get(model)
        .is_some_and(|settings| settings.broken_credential)
    {
        return Err(ApiError::uncoded(
            "cannot load the model's cloud credential",
        ));
    }
    let sees_everyone = match store.version {
        Version::V4_0 => store.is_superuser(request.caller),
        _ => store.administers(request.caller, model),
    };
    let mut users = Vec::new();
    for held in listed_grants(store, model) {
        if sees_everyone || held.holder == request.caller {
            users.push(model_user_row(store, model, &held));
        }
    }
    let mut info = description(store, request, model);
    info["users"] = nullable(users);
    Ok(info)
}

/// `ModelUserInfo`: one result for each user of each model. Before 4.0, anyone with a level on a
/// model sees all of its users.
pub(super) fn user_info(store: &Store, request: &Request<'_>) -> Reply {
    let mut rows = Vec::new();
    for tag in entity_tags(request.params) {
        let model = visible(store, request.caller, tag)?;
        // This call has no case for superusers, so one with no grant on the model is refused.
        require(store.effective_level(request.caller, model).is_some())?;
        let sees_everyone =
            store.version.is_before_4_0() || store.administers(request.caller, model);
        for held in listed_grants(store, model) {
            if sees_everyone || held.holder == request.caller {
                rows.push(Ok(model_user_row(store, model, &held)));
            }
        }
    }
    Ok(results(rows))
}

/// `ControllerAPIInfoForModels`: this controller's own address, whichever model is asked for.
pub(super) fn api_info(endpoint: &Endpoint, request: &Request<'_>) -> Value {
    let info = json!({"addresses": [endpoint.address.to_string()], "cacert": endpoint.ca_pem});
    items(entity_tags(request.params).map(|_| Ok(info.clone())))
}

/// The model whose endpoint was dialled, unless it does not exist or has since been destroyed.
pub(super) fn of_endpoint<'a>(store: &'a Store, uuid: &str) -> Result<&'a Object, ApiError> {
    match store.with_uuid(uuid) {
        Some(model @ Object::Model(_)) => Ok(model),
        _ => Err(ApiError::new(
            "model not found",
            format!("unknown model: {uuid:?}"),
        )),
    }
}

/// The model whose UUID is in a tag.
fn tagged<'a>(store: &'a Store, tag: &str) -> Result<&'a Object, ApiError> {
    let uuid = parse_tag("model", tag)?;
    let model = store
        .with_uuid(uuid)
        .filter(|object| matches!(object, Object::Model(_)));
    model.ok_or_else(|| ApiError::not_found(format!("model {uuid:?} not found")))
}

/// The model that a tag names, if the caller can see it. Only 4.0 tells a missing model from a
/// forbidden one.
fn visible<'a>(store: &'a Store, caller: &str, tag: &str) -> Result<&'a Object, ApiError> {
    let model = match tagged(store, tag) {
        Err(error) if error.code == "not found" && store.version != Version::V4_0 => {
            Err(ApiError::denied())
        }
        other => other,
    }?;
    require(store.can_see(caller, model))?;
    Ok(model)
}

/// The fields that name a model. Version 11 of the facade calls its owner a qualifier.
fn identity(store: &Store, request: &Request<'_>, model: &Object) -> Value {
    let owner = model.model_owner();
    let mut identity =
        json!({"name": model.model_name(), "uuid": store.uuid(model), "type": "iaas"});
    if request.facade_version >= 11 {
        identity["qualifier"] = owner.into();
    } else {
        identity["owner-tag"] = format!("user-{owner}").into();
    }
    identity
}

/// The fields that a model's summary and its info share.
fn description(store: &Store, request: &Request<'_>, model: &Object) -> Value {
    let mut description = identity(store, request, model);
    description["controller-uuid"] = store.uuid(&Object::Controller).into();
    description["is-controller"] = (model.name() == "admin/controller").into();
    let cloud = match store.all("cloud").next() {
        Some(cloud) => cloud.name(),
        None => "localhost",
    };
    description["cloud-tag"] = format!("cloud-{cloud}").into();
    description["life"] = "alive".into();
    description["status"] = json!({"status": "available", "info": "", "since": TIMESTAMP});
    description["agent-version"] = store.version.release().into();
    description
}

/// A row of a model's `users`, which spells the name as it was first typed.
fn model_user_row(store: &Store, model: &Object, held: &HeldLevel<'_>) -> Value {
    let as_typed = match store.user(held.holder) {
        Some(user) => &user.name,
        None => held.holder,
    };
    let mut row = user_row(store, held.holder, as_typed, held.level.name());
    row["model-tag"] = format!("model-{}", store.uuid(model)).into();
    row["last-connection"] = Value::Null;
    row
}
