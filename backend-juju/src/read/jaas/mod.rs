//! Reading JAAS.
//!
//! JAAS answers Juju's own calls too, but those leave groups and roles out, and fail whole if one
//! backing controller is down. So the objects, their levels and the memberships all come from the
//! relation tuples, which need only JAAS's own stores.

mod listing;

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use regrant_core::backend::Privileges;
use regrant_core::{Error, ErrorKind, Result};
use tokio::try_join;

use self::listing::ListedGroup;
use super::wire::answer;
use super::{Selection, narrow, offers};
use crate::connect::{CallError, Client};
use crate::facts::{Facts, ObjectFacts, Part};
use crate::kinds::{BACKING_CONTROLLER, CLOUD, MODEL, OTHER_PERMISSION};
use crate::names::tags::{self, Grant, Tuple};
use crate::names::{self, ObjectName};

/// Adds the selected objects to `facts`, and the groups and roles that bear on them.
pub(super) async fn read(
    client: &Client,
    selection: &Selection,
    facts: &mut Facts,
) -> Result<(), CallError> {
    if !facts.login.is_superuser {
        return Err(not_an_administrator(&facts.login.name).into());
    }
    // The tuples that put an offer in its model would find a pattern's objects sooner. But JAAS
    // makes an offer even if it fails to write that one, and the offer's grants still count.
    let is_by_name = !selection.includes_all_objects && selection.patterns.is_empty();
    if is_by_name && let Some(found) = read_by_name(client, selection, facts.clone()).await? {
        *facts = found;
        return Ok(());
    }

    let (tuples, groups) = try_join!(listing::all_tuples(client), listing::groups(client))?;
    for ListedGroup { by_name, by_uuid } in groups {
        if names::is_group_like_uuid(&by_name) {
            facts.group_uuids.insert(by_name.clone(), by_uuid);
        }
        facts.groups.entry(by_name).or_default();
    }
    add_object(facts, ObjectName::controller());
    for tuple in &tuples {
        store(facts, tuple);
    }
    narrow::to_selection(facts, selection);
    Ok(())
}

/// Only its administrators may list JAAS's tuples, even those of a model that is the caller's own.
pub(super) fn not_an_administrator(login: &str) -> Error {
    let message =
        format!("{login} is no JAAS administrator, and only those may list who has access");
    let subject = tags::subject(login);
    let command = names::shell::juju(
        "jaas add-permission",
        None,
        &[&subject, "administrator", "controller-jimm"],
    );
    Error::new(ErrorKind::Connection, message).help(format!(
        "log in as an administrator, or have one run `{command}`"
    ))
}

/// Lists the tuples on each selected object and group, and then on whatever those name as their
/// subjects, until nothing new turns up. An offer thus leads to its model, that to its backing
/// controller, and any of them to groups and the groups within those.
///
/// It gives `None` where only the whole listing can tell: for a name that JAAS would take for a
/// UUID, and for one that it does not find, as it also says when its database fails.
async fn read_by_name(
    client: &Client,
    selection: &Selection,
    mut facts: Facts,
) -> Result<Option<Facts>, CallError> {
    add_object(&mut facts, ObjectName::controller());
    for name in selection.objects.keys() {
        for name in name.offering_model().into_iter().chain([name.clone()]) {
            add_object(&mut facts, name);
        }
    }
    for principal in &selection.principals {
        if names::is_group(principal) {
            facts.groups.entry(principal.clone()).or_default();
        }
    }

    let mut listed = BTreeSet::new();
    loop {
        let mut targets = narrow::jaas_targets(&facts);
        targets.retain(|target| listed.insert(target.clone()));
        if targets.is_empty() {
            return Ok(Some(facts));
        }
        if targets.iter().any(|target| tags::is_taken_for_uuid(target)) {
            return Ok(None);
        }
        let lists = targets
            .iter()
            .map(|target| listing::tuples_on(client, target));
        let Ok(lists) = answer(try_join_all(lists).await)? else {
            return Ok(None);
        };
        for tuple in lists.iter().flatten() {
            store(&mut facts, tuple);
        }
    }
}

fn add_object(facts: &mut Facts, name: ObjectName) -> &mut ObjectFacts {
    let object = facts.objects.entry(name);
    object.or_insert_with(ObjectFacts::administered)
}

/// Stores a tuple as an object's place, as a membership or as a level.
fn store(facts: &mut Facts, tuple: &Tuple) {
    let in_words = || format!("{}: {} on {}", tuple.subject, tuple.relation, tuple.target);
    if tuple.is_structure() {
        return store_place(facts, tuple);
    }
    if tuple.is_stale() {
        facts.stale_tuples.insert(in_words());
    }

    let group = tags::parse_group(&tuple.target, &tuple.relation);
    let Grant { object, level } = tuple.grant();
    let principal = tags::parse_subject(&tuple.subject);
    let has_words = principal.is_some() && (group.is_some() || object.kind != OTHER_PERMISSION);
    if !has_words && !tuple.is_stale() {
        facts.unsupported_grants.insert(in_words());
    }
    let Some(principal) = principal else {
        return;
    };
    if names::is_group(&principal) {
        facts.groups.entry(principal.clone()).or_default();
    }
    match group {
        Some(group) => drop(facts.groups.entry(group).or_default().insert(principal)),
        None => {
            let levels = add_object(facts, object).levels.entry(principal);
            *levels.or_default() |= Privileges::one(level);
        }
    }
}

/// Stores what holds an object. This is all that shows one on which nobody has a level.
fn store_place(facts: &mut Facts, tuple: &Tuple) {
    let Some(object) = tags::parse_jaas_object(&tuple.target) else {
        return;
    };
    let is_hosted = matches!(object.kind, CLOUD | MODEL);
    let mut host = tags::parse_jaas_object(&tuple.subject);
    host = host.filter(|host| is_hosted && host.kind == BACKING_CONTROLLER);
    add_object(facts, object).hosts.extend(host.clone());
    if let Some(host) = host {
        add_object(facts, host);
    }
}

/// Adds the live relations to the offers of these offers' models. JAAS has to ask each model's
/// backing controller, so this is done only where a relation is at stake.
pub(crate) async fn add_relations<'a>(
    client: &Client,
    offers: impl IntoIterator<Item = &'a ObjectName>,
    facts: &mut Facts,
) -> Result<()> {
    let models = BTreeSet::from_iter(offers.into_iter().filter_map(ObjectName::offering_model));
    let listings = try_join_all(models.iter().map(|model| offers::read_once(client, model))).await;
    for (model, listing) in models
        .iter()
        .zip(listings.map_err(|error| client.explain(error))?)
    {
        match listing {
            Ok(listed) => {
                for offer in listed {
                    if let Some(object) = facts.objects.get_mut(&offer.name) {
                        object.relations = offer.details.relations;
                    }
                }
            }
            Err(rejection) => facts.note_unread(model, Part::Relations, rejection.message),
        }
    }
    Ok(())
}
