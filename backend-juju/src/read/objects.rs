//! Choosing the offers, models and clouds that a selection needs, and reading them side by side.
//!
//! Offers can only be listed by model. So for the offer `admin/db.pg` this lists all the offers of
//! `admin/db` and keeps the one. It also reads the model, whose admins administer the offer.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::try_join_all;
use tokio::try_join;

use super::{Selection, clouds, models, offers};
use crate::connect::{CallError, Client};
use crate::facts::Facts;
use crate::flavour::Flavour;
use crate::kinds::MODEL;
use crate::names::ObjectName;

/// Adds the selected objects to `facts`, given the models (with their UUIDs) and the clouds that
/// the login can see.
pub(super) async fn read(
    client: &Client,
    selection: &Selection,
    visible_models: &BTreeMap<ObjectName, String>,
    visible_clouds: &[ObjectName],
    facts: &mut Facts,
) -> Result<(), CallError> {
    let flavour = facts.flavour;
    let chosen = ChosenModels::new(client, selection, visible_models).await?;

    let mut offer_reads = Vec::new();
    for model in &chosen.for_offers {
        offer_reads.push(offers::read_in_model(client, model, selection));
    }
    let mut model_reads = Vec::new();
    for (name, uuid) in visible_models {
        if chosen.for_offers.contains(name) || chosen.named.contains(name) {
            model_reads.push(models::read(client, name, uuid));
        }
    }
    let mut cloud_reads = Vec::new();
    for name in visible_clouds {
        if selection.includes_all_objects || selection.objects.contains(name) {
            cloud_reads.push(clouds::read(client, name));
        }
    }
    let (offers, models, clouds) = try_join!(
        try_join_all(offer_reads),
        try_join_all(model_reads),
        try_join_all(cloud_reads)
    )?;

    let mut selected = BTreeSet::new();
    for name in &selection.objects {
        selected.insert(name.folded(flavour));
    }
    for mut offer in offers.into_iter().flatten() {
        if !selection.includes_all_objects && !selected.contains(&offer.name.folded(flavour)) {
            facts.listed_names.push(offer.name);
            continue;
        }
        // JAAS's levels come from its tuples.
        if flavour == Flavour::Jaas {
            offer.users.clear();
        }
        offer.add_to(facts);
    }
    for object in models.into_iter().chain(clouds).flatten() {
        object.add_to(facts);
    }
    Ok(())
}

/// The models that a selection needs, in the server's spelling where that is known.
struct ChosenModels {
    /// Those that the selection names.
    named: BTreeSet<ObjectName>,
    /// Those whose offers are to be listed. The login need not be able to see all of them, since an
    /// offer's admin may have no access to its model.
    for_offers: BTreeSet<ObjectName>,
}

impl ChosenModels {
    async fn new(
        client: &Client,
        selection: &Selection,
        visible_models: &BTreeMap<ObjectName, String>,
    ) -> Result<Self, CallError> {
        let spellings = Spellings::new(visible_models, client.peer.flavour);
        let mut named = BTreeSet::new();
        let mut for_offers = BTreeSet::new();
        for name in &selection.objects {
            if name.kind == MODEL {
                named.insert(spellings.on_server(name));
            } else if let Some(model) = name.offering_model() {
                for_offers.insert(spellings.on_server(&model));
            }
        }
        if selection.includes_all_objects {
            for_offers.extend(visible_models.keys().cloned());
            if !client.peer.login.is_superuser {
                for_offers.extend(offers::models_with_visible_offers(client).await?);
            }
        }
        Ok(Self { named, for_offers })
    }
}

/// How the server spells each model. A policy may write `alice/web` for `Alice/web`, because users'
/// names fold, but the filter for offers takes the owner only as the server has it.
struct Spellings<'a> {
    flavour: Flavour,
    by_folded_name: BTreeMap<ObjectName, &'a ObjectName>,
}

impl<'a> Spellings<'a> {
    fn new(models: &'a BTreeMap<ObjectName, String>, flavour: Flavour) -> Self {
        let mut by_folded_name = BTreeMap::new();
        for name in models.keys() {
            by_folded_name.insert(name.folded(flavour), name);
        }
        Self {
            flavour,
            by_folded_name,
        }
    }

    /// A model that the login cannot see keeps the spelling that it has.
    fn on_server(&self, model: &ObjectName) -> ObjectName {
        let known = self.by_folded_name.get(&model.folded(self.flavour));
        known.copied().unwrap_or(model).clone()
    }
}
