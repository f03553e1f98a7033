//! Listing models and their users.

use serde_json::{Value, json};

use super::wire::{
    ApiError, Fields, Reply, TIMESTAMP, entity_tags, items, keyed, nullable, require, results,
    untag,
};
use super::{Endpoint, Request, is_listed, user_row};
use crate::juju::estate::Estate;
use crate::juju::level::Level;
use crate::juju::{Object, Version};

pub(super) fn target(estate: &Estate, _: &Request<'_>, change: &Value) -> Result<Object, ApiError> {
    tagged(estate, change.text("model-tag")).cloned()
}

pub(super) fn list(estate: &Estate, request: &Request<'_>) -> Reply {
    let user = subject(estate, request, "tag")?;
    let models = estate
        .all("model")
        .filter(|model| estate.can_see(&user, model));
    let rows = models
        .map(|model| json!({"model": identity(estate, request, model), "last-connection": null}));
    Ok(keyed("user-models", nullable(rows.collect())))
}

pub(super) fn summaries(estate: &Estate, request: &Request<'_>) -> Reply {
    let user = subject(estate, request, "user-tag")?;
    let all = request.params.flag("all");
    require(!all || estate.version != Version::V4_0 || estate.is_superuser(request.caller))?;
    let sees_all = all && estate.is_superuser(&user);
    let models = estate
        .all("model")
        .filter(|model| sees_all || estate.inherited(&user, model).is_some());
    Ok(results(models.map(|model| {
        let mut summary = description(estate, request, model);
        summary["user-access"] = estate
            .inherited(&user, model)
            .map_or("", Level::name)
            .into();
        Ok(summary)
    })))
}

pub(super) fn info(estate: &Estate, request: &Request<'_>) -> Value {
    results(entity_tags(request.params).map(|tag| {
        let model = visible(estate, request.caller, tag)?;
        let sees_everyone = match estate.version {
            Version::V4_0 => estate.is_superuser(request.caller),
            _ => estate.administers(request.caller, model),
        };
        let mut info = description(estate, request, model);
        info["users"] = nullable(users(estate, request.caller, model, sees_everyone));
        Ok(info)
    }))
}

pub(super) fn user_info(estate: &Estate, request: &Request<'_>) -> Reply {
    let mut rows = Vec::new();
    for tag in entity_tags(request.params) {
        let model = visible(estate, request.caller, tag)?;
        let sees_everyone =
            estate.version.is_classic() || estate.administers(request.caller, model);
        rows.extend(users(estate, request.caller, model, sees_everyone));
    }
    Ok(results(rows.into_iter().map(Ok)))
}

pub(super) fn api_info(endpoint: &Endpoint, request: &Request<'_>) -> Value {
    let info = json!({"addresses": [endpoint.address.to_string()], "cacert": endpoint.ca_pem});
    items(entity_tags(request.params).map(|_| Ok(info.clone())))
}

fn tagged<'a>(estate: &'a Estate, tag: &str) -> Result<&'a Object, ApiError> {
    let uuid = untag("model", tag)?;
    let model = estate
        .with_uuid(uuid)
        .filter(|object| matches!(object, Object::Model(_)));
    model.ok_or_else(|| ApiError::not_found(format!("model {uuid:?} not found")))
}

fn visible<'a>(estate: &'a Estate, caller: &str, tag: &str) -> Result<&'a Object, ApiError> {
    let model = match tagged(estate, tag) {
        Err(error) if error.code == "not found" && estate.version != Version::V4_0 => {
            Err(ApiError::denied())
        }
        other => other,
    }?;
    require(estate.can_see(caller, model))?;
    Ok(model)
}

/// The user whose models are asked for. Only a superuser may ask about another.
fn subject(estate: &Estate, request: &Request<'_>, key: &str) -> Result<String, ApiError> {
    let user = estate.key(untag("user", request.params.text(key))?);
    require(user == request.caller || estate.is_superuser(request.caller))?;
    Ok(user)
}

fn identity(estate: &Estate, request: &Request<'_>, model: &Object) -> Value {
    let (owner, name) = model.owner_and_name();
    let mut identity = json!({"name": name, "uuid": estate.uuid(model), "type": "iaas"});
    if request.facade_version >= 11 {
        identity["qualifier"] = owner.into();
    } else {
        identity["owner-tag"] = format!("user-{owner}").into();
    }
    identity
}

fn description(estate: &Estate, request: &Request<'_>, model: &Object) -> Value {
    let mut description = identity(estate, request, model);
    description["controller-uuid"] = estate.uuid(&Object::Controller).into();
    description["is-controller"] = (model.name() == "admin/controller").into();
    description["cloud-tag"] = format!(
        "cloud-{}",
        estate.all("cloud").next().map_or("localhost", Object::name)
    )
    .into();
    description["life"] = "alive".into();
    description["status"] = json!({"status": "available", "info": "", "since": TIMESTAMP});
    description["agent-version"] = estate.version.release().into();
    description
}

fn users(estate: &Estate, caller: &str, model: &Object, sees_everyone: bool) -> Vec<Value> {
    let grants = estate
        .grants(model)
        .filter(|(user, _)| is_listed(estate, user) && (sees_everyone || *user == caller));
    let row = |(user, level): (&str, Level)| {
        let as_typed = estate.user(user).map_or(user, |record| &record.name);
        let mut row = user_row(estate, user, as_typed, level.name());
        row["model-tag"] = format!("model-{}", estate.uuid(model)).into();
        row["last-connection"] = Value::Null;
        row
    };
    grants.map(row).collect()
}
