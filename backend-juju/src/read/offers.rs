//! Offers, their users and their relations.

use std::collections::{BTreeMap, HashSet};

use futures_util::future::try_join_all;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Selection;
use super::wire::{Answer, ListedObject, UserRow, answer};
use crate::connect::{BulkReply, CallError, Client, Facade, Peer, null_as_empty};
use crate::facts::Relation;
use crate::flavour::Flavour;
use crate::kinds::OFFER;
use crate::names::ObjectName;

/// How many more times a model's offers are read, to find out whether their users are cut short.
const FURTHER_READINGS: usize = 7;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Offer {
    offer_name: String,
    #[serde(default)]
    offer_url: String,
    #[serde(default, deserialize_with = "null_as_empty")]
    users: Vec<UserRow>,
    #[serde(default, deserialize_with = "null_as_empty")]
    connections: Vec<Connection>,
}

/// The API's word for a relation to an offer.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Connection {
    username: String,
    relation_id: u64,
    endpoint: String,
    source_model_tag: String,
    status: ConnectionStatus,
}

#[derive(Deserialize)]
struct ConnectionStatus {
    status: String,
}

/// The two calls that show offers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OfferCall {
    /// Shows all of a model's offers, and is only for its admins.
    List,
    /// Shows the offers to which the login has access.
    Find,
}

impl OfferCall {
    async fn send(self, client: &Client, filter: &Value) -> Result<Answer<Vec<Offer>>, CallError> {
        let method = match self {
            Self::List => "ListApplicationOffers",
            Self::Find => "FindApplicationOffers",
        };
        let params = json!({"Filters": [filter]});
        let reply = answer(client.query(Facade::OFFERS, method, params).await)?;
        Ok(reply.map(|reply: BulkReply<Offer>| reply.results))
    }
}

/// The models in which the login can see an offer, whether or not it can see the model.
pub(super) async fn models_with_visible_offers(
    client: &Client,
) -> Result<Answer<Vec<ObjectName>>, CallError> {
    let model_of = |offer: Offer| ObjectName::new(OFFER, offer.offer_url).offering_model();
    let offers = OfferCall::Find.send(client, &json!({})).await?;
    Ok(offers.map(|offers| offers.into_iter().filter_map(model_of).collect()))
}

/// The offers of one model that the login can see.
///
/// Juju 3 goes through an offer's users in a random order, and silently stops at the first who has
/// been removed. With Ann, Bob and the removed Zoe, one reading may show just Ann and the next just
/// Bob. So this can read several times, join the users, and mark an offer whose readings differ.
pub(super) async fn read_in_model(
    client: &Client,
    model: &ObjectName,
    selection: &Selection,
) -> Result<Answer<Vec<ListedObject>>, CallError> {
    let mut offers = match read_once(client, model).await? {
        Ok(offers) => offers,
        Err(rejection) => return Ok(Err(rejection)),
    };
    let may_be_truncated = client.peer.flavour == Flavour::Juju3 && !offers.is_empty();
    if !may_be_truncated || !selection.detects_truncation {
        return Ok(Ok(offers));
    }

    let readings = try_join_all((0..FURTHER_READINGS).map(|_| read_once(client, model))).await?;
    let mut by_name = BTreeMap::new();
    for offer in &mut offers {
        by_name.insert(offer.name.clone(), offer);
    }
    for reading in readings {
        let Ok(reading) = reading else {
            return Ok(reading);
        };
        for again in reading {
            if let Some(offer) = by_name.get_mut(&again.name) {
                merge_users(offer, again.users);
            }
        }
    }
    Ok(Ok(offers))
}

/// Adds the users of another reading, and marks the offer if they are not the ones that it has.
fn merge_users(offer: &mut ListedObject, mut users: Vec<UserRow>) {
    let known: HashSet<&str> = offer.users.iter().map(|row| row.user.as_str()).collect();
    offer.details.is_truncated |= users.len() != known.len();
    users.retain(|row| !known.contains(row.user.as_str()));
    offer.details.is_truncated |= !users.is_empty();
    offer.users.append(&mut users);
}

/// A call names one model, because Juju takes two owners' models of one name for the same. It names
/// no offer, because that filter is a regular expression in some releases and a substring in
/// others.
pub(super) async fn read_once(
    client: &Client,
    model: &ObjectName,
) -> Result<Answer<Vec<ListedObject>>, CallError> {
    // The server silently ignores the other version's key, and then takes the login for the owner.
    let owner_key = if client.peer.version_of(Facade::OFFERS)? >= 6 {
        "model-qualifier"
    } else {
        "owner-name"
    };
    let filter = json!({owner_key: model.owner(), "model-name": model.without_owner()});

    let mut call = OfferCall::List;
    let mut offers = call.send(client, &filter).await?;
    // For a superuser, being denied is a failure like any other.
    if matches!(&offers, Err(rejection) if rejection.is_denied()) && !client.peer.login.is_superuser
    {
        call = OfferCall::Find;
        offers = call.send(client, &filter).await?;
    }
    let convert = |offer| to_listed_object(offer, model, call, &client.peer);
    Ok(offers.map(|offers| offers.into_iter().map(convert).collect()))
}

/// `call` is the one that the server answered, which tells whether the login administers the model.
fn to_listed_object(
    offer: Offer,
    model: &ObjectName,
    call: OfferCall,
    peer: &Peer,
) -> ListedObject {
    let name = ObjectName::new(OFFER, format!("{}.{}", model.text, offer.offer_name));
    let mut listed = ListedObject::new(name, offer.users);
    let is_model_admin = call == OfferCall::List;
    if is_model_admin {
        listed.details.is_administered = true;
        // A model's admin is shown to itself as the offer's admin, whatever is stored.
        listed
            .users
            .retain(|row| peer.flavour.fold(&row.user) != peer.login.name);
    }
    // Juju 4 shows the relations only to the model's admins.
    if is_model_admin || peer.flavour != Flavour::Juju4 {
        listed.details.relations = Some(live_relations(offer.connections, peer.flavour));
    }
    listed
}

fn live_relations(connections: Vec<Connection>, flavour: Flavour) -> Vec<Relation> {
    let mut relations = Vec::new();
    for connection in connections {
        if connection.status.status == "suspended" {
            continue;
        }
        relations.push(Relation {
            user: flavour.fold(&connection.username),
            id: connection.relation_id,
            endpoint: connection.endpoint,
            model: connection
                .source_model_tag
                .trim_start_matches("model-")
                .to_owned(),
        });
    }
    relations
}
