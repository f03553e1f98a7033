//! Offers, their users and their relations.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::json;

use super::estate::{Found, Relation};
use super::wire::{Results, Seen, UserRow, seen};
use crate::connect::{CallError, Client, Facade, Flavour, list};
use crate::kinds::OFFER;
use crate::names::Name;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Offer {
    offer_name: String,
    #[serde(default)]
    offer_url: String,
    #[serde(default, deserialize_with = "list")]
    users: Vec<UserRow>,
    #[serde(default, deserialize_with = "list")]
    connections: Vec<Connection>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Connection {
    username: String,
    relation_id: u64,
    endpoint: String,
    source_model_tag: String,
    status: Status,
}

#[derive(Deserialize)]
struct Status {
    status: String,
}

/// The models in which the login can see an offer, whether or not it can see the model.
pub(super) async fn hosts(client: &Client) -> Result<BTreeSet<Name>, CallError> {
    let reply =
        client.read::<Results<Offer>>(Facade::OFFERS, "FindApplicationOffers", json!({"Filters": [{}]})).await?;
    Ok(reply.results.into_iter().filter_map(|offer| Name::new(OFFER, offer.offer_url).host()).collect())
}

/// The offers of one model that the login can see.
///
/// A call names one model, because Juju takes two owners' models of one name for the same. It names no offer, because
/// that filter is a regular expression in some releases and a substring in others.
pub(super) async fn in_model(client: &Client, model: &Name) -> Result<Vec<(Name, Found, Vec<UserRow>)>, CallError> {
    let peer = &client.peer;
    // The other version's key is ignored without a word, and the login is then taken for the owner.
    let owner_key = if peer.version_of(Facade::OFFERS)? >= 6 { "model-qualifier" } else { "owner-name" };
    let params = json!({"Filters": [{owner_key: model.owner(), "model-name": model.unqualified()}]});
    let ask = async |method| seen(client.read::<Results<Offer>>(Facade::OFFERS, method, params.clone()).await);
    let (reply, is_model_admin) = match ask("ListApplicationOffers").await? {
        Seen::Denied => (ask("FindApplicationOffers").await?, false),
        reply => (reply, true),
    };
    let Seen::Yes(reply) = reply else { return Ok(Vec::new()) };
    let read = |mut offer: Offer| {
        // A model's admin is shown as the offer's, whatever is stored.
        offer.users.retain(|row| !is_model_admin || peer.flavour.fold(&row.user) != peer.login);
        let running = offer.connections.into_iter().filter(|connection| connection.status.status != "suspended");
        let relations = running.map(|connection| Relation {
            user: peer.flavour.fold(&connection.username),
            id: connection.relation_id,
            endpoint: connection.endpoint,
            model: connection.source_model_tag.trim_start_matches("model-").to_owned(),
        });
        let relations = (is_model_admin || peer.flavour != Flavour::Juju4).then(|| relations.collect());
        let found = Found { is_administered: is_model_admin, relations, ..Found::default() };
        (Name::new(OFFER, format!("{}.{}", model.text, offer.offer_name)), found, offer.users)
    };
    Ok(reply.results.into_iter().map(read).collect())
}
