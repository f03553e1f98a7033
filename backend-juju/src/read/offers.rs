//! Offers, their users and their relations.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::try_join_all;
use serde::Deserialize;
use serde_json::json;

use super::estate::{Found, Relation};
use super::wire::{Results, Seen, UserRow, seen};
use crate::connect::{CallError, Client, Facade, Flavour, list};
use crate::kinds::OFFER;
use crate::names::Name;

/// How often a thorough read asks again for a model's offers.
const FURTHER_READINGS: usize = 7;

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
    let reply = client
        .read::<Results<Offer>>(
            Facade::OFFERS,
            "FindApplicationOffers",
            json!({"Filters": [{}]}),
        )
        .await?;
    Ok(reply
        .results
        .into_iter()
        .filter_map(|offer| Name::new(OFFER, offer.offer_url).host())
        .collect())
}

type Listed = (Name, Found, Vec<UserRow>);

/// The offers of one model that the login can see.
///
/// Juju 3 goes through an offer's users in a random order, and stops without a word at one who has been removed. So a
/// list that is cut shows by differing from one reading to the next.
pub(super) async fn in_model(
    client: &Client,
    model: &Name,
    is_thorough: bool,
) -> Result<Vec<Listed>, CallError> {
    let mut offers = read_once(client, model).await?;
    if !is_thorough || client.peer.flavour != Flavour::Juju3 || offers.is_empty() {
        return Ok(offers);
    }
    let readings = try_join_all((0..FURTHER_READINGS).map(|_| read_once(client, model))).await?;
    let mut by_name: BTreeMap<_, _> = offers
        .iter_mut()
        .map(|(name, found, rows)| (&*name, (found, rows)))
        .collect();
    for (name, _, others) in readings.into_iter().flatten() {
        let Some((found, rows)) = by_name.get_mut(&name) else {
            continue;
        };
        let known: BTreeSet<String> = rows.iter().map(|row| row.user.clone()).collect();
        found.is_cut |=
            others.len() != known.len() || others.iter().any(|row| !known.contains(&row.user));
        rows.extend(others.into_iter().filter(|row| !known.contains(&row.user)));
    }
    Ok(offers)
}

/// A call names one model, because Juju takes two owners' models of one name for the same. It names no offer, because
/// that filter is a regular expression in some releases and a substring in others.
async fn read_once(client: &Client, model: &Name) -> Result<Vec<Listed>, CallError> {
    let peer = &client.peer;
    // The other version's key is ignored without a word, and the login is then taken for the owner.
    let owner_key = if peer.version_of(Facade::OFFERS)? >= 6 {
        "model-qualifier"
    } else {
        "owner-name"
    };
    let params =
        json!({"Filters": [{owner_key: model.owner(), "model-name": model.unqualified()}]});
    let ask = async |method| {
        seen(
            client
                .read::<Results<Offer>>(Facade::OFFERS, method, params.clone())
                .await,
        )
    };
    let (reply, is_model_admin) = match ask("ListApplicationOffers").await? {
        Seen::Denied => (ask("FindApplicationOffers").await?, false),
        reply => (reply, true),
    };
    let Seen::Yes(reply) = reply else {
        return Ok(Vec::new());
    };
    let read = |mut offer: Offer| {
        // A model's admin is shown as the offer's, whatever is stored.
        offer
            .users
            .retain(|row| !is_model_admin || peer.flavour.fold(&row.user) != peer.login);
        let running = offer
            .connections
            .into_iter()
            .filter(|connection| connection.status.status != "suspended");
        let relations = running.map(|connection| Relation {
            user: peer.flavour.fold(&connection.username),
            id: connection.relation_id,
            endpoint: connection.endpoint,
            model: connection
                .source_model_tag
                .trim_start_matches("model-")
                .to_owned(),
        });
        let relations =
            (is_model_admin || peer.flavour != Flavour::Juju4).then(|| relations.collect());
        let found = Found {
            is_administered: is_model_admin,
            relations,
            ..Found::default()
        };
        (
            Name::new(OFFER, format!("{}.{}", model.text, offer.offer_name)),
            found,
            offer.users,
        )
    };
    Ok(reply.results.into_iter().map(read).collect())
}
