//! JAAS's relation tuples. Its copies of Juju's listings leave groups and roles out, so levels come from here.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use regrant_core::backend::Privileges;
use regrant_core::{Error, ErrorKind};
use serde::Deserialize;
use serde_json::json;

use super::Reach;
use super::estate::{Estate, Found};
use super::wire::{Seen, seen};
use crate::connect::{CallError, Client, Facade, list};
use crate::kinds::{self, CONTROLLER};
use crate::names::{self, Name};

/// The most that OpenFGA, which stores the tuples, gives at once.
const PAGE_SIZE: usize = 100;

#[derive(Deserialize)]
struct Tuple {
    object: String,
    relation: String,
    target_object: String,
}

#[derive(Deserialize)]
struct Page {
    #[serde(default, deserialize_with = "list")]
    tuples: Vec<Tuple>,
    #[serde(default, deserialize_with = "list")]
    errors: Vec<String>,
    #[serde(default)]
    continuation_token: String,
}

/// Fills in the levels of the estate's objects, and the members of the groups and roles that hold them.
pub(super) async fn read(
    client: &Client,
    reach: &Reach,
    estate: &mut Estate,
) -> Result<(), CallError> {
    if reach.is_everything && client.peer.is_superuser {
        estate
            .objects
            .values_mut()
            .for_each(|found| found.is_administered = true);
        on_target(client, "")
            .await?
            .into_iter()
            .for_each(|tuple| store(estate, tuple));
    } else {
        let wanted: Vec<Name> = estate.objects.keys().cloned().collect();
        let replies = try_join_all(
            wanted
                .iter()
                .map(async |name| seen(on_target(client, &name.jaas_tag()).await)),
        )
        .await?;
        for (name, reply) in wanted.into_iter().zip(replies) {
            let Some(found) = estate.objects.get_mut(&name) else {
                continue;
            };
            found.is_administered = matches!(reply, Seen::Yes(_));
            match reply {
                Seen::Yes(tuples) => tuples.into_iter().for_each(|tuple| {
                    store(
                        estate,
                        Tuple {
                            target_object: name.jaas_tag(),
                            ..tuple
                        },
                    )
                }),
                Seen::Missing => drop(estate.objects.remove(&name)),
                Seen::Denied => {}
            }
        }
    }
    members(client, reach, estate).await
}

/// Groups may hold groups, so this goes on until no new one turns up.
async fn members(client: &Client, reach: &Reach, estate: &mut Estate) -> Result<(), CallError> {
    let mut asked: BTreeSet<String> = estate.sets.keys().cloned().collect();
    loop {
        let named = estate
            .holders()
            .into_iter()
            .chain(reach.principals.iter().map(String::as_str));
        let new = named.filter_map(|name| Some((name.to_owned(), names::set_tag(name)?.0)));
        let new: Vec<_> = new.filter(|(set, _)| asked.insert(set.clone())).collect();
        if new.is_empty() {
            return Ok(());
        }
        let replies = try_join_all(
            new.iter()
                .map(async |(_, tag)| seen(on_target(client, tag).await)),
        )
        .await?;
        for ((set, tag), reply) in new.into_iter().zip(replies) {
            match reply {
                Seen::Yes(tuples) => {
                    estate.sets.insert(set, Some(BTreeSet::new()));
                    tuples.into_iter().for_each(|tuple| {
                        store(
                            estate,
                            Tuple {
                                target_object: tag.clone(),
                                ..tuple
                            },
                        )
                    });
                }
                Seen::Denied => drop(estate.sets.insert(set, None)),
                Seen::Missing => {}
            }
        }
    }
}

/// The direct tuples on one object, or with an empty tag on all.
async fn on_target(client: &Client, tag: &str) -> Result<Vec<Tuple>, CallError> {
    let (mut tuples, mut token) = (Vec::new(), String::new());
    loop {
        let params = json!({"tuple": {"target_object": tag}, "page_size": PAGE_SIZE, "continuation_token": token, "resolve_uuids": true});
        let page: Page = client
            .read(Facade::JIMM, "ListRelationshipTuples", params)
            .await?;
        let is_stuck = !token.is_empty() && page.continuation_token == token;
        if let Some(cause) = page
            .errors
            .first()
            .map(String::as_str)
            .or(is_stuck.then_some("it repeats a page"))
        {
            return Err(Error::new(
                ErrorKind::Connection,
                format!("JAAS cannot list every relation: {cause}"),
            )
            .into());
        }
        tuples.extend(page.tuples);
        token = page.continuation_token;
        if token.is_empty() {
            return Ok(tuples);
        }
    }
}

fn store(estate: &mut Estate, tuple: Tuple) {
    // These tie an object to its parent, and give nobody access.
    if matches!(tuple.relation.as_str(), "controller" | "model") {
        return;
    }
    let holder = names::from_subject(&tuple.object);
    match (
        holder,
        level(&tuple),
        names::from_set_tag(&tuple.target_object, &tuple.relation),
    ) {
        (Some(holder), Some((name, level)), _) => {
            let found = estate.objects.entry(name).or_insert_with(|| Found {
                is_administered: true,
                ..Found::default()
            });
            *found.levels.entry(holder).or_default() |= Privileges::one(level);
        }
        (Some(member), _, Some(set)) => {
            estate
                .sets
                .entry(set)
                .or_default()
                .get_or_insert_default()
                .insert(member);
        }
        _ => drop(estate.foreign.insert(format!(
            "{}: {} on {}",
            tuple.object, tuple.relation, tuple.target_object
        ))),
    }
}

fn level(tuple: &Tuple) -> Option<(Name, usize)> {
    let name = Name::from_jaas_tag(&tuple.target_object)?;
    let audit_log = (name.kind == CONTROLLER).then(Name::audit_log);
    [name].into_iter().chain(audit_log).find_map(|name| {
        let level = kinds::relations(name.kind)
            .iter()
            .position(|relation| *relation == tuple.relation)?;
        Some((name, level))
    })
}
