//! Reading a controller: first the lists of what there is, then every object's users side by side.

mod blind_spots;
mod clouds;
mod for_login;
mod models;
mod objects;
mod offers;
mod tuples;
mod users;
mod wire;

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::Result;
use regrant_core::backend::Snapshot;
use tokio::try_join;

use crate::connect::{CallError, Client};
use crate::facts::Facts;
use crate::flavour::Flavour;
use crate::kinds::CLOUD;
use crate::names::ObjectName;
use crate::state;

/// What to read.
#[derive(Default)]
pub(crate) struct Selection {
    /// Whether to read every object that the login can see, and not just `objects`.
    pub includes_all_objects: bool,
    /// Whether to spend more calls on finding out which offers' users the server cuts short.
    pub detects_truncation: bool,
    /// Whether to ask if the external users who own models are superusers.
    pub checks_owners: bool,
    /// As a policy spells them.
    pub objects: BTreeSet<ObjectName>,
    /// The principals to ask about by name, folded. External users and JAAS's groups and roles may
    /// exist without showing in any list.
    pub principals: BTreeSet<String>,
}

impl Selection {
    fn includes_clouds(&self) -> bool {
        self.includes_all_objects || self.objects.iter().any(|name| name.kind == CLOUD)
    }
}

/// Reads what a plan starts from, with its blind spots.
///
/// `for_login` is the login that will apply the plan, if that is not the client's.
pub(crate) async fn snapshot(
    client: &Client,
    mut selection: Selection,
    for_login: Option<&str>,
) -> Result<Snapshot<Facts>> {
    let applier = match for_login {
        Some(login) => for_login::parse(login, client.peer.flavour)?,
        None => client.peer.login.name.clone(),
    };
    if for_login.is_some() {
        selection.principals.insert(applier.clone());
    }
    let mut facts = facts(client, &selection).await?;

    let mut blind_spots = Vec::new();
    if applier != facts.login.name {
        blind_spots = for_login::switch_to(&applier, &mut facts, &selection)?;
    }
    let mut state = state::from_facts(&facts, &selection.principals);
    state.blind_spots = blind_spots;
    blind_spots::add(&facts, &selection, &mut state);
    Ok(Snapshot::new(state, facts))
}

/// Reads what `selection` asks for, as the client's login sees it.
pub(crate) async fn facts(client: &Client, selection: &Selection) -> Result<Facts> {
    read_facts(client, selection)
        .await
        .map_err(|error| client.explain(error))
}

async fn read_facts(client: &Client, selection: &Selection) -> Result<Facts, CallError> {
    let (models, clouds, accounts) = try_join!(
        models::list(client),
        clouds::list_if_selected(client, selection),
        users::list_if_allowed(client),
    )?;
    let mut facts = facts_from_login(client);
    facts.listed_names = models.keys().chain(&clouds).cloned().collect();
    objects::read(client, selection, &models, &clouds, &mut facts).await?;
    // These come last, because they ask about the principals that the objects turned up.
    users::read_controller(client, selection, accounts, &mut facts).await?;
    if facts.flavour == Flavour::Jaas {
        tuples::read(client, selection, &mut facts).await?;
    }
    Ok(facts)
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
        listed_names: Vec::new(),
        unsupported_grants: BTreeSet::new(),
    }
}
