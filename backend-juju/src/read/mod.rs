//! Reading a controller: first the lists of what there is, then every object's users side by side.

mod blind_spots;
mod clouds;
mod for_login;
mod models;
mod objects;
mod offers;
mod stored;
mod tuples;
mod users;
mod wire;

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::Result;
use regrant_core::backend::{Coverage, ReadRequest, Snapshot};
use tokio::try_join;

pub(crate) use self::stored::reopen;
use crate::connect::{CallError, Client};
use crate::facts::Facts;
use crate::flavour::Flavour;
use crate::kinds::{CLOUD, OFFER};
use crate::names::{self, ObjectName};
use crate::section::TargetPolicy;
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
    /// Whether to ask about those owners and keep every answer, since a later policy may name them.
    pub keeps_all_answers: bool,
    /// As a policy spells them.
    pub objects: BTreeSet<ObjectName>,
    /// The principals to ask about by name, folded. External users and JAAS's groups and roles may
    /// exist without showing in any list.
    pub principals: BTreeSet<String>,
}

impl Selection {
    /// What has to be read for the policy to be judged.
    fn new(policy: &TargetPolicy, flavour: Flavour, coverage: Coverage) -> Self {
        let reads_everything = coverage != Coverage::Policy;
        // A leaver may hold a grant on any object.
        let includes_all_objects = reads_everything || !policy.offboarded.is_empty();
        let mut selection = Selection {
            includes_all_objects,
            detects_truncation: includes_all_objects,
            // This is the read for an import. The policy that it writes names the models' owners,
            // and is resolved against this same read.
            checks_owners: reads_everything && policy.rules.is_empty(),
            keeps_all_answers: coverage == Coverage::Snapshot,
            ..Selection::default()
        };
        for rule in &policy.rules {
            selection.objects.insert(rule.name.clone());
            // A `none` cannot be vouched for from a list that is cut short.
            selection.detects_truncation |= rule.name.kind == OFFER && rule.has_none();
            for assignment in &rule.assignments {
                selection
                    .principals
                    .insert(flavour.fold(&assignment.principal));
            }
        }
        for account in &policy.offboarded {
            // The server refuses a question about a name that it could not hold.
            if names::parse_user(&account.value).is_ok() {
                selection.principals.insert(flavour.fold(&account.value));
            }
        }
        selection
    }

    /// Selects the login that will apply the plan, if one is named, and gives its folded name.
    fn add_applier(&mut self, login: Option<&str>, flavour: Flavour) -> Result<Option<String>> {
        let Some(login) = login else {
            return Ok(None);
        };
        let applier = for_login::parse(login, flavour)?;
        self.principals.insert(applier.clone());
        Ok(Some(applier))
    }

    fn includes_clouds(&self) -> bool {
        self.includes_all_objects || self.objects.iter().any(|name| name.kind == CLOUD)
    }
}

/// Reads what a plan starts from, with its blind spots.
pub(crate) async fn snapshot(
    client: &Client,
    policy: &TargetPolicy,
    request: &ReadRequest,
) -> Result<Snapshot<Facts>> {
    let flavour = client.peer.flavour;
    let mut selection = Selection::new(policy, flavour, request.coverage);
    let applier = selection.add_applier(request.for_login.as_deref(), flavour)?;
    let facts = facts(client, &selection).await?;
    if request.coverage == Coverage::Snapshot {
        // It keeps all that the reader saw. And someone whom only the policy names is no login.
        selection.principals.clear();
        return finish(facts, &selection, None);
    }
    finish(facts, &selection, applier)
}

/// Builds the state. `applier` is the login that will apply the plan, if one is named.
fn finish(
    mut facts: Facts,
    selection: &Selection,
    applier: Option<String>,
) -> Result<Snapshot<Facts>> {
    let mut blind_spots = Vec::new();
    if let Some(applier) = applier
        && applier != facts.login.name
    {
        blind_spots = for_login::switch_to(&applier, &mut facts, selection)?;
    }
    let mut state = state::from_facts(&facts, &selection.principals);
    state.blind_spots = blind_spots;
    blind_spots::add(&facts, selection, &mut state);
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
    facts.asked_about = selection.principals.clone();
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
        asked_about: BTreeSet::new(),
    }
}
