//! Finding and listing offers.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::wire::{ApiError, Fields, Reply, TIMESTAMP, keyed, nullable, require};
use super::{Request, is_listed, user_row};
use crate::juju::estate::{Estate, Relation};
use crate::juju::level::Level;
use crate::juju::names::{EVERYONE, OfferUrl};
use crate::juju::{Object, Version};

const CONSUMING_MODEL: &str = "model-00000000-cafe-4000-8000-000000000000";

struct Filter<'a> {
    owner: &'a str,
    model: &'a str,
    offer: &'a str,
}

/// The offer that a change names. A controller prefix is ignored.
pub(super) fn target(
    estate: &Estate,
    request: &Request<'_>,
    change: &Value,
) -> Result<Object, ApiError> {
    let url = parse(change.text("offer-url"))?;
    let model = model_named(estate, url.owner.unwrap_or(request.caller), url.model)?;
    let name = match url.endpoint {
        Some(endpoint) if estate.version != Version::V4_0 => format!("{}:{endpoint}", url.offer),
        _ => url.offer.into(),
    };
    let offer = Object::offer(format!("{}.{name}", model.name()));
    if estate.contains(&offer) {
        Ok(offer)
    } else {
        Err(no_offer(&name))
    }
}

pub(super) fn list(estate: &Estate, request: &Request<'_>) -> Reply {
    let filters = filters(request);
    if filters.is_empty() {
        return Err(ApiError::uncoded("at least one offer filter is required"));
    }
    let offers = search(estate, request.caller, &filters, true)?;
    Ok(keyed(
        "results",
        nullable(
            offers
                .into_iter()
                .map(|offer| details(estate, request, offer, true))
                .collect(),
        ),
    ))
}

pub(super) fn find(estate: &Estate, request: &Request<'_>) -> Reply {
    let mut filters = filters(request);
    if let [
        Filter {
            model: "", offer, ..
        },
    ] = filters[..]
    {
        let models = estate.all("model").map(Object::owner_and_name);
        filters = models
            .map(|(owner, model)| Filter {
                owner,
                model,
                offer,
            })
            .collect();
    }
    let offers = search(estate, request.caller, &filters, false)?;
    Ok(keyed(
        "results",
        nullable(
            offers
                .into_iter()
                .map(|offer| details(estate, request, offer, false))
                .collect(),
        ),
    ))
}

pub(super) fn by_url(estate: &Estate, request: &Request<'_>) -> Reply {
    let urls = request.params.list("offer-urls");
    let mut slots = vec![json!({}); urls.len()];
    let mut filters = Vec::new();
    let mut wanted: Vec<(usize, Object)> = Vec::new();
    for (position, url) in urls.iter().enumerate() {
        match local_filter(url.as_str().unwrap_or_default(), request.caller) {
            Err(error) => slots[position]["error"] = error.to_json(),
            Ok(filter) => {
                let offer = Object::offer(format!(
                    "{}/{}.{}",
                    filter.owner, filter.model, filter.offer
                ));
                // 4.0 keeps one slot for each distinct URL; its predecessors count only the URLs they accepted.
                if estate.version == Version::V4_0 {
                    wanted.retain(|(_, earlier)| *earlier != offer);
                }
                wanted.push((
                    if estate.version.is_classic() {
                        filters.len()
                    } else {
                        position
                    },
                    offer,
                ));
                filters.push(filter);
            }
        }
    }
    let found = search(estate, request.caller, &filters, false)?;
    for (slot, offer) in wanted {
        match found.binary_search(&&offer) {
            Ok(_) => slots[slot]["result"] = details(estate, request, &offer, false),
            Err(_) => slots[slot]["error"] = no_offer(offer.name()).to_json(),
        }
    }
    Ok(keyed("results", slots.into()))
}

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

fn model_named(estate: &Estate, owner: &str, name: &str) -> Result<Object, ApiError> {
    let model = Object::model(format!("{owner}/{name}"));
    if estate.contains(&model) {
        Ok(model)
    } else {
        Err(ApiError::not_found(format!("{model} not found")))
    }
}

/// The other version's key for the owner is ignored, like any unknown key, and the owner is then the caller.
fn filters<'a>(request: &Request<'a>) -> Vec<Filter<'a>> {
    let owner_key = if request.facade_version >= 6 {
        "model-qualifier"
    } else {
        "owner-name"
    };
    let read = |filter: &'a Value| Filter {
        owner: Some(filter.text(owner_key))
            .filter(|owner| !owner.is_empty())
            .unwrap_or(request.caller),
        model: filter.text("model-name"),
        offer: filter.text("offer-name"),
    };
    request.params.list("Filters").iter().map(read).collect()
}

/// The offers that match any filter and that the caller can see, sorted.
fn search<'a>(
    estate: &'a Estate,
    caller: &str,
    filters: &[Filter<'_>],
    needs_model_admin: bool,
) -> Result<Vec<&'a Object>, ApiError> {
    let mut models = BTreeMap::new();
    let mut found = Vec::new();
    for filter in filters {
        if filter.model.is_empty() {
            return Err(ApiError::uncoded(
                "application offer filter must specify a model name",
            ));
        }
        // Juju remembers a model by its name alone, so a second owner's resolves to the first.
        let key = (
            filter.model,
            (estate.version == Version::Jaas).then_some(filter.owner),
        );
        let model = models
            .get(&key)
            .cloned()
            .map_or_else(|| model_named(estate, filter.owner, filter.model), Ok)?;
        require(!needs_model_admin || estate.administers(caller, &model))?;
        let named = estate
            .offers_in(&model)
            .filter(|offer| matches(estate.version, filter.offer, bare_name(offer)));
        found.extend(named.filter(|offer| estate.can_see(caller, offer)));
        models.insert(key, model);
    }
    found.sort();
    found.dedup();
    Ok(found)
}

fn bare_name(offer: &Object) -> &str {
    offer.name().rsplit('.').next().unwrap_or_default()
}

/// A substring match. Before 4.0 the text is a regular expression, of which `^`, `$` and `.` are simulated.
fn matches(version: Version, pattern: &str, name: &str) -> bool {
    if pattern.is_empty() || !version.is_classic() {
        return name.contains(pattern);
    }
    let fits =
        |(wanted, found): (u8, &u8)| wanted == *found || (wanted == b'.' && !b"^$".contains(found));
    format!("^{name}$")
        .as_bytes()
        .windows(pattern.len())
        .any(|window| pattern.bytes().zip(window).all(fits))
}

fn details(estate: &Estate, request: &Request<'_>, offer: &Object, is_listing: bool) -> Value {
    let is_admin = estate.administers(request.caller, offer);
    let model_uuid = offer
        .host()
        .map(|model| estate.uuid(&model))
        .unwrap_or_default();
    let mut details = json!({
        "source-model-tag": format!("model-{model_uuid}"),
        "offer-uuid": estate.uuid(offer),
        "offer-url": offer.name(),
        "offer-name": bare_name(offer),
        "application-description": "",
        "application-name": if is_admin { bare_name(offer) } else { "" },
        "charm-url": "",
        "endpoints": [{"name": "db", "role": "provider", "interface": "db", "limit": 0}],
    });
    details["users"] = users(estate, request.caller, offer, is_admin).into();
    let relations = estate.relations(offer);
    if is_admin && !relations.is_empty() && (is_listing || estate.version != Version::V4_0) {
        details["connections"] = relations.iter().map(connection).collect();
    }
    details
}

fn users(estate: &Estate, caller: &str, offer: &Object, is_admin: bool) -> Vec<Value> {
    let own = match (is_admin, estate.version) {
        (true, Version::V4_0) => estate.stored(caller, offer).or(Some(Level::Admin)),
        (true, _) => Some(Level::Admin),
        (false, _) => estate.inherited(caller, offer),
    };
    let mut rows = vec![user_row(
        estate,
        caller,
        caller,
        own.map_or("", Level::name),
    )];
    if is_admin {
        // Juju's order is random. Descending order is repeatable, and still catches a client that expects it sorted.
        let others = estate
            .grants(offer)
            .rev()
            .filter(|(user, _)| *user != caller && is_listed(estate, user));
        let others =
            others.filter(|(user, _)| estate.version != Version::V4_0 || *user != EVERYONE);
        let mut others: Vec<_> = others.collect();
        if let Some(start) = estate
            .listings
            .checked_rem(others.len())
            .filter(|_| estate.settings.vary_offer_users)
        {
            others.rotate_left(start);
        }
        let others = others
            .into_iter()
            .take_while(|(user, _)| estate.version != Version::V3_6 || estate.user(user).is_some());
        rows.extend(others.map(|(user, level)| user_row(estate, user, user, level.name())));
    }
    rows
}

fn connection(relation: &Relation) -> Value {
    let (status, info) = if relation.suspended {
        ("suspended", "offer permission revoked")
    } else {
        ("joined", "")
    };
    json!({
        "source-model-tag": CONSUMING_MODEL,
        "relation-id": relation.id,
        "username": relation.user,
        "endpoint": "db",
        "status": {"status": status, "info": info, "since": TIMESTAMP},
        "ingress-subnets": null,
    })
}
