//! Reading and writing JAAS relation tuples.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_URL_SAFE, Engine};
use serde_json::{Value, json};

use super::Request;
use super::wire::{ApiError, Fields, Reply, require};
use crate::juju::estate::Estate;
use crate::juju::tuples::{self, Tuple};

const DEFAULT_PAGE_SIZE: usize = 50;

/// Adds or removes tuples. There are no per-item results, so one bad tuple fails them all.
pub(super) fn write(estate: &mut Estate, request: &Request<'_>, present: bool) -> Reply {
    let mut grants = BTreeSet::new();
    for item in request.params.list("tuples") {
        let grant = read_tuple(item).resolve(estate).map_err(bad_request)?;
        require(estate.administers(request.caller, &grant.target))?;
        if estate
            .levels(&grant.holder, &grant.target)
            .contains(&grant.level)
            == present
        {
            let problem = if present {
                "write a tuple which already exists"
            } else {
                "delete a tuple which does not exist"
            };
            return Err(ApiError::uncoded(format!("cannot {problem}: {item}")));
        }
        if !grants.insert(grant) {
            return Err(ApiError::uncoded(format!(
                "duplicate tuple in write: {item}"
            )));
        }
    }
    for grant in grants {
        estate.set_tuple(&grant.holder, &grant.target, grant.level, present);
    }
    Ok(json!({}))
}

pub(super) fn list(estate: &Estate, request: &Request<'_>) -> Reply {
    let mut found = matching(estate, request)?;
    // The token is the last tuple sent, so a write between two pages neither repeats nor skips another.
    let token = request.params.text("continuation_token");
    if !token.is_empty() {
        let last = BASE64_URL_SAFE
            .decode(token)
            .ok()
            .and_then(|bytes| serde_json::from_slice::<Tuple>(&bytes).ok());
        let last = last.ok_or_else(|| bad_request("invalid continuation token".into()))?;
        found.retain(|tuple| *tuple > last);
    }
    found.sort();
    let asked = Some(request.params.count("page_size"))
        .filter(|size| *size > 0)
        .unwrap_or(DEFAULT_PAGE_SIZE);
    let page_size = asked.min(estate.settings.max_page_size);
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

fn matching(estate: &Estate, request: &Request<'_>) -> Result<Vec<Tuple>, ApiError> {
    let filter = read_tuple(&request.params["tuple"]);
    let by_name = request.params.flag("resolve_uuids");
    if filter.target_object.is_empty() {
        require(estate.is_superuser(request.caller))?;
        if !(filter.object.is_empty() && filter.relation.is_empty()) {
            return Err(bad_request("target object not specified".into()));
        }
        return Ok(estate
            .objects()
            .flat_map(|object| tuples::on(estate, object, by_name))
            .collect());
    }
    let target = tuples::target(estate, &filter.target_object).map_err(bad_request)?;
    require(estate.administers(request.caller, &target))?;
    let mut found = tuples::on(estate, &target, by_name);
    if !filter.object.is_empty() {
        let holder = tuples::holder(estate, &filter.object).map_err(bad_request)?;
        let tag = tuples::holder_tag(estate, &holder, by_name);
        found.retain(|tuple| tuple.object == tag);
    }
    found.retain(|tuple| filter.relation.is_empty() || tuple.relation == filter.relation);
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
