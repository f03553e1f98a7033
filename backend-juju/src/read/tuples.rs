//! JAAS's relation tuples.
//!
//! JAAS answers Juju's own calls too, but leaves groups and roles out of those lists of users. So
//! all levels and memberships come from the tuples.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use regrant_core::backend::Privileges;
use regrant_core::{Error, ErrorKind};
use serde::Deserialize;
use serde_json::json;

use super::Selection;
use super::wire::Lookup;
use crate::connect::{CallError, Client, Facade, null_as_empty};
use crate::facts::{Facts, Members, ObjectFacts};
use crate::kinds::{self, AUDIT_LOG, CONTROLLER, Level};
use crate::names::tags::{self, Tuple};
use crate::names::{self, ObjectName};

/// The most that OpenFGA, which stores the tuples, gives at once.
const PAGE_SIZE: usize = 100;
/// In place of a tag, this asks for the tuples on every target. Only a superuser may do so.
const ANY_TARGET: &str = "";

#[derive(Deserialize)]
struct Page {
    #[serde(default, deserialize_with = "null_as_empty")]
    tuples: Vec<Tuple>,
    #[serde(default, deserialize_with = "null_as_empty")]
    errors: Vec<String>,
    /// Empty on the last page.
    #[serde(default)]
    continuation_token: String,
}

/// Fills in the levels on the objects in `facts`, and the members of the groups that hold them.
pub(super) async fn read(
    client: &Client,
    selection: &Selection,
    facts: &mut Facts,
) -> Result<(), CallError> {
    if selection.includes_all_objects && facts.login.is_superuser {
        for object in facts.objects.values_mut() {
            object.is_administered = true;
        }
        for tuple in list(client, ANY_TARGET).await? {
            store(facts, &tuple);
        }
    } else {
        read_each_object(client, facts).await?;
    }
    read_groups(client, selection, facts).await
}

async fn read_each_object(client: &Client, facts: &mut Facts) -> Result<(), CallError> {
    let objects: Vec<ObjectName> = facts.objects.keys().cloned().collect();
    let lookups = look_up_all(client, objects.iter().map(tags::jaas_object)).await?;
    for (name, lookup) in objects.iter().zip(lookups) {
        // Only an object's admins may list its tuples.
        if let Some(object) = facts.objects.get_mut(name) {
            object.is_administered = matches!(lookup, Lookup::Found(_));
        }
        match lookup {
            Lookup::Found(tuples) => store_all(facts, &tuples),
            Lookup::Denied => {}
            Lookup::Missing => {
                facts.objects.remove(name);
            }
        }
    }
    Ok(())
}

/// Reads the members of each group that is named or has access. Groups may hold groups, so this
/// goes on until no new one turns up.
async fn read_groups(
    client: &Client,
    selection: &Selection,
    facts: &mut Facts,
) -> Result<(), CallError> {
    let mut visited: BTreeSet<String> = facts.groups.keys().cloned().collect();
    loop {
        let named = selection.principals.iter().map(String::as_str);
        let mut new_groups = Vec::new();
        for principal in facts.principals_with_access().into_iter().chain(named) {
            if names::is_group(principal) && visited.insert(principal.to_owned()) {
                new_groups.push(principal.to_owned());
            }
        }
        if new_groups.is_empty() {
            return Ok(());
        }

        let lookups =
            look_up_all(client, new_groups.iter().map(|group| tags::group(group))).await?;
        for (group, lookup) in new_groups.into_iter().zip(lookups) {
            match lookup {
                Lookup::Found(tuples) => {
                    facts.groups.insert(group, Members::Listed(BTreeSet::new()));
                    store_all(facts, &tuples);
                }
                Lookup::Denied => {
                    facts.groups.insert(group, Members::Hidden);
                }
                Lookup::Missing => {}
            }
        }
    }
}

/// The tuples on each of the `targets`, in their order.
async fn look_up_all(
    client: &Client,
    targets: impl Iterator<Item = String>,
) -> Result<Vec<Lookup<Vec<Tuple>>>, CallError> {
    let mut lookups = Vec::new();
    for target in targets {
        lookups.push(look_up(client, target));
    }
    try_join_all(lookups).await
}

async fn look_up(client: &Client, target: String) -> Result<Lookup<Vec<Tuple>>, CallError> {
    let mut lookup = Lookup::from_reply(list(client, &target).await)?;
    // However the reply spells the target, the tuples belong to the one that was asked about.
    if let Lookup::Found(tuples) = &mut lookup {
        for tuple in tuples {
            tuple.target.clone_from(&target);
        }
    }
    Ok(lookup)
}

/// The direct tuples on the target with this tag, from all pages.
async fn list(client: &Client, target: &str) -> Result<Vec<Tuple>, CallError> {
    let mut tuples = Vec::new();
    let mut token = String::new();
    loop {
        let params = json!({
            "tuple": {"target_object": target},
            "page_size": PAGE_SIZE,
            "continuation_token": token,
            "resolve_uuids": true,
        });
        let page: Page = client
            .query(Facade::JIMM, "ListRelationshipTuples", params)
            .await?;
        if let Some(reason) = page.errors.first() {
            return Err(incomplete_list(reason));
        }
        if !token.is_empty() && page.continuation_token == token {
            return Err(incomplete_list("it repeats a page"));
        }
        tuples.extend(page.tuples);
        token = page.continuation_token;
        if token.is_empty() {
            return Ok(tuples);
        }
    }
}

fn incomplete_list(reason: &str) -> CallError {
    let message = format!("JAAS cannot list every relation: {reason}");
    Error::new(ErrorKind::Connection, message).into()
}

fn store_all(facts: &mut Facts, tuples: &[Tuple]) {
    for tuple in tuples {
        store(facts, tuple);
    }
}

/// Stores a tuple as a level, as a membership, or as a grant that a policy has no words for.
fn store(facts: &mut Facts, tuple: &Tuple) {
    let Tuple {
        subject,
        relation,
        target,
    } = tuple;
    // These tie an object to its parent, and give nobody access.
    if relation == "controller" || relation == "model" {
        return;
    }
    if let Some(principal) = tags::parse_subject(subject) {
        if let Some(Grant { object, level }) = Grant::parse(target, relation) {
            let object = facts
                .objects
                .entry(object)
                .or_insert_with(ObjectFacts::administered);
            *object.levels.entry(principal).or_default() |= Privileges::one(level);
            return;
        }
        if let Some(group) = tags::parse_group(target, relation) {
            add_member(facts, group, principal);
            return;
        }
    }
    facts
        .unsupported_grants
        .insert(format!("{subject}: {relation} on {target}"));
}

fn add_member(facts: &mut Facts, group: String, member: String) {
    if let Some(Members::Listed(members)) = facts.groups.get_mut(&group) {
        members.insert(member);
    } else {
        facts
            .groups
            .insert(group, Members::Listed(BTreeSet::from([member])));
    }
}

/// What a tuple gives its subject.
struct Grant {
    object: ObjectName,
    level: Level,
}

impl Grant {
    fn parse(target: &str, relation: &str) -> Option<Self> {
        let mut object = tags::parse_jaas_object(target)?;
        // JAAS keeps access to the audit log as a relation to the controller.
        if object.kind == CONTROLLER && kinds::jaas_relations(AUDIT_LOG).contains(&relation) {
            object = ObjectName::audit_log();
        }
        let level = kinds::jaas_relations(object.kind)
            .iter()
            .position(|known| *known == relation)?;
        Some(Self { object, level })
    }
}
