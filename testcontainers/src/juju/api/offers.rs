//! Finding and listing offers.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::offer_details::{Query, bare_name, details};
use super::offer_names::matches;
use super::wire::{ApiError, Fields, Reply, keyed, nullable, require};
use super::{Request, backing};
use crate::juju::names::OfferUrl;
use crate::juju::store::Store;
use crate::juju::{Object, Version};

/// The offers of one model whose names match `offer`.
struct Filter<'a> {
    owner: &'a str,
    model: &'a str,
    offer: &'a str,
}

/// An offer that was asked for by URL, and where its result goes in the reply.
struct Lookup {
    slot: usize,
    offer: Object,
}

/// What a search remembers a model by. Juju leaves out the owner, so a second owner's model of the
/// same name resolves to the first one's.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ModelKey<'a> {
    name: &'a str,
    owner: Option<&'a str>,
}

/// The offer that a change names. A controller prefix is ignored.
pub(super) fn target(
    store: &Store,
    request: &Request<'_>,
    change: &Value,
) -> Result<Object, ApiError> {
    let url = parse(change.text("offer-url"))?;
    let model = model_named(store, url.owner.unwrap_or(request.caller), url.model)?;
    let name = match url.endpoint {
        Some(endpoint) if store.version != Version::V4_0 => format!("{}:{endpoint}", url.offer),
        _ => url.offer.into(),
    };
    let offer = Object::offer(format!("{}.{name}", model.name()));
    if store.contains(&offer) {
        Ok(offer)
    } else {
        Err(no_offer(&name))
    }
}

/// `ListApplicationOffers`.
pub(super) fn list(store: &Store, request: &Request<'_>) -> Reply {
    let filters = filters(request);
    if filters.is_empty() {
        return Err(ApiError::uncoded("at least one offer filter is required"));
    }
    search_reply(store, request.caller, &filters, Query::List)
}

/// `FindApplicationOffers`. A lone filter with no model stands for every model.
pub(super) fn find(store: &Store, request: &Request<'_>) -> Reply {
    backing::dial_all(store)?;
    let mut filters = filters(request);
    if let [
        Filter {
            model: "", offer, ..
        },
    ] = filters[..]
    {
        filters.clear();
        for model in store.all("model") {
            filters.push(Filter {
                owner: model.model_owner(),
                model: model.model_name(),
                offer,
            });
        }
    }
    search_reply(store, request.caller, &filters, Query::Find)
}

fn search_reply(store: &Store, caller: &str, filters: &[Filter<'_>], query: Query) -> Reply {
    let mut rows = Vec::new();
    for offer in search(store, caller, filters, query)? {
        rows.push(details(store, caller, offer, query));
    }
    Ok(keyed("results", nullable(rows)))
}

/// `ApplicationOffers`: one slot of the reply for each URL, though not always the URL's own.
pub(super) fn by_url(store: &Store, request: &Request<'_>) -> Reply {
    let urls = request.params.list("offer-urls");
    let mut slots = vec![json!({}); urls.len()];
    let mut filters = Vec::new();
    let mut lookups: Vec<Lookup> = Vec::new();
    for (index, url) in urls.iter().enumerate() {
        let filter = match local_filter(url.as_str().unwrap_or_default(), request.caller) {
            Ok(filter) => filter,
            Err(error) => {
                slots[index]["error"] = error.to_json();
                continue;
            }
        };
        let offer = Object::offer(format!(
            "{}/{}.{}",
            filter.owner, filter.model, filter.offer
        ));
        // 4.0 answers a repeated URL only in its last slot.
        if store.version == Version::V4_0 {
            lookups.retain(|earlier| earlier.offer != offer);
        }
        // Its predecessors count only the URLs that they accepted, so a bad one shifts the rest.
        let slot = if store.version.is_before_4_0() {
            filters.len()
        } else {
            index
        };
        lookups.push(Lookup { slot, offer });
        filters.push(filter);
    }
    let found = search(store, request.caller, &filters, Query::Find)?;
    for Lookup { slot, offer } in lookups {
        if found.binary_search(&&offer).is_ok() {
            slots[slot]["result"] = details(store, request.caller, &offer, Query::Find);
        } else {
            slots[slot]["error"] = no_offer(offer.name()).to_json();
        }
    }
    Ok(keyed("results", slots.into()))
}

/// The filter for a URL that names neither a controller nor an endpoint.
fn local_filter<'a>(text: &'a str, caller: &'a str) -> Result<Filter<'a>, ApiError> {
    match parse(text)? {
        OfferUrl {
            controller: Some(_),
            ..
        } => Err(ApiError::unsupported(
            "query for non-local application offers",
        )),
        OfferUrl {
            endpoint: Some(_), ..
        } => Err(ApiError::uncoded(format!(
            "{text:?} shouldn't include endpoint"
        ))),
        url => Ok(Filter {
            owner: url.owner.unwrap_or(caller),
            model: url.model,
            offer: url.offer,
        }),
    }
}

fn parse(url: &str) -> Result<OfferUrl<'_>, ApiError> {
    OfferUrl::parse(url)
        .ok_or_else(|| ApiError::new("not valid", format!("offer URL {url:?} not valid")))
}

fn no_offer(name: &str) -> ApiError {
    ApiError::not_found(format!("application offer {name:?} not found"))
}

fn model_named(store: &Store, owner: &str, name: &str) -> Result<Object, ApiError> {
    let model = Object::model(format!("{owner}/{name}"));
    if store.contains(&model) {
        Ok(model)
    } else {
        Err(ApiError::not_found(format!("{model} not found")))
    }
}

/// A call's filters. The owner's key depends on the facade's version. The other version's key is
/// ignored, like any unknown key, and the owner is then the caller.
fn filters<'a>(request: &Request<'a>) -> Vec<Filter<'a>> {
    let owner_key = if request.facade_version >= 6 {
        "model-qualifier"
    } else {
        "owner-name"
    };
    let mut filters = Vec::new();
    for filter in request.params.list("Filters") {
        let owner = match filter.text(owner_key) {
            "" => request.caller,
            owner => owner,
        };
        filters.push(Filter {
            owner,
            model: filter.text("model-name"),
            offer: filter.text("offer-name"),
        });
    }
    filters
}

/// The offers that match any filter and that the caller can see, sorted.
fn search<'a>(
    store: &'a Store,
    caller: &str,
    filters: &[Filter<'_>],
    query: Query,
) -> Result<Vec<&'a Object>, ApiError> {
    let mut models: BTreeMap<ModelKey<'_>, Object> = BTreeMap::new();
    let mut found = Vec::new();
    for filter in filters {
        if filter.model.is_empty() {
            return Err(ApiError::uncoded(
                "application offer filter must specify a model name",
            ));
        }
        let key = ModelKey {
            name: filter.model,
            owner: if store.version == Version::Jaas {
                Some(filter.owner)
            } else {
                None
            },
        };
        let model = match models.get(&key) {
            Some(model) => model.clone(),
            None => model_named(store, filter.owner, filter.model)?,
        };
        // JAAS refuses nobody, and just leaves out what the caller cannot read.
        if query == Query::List && store.version != Version::Jaas {
            require(store.administers(caller, &model))?;
        }
        check_listable(store, &model)?;
        for offer in store.offers_in(&model) {
            if matches(store.version, filter.offer, bare_name(offer))
                && store.can_see(caller, offer)
            {
                found.push(offer);
            }
        }
        models.insert(key, model);
    }
    found.sort();
    found.dedup();
    Ok(found)
}

/// Fails if a model's offers cannot be read, which fails the whole call.
fn check_listable(store: &Store, model: &Object) -> Result<(), ApiError> {
    backing::dial(store, model)?;
    match store.model_settings.get(model) {
        // The code is that of a missing model, but it is a look-up of a user that has failed.
        Some(settings) if settings.offer_listing_fails => Err(ApiError::not_found(format!(
            "user {:?} not found",
            model.model_owner()
        ))),
        _ => Ok(()),
    }
}
