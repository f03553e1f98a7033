//! Listing JAAS relation tuples, a page at a time.

use base64::prelude::{BASE64_URL_SAFE, Engine};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::relations::read_tuple;
use super::wire::{ApiError, Fields, Reply};
use super::{Request, require_jaas_admin};
use crate::juju::store::Store;
use crate::juju::tags::{self, TagForm};
use crate::juju::tuples::{self, Tuple};

const DEFAULT_PAGE_SIZE: usize = 50;

/// A tuple's place in a listing. The continuation token is the last place sent, so a write between
/// two pages neither repeats nor skips another tuple.
#[derive(Deserialize, Serialize, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    /// Sorting by this first lets a page start at its target, and not at the first of all. It is
    /// empty for a stale tuple, so those are on the first page.
    target_uuid: String,
    /// Its tags are by UUID.
    tuple: Tuple,
}

/// `ListRelationshipTuples`.
pub(super) fn list(store: &Store, request: &Request<'_>) -> Reply {
    require_jaas_admin(store, request)?;
    let filter = read_filter(store, request)?;
    let after = read_token(request.params.text("continuation_token"))?;
    let page_size = match request.params.count("page_size") {
        0 => DEFAULT_PAGE_SIZE,
        size => size,
    };
    let page_size = page_size.min(store.settings.max_page_size);
    let mut places = find(store, filter.as_ref(), after.as_ref(), page_size + 1);
    let has_more = places.len() > page_size;
    places.truncate(page_size);

    let mut page = Vec::new();
    let mut errors = Vec::new();
    for Place { tuple, .. } in &places {
        // Only looking a name up shows that something has gone.
        if request.params.flag("resolve_uuids") {
            page.push(tuple.convert(store, TagForm::Name)?);
            errors.extend(lookup_error(store, "object", &tuple.object));
            errors.extend(lookup_error(store, "target", &tuple.target_object));
        } else {
            page.push(tuple.clone());
        }
    }
    let mut reply = json!({});
    if !page.is_empty() {
        reply["tuples"] = json!(page);
    }
    if !errors.is_empty() {
        reply["errors"] = errors.into();
    }
    if has_more {
        let token = BASE64_URL_SAFE.encode(json!(places.last()).to_string());
        reply["continuation_token"] = token.into();
    }
    Ok(reply)
}

/// A request's filter, with its tags by UUID. Without a target there is none: a relation is ignored.
fn read_filter(store: &Store, request: &Request<'_>) -> Result<Option<Tuple>, ApiError> {
    let filter = read_tuple(&request.params["tuple"]);
    if !filter.target_object.is_empty() {
        Ok(Some(filter.convert(store, TagForm::Uuid)?))
    } else if filter.object.is_empty() {
        Ok(None)
    } else {
        Err(ApiError::bad_request("target object not specified"))
    }
}

fn read_token(token: &str) -> Result<Option<Place>, ApiError> {
    if token.is_empty() {
        return Ok(None);
    }
    let bytes = BASE64_URL_SAFE.decode(token).unwrap_or_default();
    serde_json::from_slice(&bytes).map_err(|_| ApiError::bad_request("invalid continuation token"))
}

/// The tuples that pass a filter and come after a place, in order: at least `enough` of them, if
/// there are so many.
fn find(store: &Store, filter: Option<&Tuple>, after: Option<&Place>, enough: usize) -> Vec<Place> {
    let mut places = Vec::new();
    let mut consider = |target_uuid: &str, tuples: Vec<Tuple>| {
        for tuple in tuples {
            let place = Place {
                target_uuid: target_uuid.into(),
                tuple,
            };
            if Some(&place) > after && filter.is_none_or(|filter| passes(&place.tuple, filter)) {
                places.push(place);
            }
        }
        places.len()
    };
    consider("", store.stale_tuples.iter().cloned().collect());
    if let Some(filter) = filter {
        if let Ok(target) = tags::target(store, &filter.target_object) {
            consider(
                store.uuid(&target),
                tuples::on(store, &target, TagForm::Uuid),
            );
        }
    } else {
        let start = after.map_or("", |place| &place.target_uuid);
        for target in store.objects_from_uuid(start) {
            if consider(store.uuid(target), tuples::on(store, target, TagForm::Uuid)) >= enough {
                break;
            }
        }
    }
    places.sort();
    places
}

fn passes(tuple: &Tuple, filter: &Tuple) -> bool {
    tuple.target_object == filter.target_object
        && (filter.object.is_empty() || tuple.object == filter.object)
        && (filter.relation.is_empty() || tuple.relation == filter.relation)
}

/// The line in `errors` for one part of a tuple, if what it names has gone.
fn lookup_error(store: &Store, part: &str, tag: &str) -> Option<String> {
    if !tags::is_gone(store, tag) {
        return None;
    }
    let (kind, id) = tag.split_once('-')?;
    Some(format!(
        "failed to parse {part}: failed to fetch {kind} information: {id}"
    ))
}
