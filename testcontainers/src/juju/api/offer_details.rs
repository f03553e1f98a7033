//! What a listing says about one offer.

use serde_json::{Value, json};

use super::wire::TIMESTAMP;
use super::{listed_grants, user_row};
use crate::juju::level::{Level, name_or_empty};
use crate::juju::names::EVERYONE;
use crate::juju::store::{HeldLevel, Relation, Store};
use crate::juju::{Object, Version};

/// The model from which every simulated relation comes.
const CONSUMING_MODEL: &str = "model-00000000-cafe-4000-8000-000000000000";

/// The sort of call that asks for offers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Query {
    /// For a model's admins.
    List,
    /// For anyone who can see an offer.
    Find,
}

/// An offer's name without its owner and model.
pub(super) fn bare_name(offer: &Object) -> &str {
    offer.name().rsplit('.').next().unwrap_or_default()
}

/// An offer as it is listed. Only its admins see its application, other users and connections.
pub(super) fn details(store: &Store, caller: &str, offer: &Object, query: Query) -> Value {
    let is_admin = store.administers(caller, offer);
    let model_uuid = match offer.hosting_model() {
        Some(model) => store.uuid(&model),
        None => "",
    };
    let mut details = json!({
        "source-model-tag": format!("model-{model_uuid}"),
        "offer-uuid": store.uuid(offer),
        "offer-url": offer.name(),
        "offer-name": bare_name(offer),
        "application-description": "",
        "application-name": if is_admin { bare_name(offer) } else { "" },
        "charm-url": "",
        "endpoints": [{"name": "db", "role": "provider", "interface": "db", "limit": 0}],
    });
    details["users"] = if is_admin {
        users_seen_by_admin(store, caller, offer).into()
    } else {
        let level = name_or_empty(store.effective_level(caller, offer));
        json!([user_row(store, caller, caller, level)])
    };
    let relations = store.relations(offer);
    if is_admin && !relations.is_empty() && (query == Query::List || store.version != Version::V4_0)
    {
        details["connections"] = relations.iter().map(connection).collect();
    }
    details
}

/// The caller, then the offer's other users. The caller is shown as an admin whatever is stored,
/// except that 4.0 shows a stored level if there is one.
fn users_seen_by_admin(store: &Store, caller: &str, offer: &Object) -> Vec<Value> {
    let own_level = match store.version {
        Version::V4_0 => store.stored_level(caller, offer).unwrap_or(Level::Admin),
        _ => Level::Admin,
    };
    let mut rows = vec![user_row(store, caller, caller, own_level.name())];
    for HeldLevel { holder, level } in other_users(store, caller, offer) {
        // 3.6 ends the list at the first user who was removed.
        if store.version == Version::V3_6 && store.user(holder).is_none() {
            break;
        }
        rows.push(user_row(store, holder, holder, level.name()));
    }
    rows
}

/// An offer's users but the caller, in the order in which they are listed.
fn other_users<'a>(store: &'a Store, caller: &str, offer: &Object) -> Vec<HeldLevel<'a>> {
    let mut others = listed_grants(store, offer);
    others.retain(|held| held.holder != caller);
    if store.version == Version::V4_0 {
        others.retain(|held| held.holder != EVERYONE);
    }
    // Juju's order is random. Descending order is repeatable, and still catches a client that
    // expects it sorted.
    others.reverse();
    if store.settings.vary_offer_users && !others.is_empty() {
        let start = store.offer_listings % others.len();
        others.rotate_left(start);
    }
    others
}

/// A relation, as an offer's `connections` list it.
fn connection(relation: &Relation) -> Value {
    let status = if relation.suspended {
        json!({"status": "suspended", "info": "offer permission revoked", "since": TIMESTAMP})
    } else {
        json!({"status": "joined", "info": "", "since": TIMESTAMP})
    };
    json!({
        "source-model-tag": CONSUMING_MODEL,
        "relation-id": relation.id,
        "username": relation.user,
        "endpoint": "db",
        "status": status,
        "ingress-subnets": null,
    })
}
