//! Reading a controller: first the lists of what there is, then every object's users side by side.
//!
//! An error about one object does not end the read, and is never taken for an empty answer. It is
//! recorded as [`Unread`](crate::facts::Unread).

mod blind_spots;
mod clouds;
mod for_login;
mod jaas;
mod models;
mod narrow;
mod objects;
mod offers;
mod selection;
mod ssh_keys;
mod stored;
mod users;
mod wire;

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::Result;
use regrant_core::backend::Snapshot;
use tokio::try_join;

pub(crate) use self::jaas::add_relations;
pub(crate) use self::selection::Selection;
pub(crate) use self::stored::reopen;
use crate::connect::{CallError, Client};
use crate::facts::Facts;
use crate::flavour::Flavour;
use crate::state;

/// Builds what a plan starts from, with its blind spots.
pub(crate) fn snapshot(mut facts: Facts, selection: &Selection) -> Result<Snapshot<Facts>> {
    let mut blind_spots = Vec::new();
    let mut asked_for = &selection.principals;
    let nobody = BTreeSet::new();
    if selection.keeps_all_answers {
        // It keeps all that the reader saw. And someone whom only the policy names is no login.
        asked_for = &nobody;
    } else if let Some(applier) = &selection.applier
        && *applier != facts.login.name
    {
        blind_spots = for_login::switch_to(applier, &mut facts, selection)?;
    }
    let mut state = state::from_facts(&facts, asked_for);
    state.blind_spots = blind_spots;
    blind_spots::add(&facts, selection, &mut state);
    Ok(Snapshot::new(state, facts))
}

/// Reads what `selection` asks for, as the client's login sees it.
pub(crate) async fn facts(client: &Client, selection: &Selection) -> Result<Facts> {
    let mut facts = facts_from_login(client);
    facts.asked_about = selection.principals.clone();
    let outcome = if facts.flavour == Flavour::Jaas {
        jaas::read(client, selection, &mut facts).await
    } else {
        read_controller(client, selection, &mut facts).await
    };
    outcome.map_err(|error| client.explain(error))?;
    Ok(facts)
}

async fn read_controller(
    client: &Client,
    selection: &Selection,
    facts: &mut Facts,
) -> Result<(), CallError> {
    let (lists, accounts) = try_join!(
        objects::Lists::read(client, selection),
        users::list_if_allowed(client),
    )?;
    objects::read(client, selection, &lists, facts).await?;
    if selection.includes_ssh_keys && facts.flavour.is_juju_2_or_3() {
        ssh_keys::read(client, &lists.models, facts).await;
    }
    objects::forget_those_gone(client, selection, &lists, facts).await?;
    // These come last, because they ask about the principals that the objects turned up.
    users::read_controller(client, selection, accounts, facts).await
}

/// What is known before the first call.
fn facts_from_login(client: &Client) -> Facts {
    let peer = &client.peer;
    Facts {
        flavour: peer.flavour,
        version: peer.version.clone(),
        uuid: peer.uuid.clone(),
        alias: client.alias().map(str::to_owned),
        login: peer.login.clone(),
        reader: None,
        objects: BTreeMap::new(),
        accounts: None,
        groups: BTreeMap::new(),
        group_uuids: BTreeMap::new(),
        listed_names: Vec::new(),
        listed_groups: Vec::new(),
        unread: BTreeSet::new(),
        unsupported_grants: BTreeSet::new(),
        stale_tuples: BTreeSet::new(),
        asked_about: BTreeSet::new(),
        is_from_snapshot: false,
    }
}
