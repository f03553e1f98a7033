//! Reading and writing JAAS relation tuples.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_URL_SAFE, Engine};
use serde_json::{Value, json};

use super::Request;
use super::access::Action;
use super::wire::{ApiError, Fields, Reply, require};
use crate::juju::store::Store;
use crate::juju::tuples::{self, TagForm, Tuple};

const DEFAULT_PAGE_SIZE: usize = 50;

/// Adds or removes tuples. There are no per-item results, so one bad tuple fails them all.
pub(super) fn write(store: &mut Store, request: &Request<'_>, action: Action) -> Reply {
    let mut grants = BTreeSet::new();
    for item in request.params.list("tuples") {
        let grant = read_tuple(item).resolve(store).map_err(bad_request)?;
        require(store.administers(request.caller, &grant.target))?;
        let exists = store
            .levels(&grant.holder, &grant.target)
            .contains(&grant.level);
        if action == Action::Grant && exists {
            let message = format!("cannot write a tuple which already exists: {item}");
            return Err(ApiError::uncoded(message));
        }
        if action == Action::Revoke && !exists {
            let message = format!("cannot delete a tuple which does not exist: {item}");
            return Err(ApiError::uncoded(message));
        }
        if !grants.insert(grant) {
            return Err(ApiError::uncoded(format!(
                "duplicate tuple in write: {item}"
            )));
        }
    }
    for grant in grants {
        action.apply_to_tuple(store, &grant.holder, &grant.target, grant.level);
    }
    Ok(json!({}))
}

/// `ListRelationshipTuples`: one page of them.
pub(super) fn list(store: &Store, request: &Request<'_>) -> Reply {
    let mut found = matching(store, request)?;
    // The token is the last tuple sent, so a write between two pages neither repeats nor skips
    // another.
    let token = request.params.text("continuation_token");
    if !token.is_empty() {
        let Some(last) = decode_token(token) else {
            return Err(bad_request("invalid continuation token".into()));
        };
        found.retain(|tuple| *tuple > last);
    }
    found.sort();
    let asked = match request.params.count("page_size") {
        0 => DEFAULT_PAGE_SIZE,
        size => size,
    };
    let page_size = asked.min(store.settings.max_page_size);
    let has_more = found.len() > page_size;
    found.truncate(page_size);
    let mut reply = json!({});
    if let Some(last) = found.last() {
        reply["tuples"] = json!(found);
        if has_more {
            reply["continuation_token"] = BASE64_URL_SAFE.encode(json!(last).to_string()).into();
        }
    }
    Ok(reply)
}

fn decode_token(token: &str) -> Option<Tuple> {
    let bytes = BASE64_URL_SAFE.decode(token).ok()?;
    serde_json::from_slice(&bytes).ok()
}

/// The tuples that pass a request's filter. Only a superuser may ask for all of them.
fn matching(store: &Store, request: &Request<'_>) -> Result<Vec<Tuple>, ApiError> {
    let filter = read_tuple(&request.params["tuple"]);
    let form = if request.params.flag("resolve_uuids") {
        TagForm::Name
    } else {
        TagForm::Uuid
    };
    if filter.target_object.is_empty() {
        require(store.is_superuser(request.caller))?;
        if !(filter.object.is_empty() && filter.relation.is_empty()) {
            return Err(bad_request("target object not specified".into()));
        }
        let mut found = Vec::new();
        for object in store.objects() {
            found.extend(tuples::on(store, object, form));
        }
        return Ok(found);
    }
    let target = tuples::target(store, &filter.target_object).map_err(bad_request)?;
    require(store.administers(request.caller, &target))?;
    let mut found = tuples::on(store, &target, form);
    if !filter.object.is_empty() {
        let holder = tuples::holder(store, &filter.object).map_err(bad_request)?;
        let tag = tuples::holder_tag(store, &holder, form);
        found.retain(|tuple| tuple.object == tag);
    }
    if !filter.relation.is_empty() {
        found.retain(|tuple| tuple.relation == filter.relation);
    }
    Ok(found)
}

fn read_tuple(item: &Value) -> Tuple {
    Tuple {
        object: item.text("object").into(),
        relation: item.text("relation").into(),
        target_object: item.text("target_object").into(),
    }
}

fn bad_request(message: String) -> ApiError {
    ApiError::new("bad request", message)
}
