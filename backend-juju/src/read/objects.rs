//! Choosing the offers, models and clouds that a selection needs, and reading them side by side.
//!
//! Offers can only be listed by model. So for the offer `admin/db.pg` this lists all the offers of
//! `admin/db` and keeps the one. It also reads the model, whose admins administer the offer.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::try_join_all;
use tokio::try_join;

use super::models::Models;
use super::wire::{Answer, ListedObject, UserRow};
use super::{Selection, clouds, models, offers};
use crate::connect::{CallError, Client};
use crate::facts::{Facts, ObjectFacts, Part};
use crate::kinds::OFFER;
use crate::names::ObjectName;

/// What the login can see.
pub(super) struct Lists {
    pub models: Models,
    clouds: Vec<ObjectName>,
}

impl Lists {
    pub async fn read(client: &Client, selection: &Selection) -> Result<Self, CallError> {
        let (models, clouds) = try_join!(
            models::list(client),
            clouds::list_if_selected(client, selection),
        )?;
        Ok(Self { models, clouds })
    }

    fn has(&self, name: &ObjectName) -> bool {
        self.models.contains_key(name) || self.clouds.contains(name)
    }
}

/// Adds the selected objects to `facts`.
pub(super) async fn read(
    client: &Client,
    selection: &Selection,
    lists: &Lists,
    facts: &mut Facts,
) -> Result<(), CallError> {
    facts.listed_names = lists.models.keys().chain(&lists.clouds).cloned().collect();
    let offering = offering_models(client, selection, &lists.models, facts).await?;
    let mut models = Vec::from_iter(&lists.models);
    models.retain(|(name, _)| offering.contains(name) || selection.includes(name));
    let mut clouds = Vec::from_iter(&lists.clouds);
    clouds.retain(|name| selection.includes(name));

    let (offer_lists, model_users, cloud_users) = try_join!(
        try_join_all(
            offering
                .iter()
                .map(|model| offers::read_in_model(client, model, selection))
        ),
        try_join_all(
            models
                .iter()
                .map(|(_, model)| models::users(client, &model.uuid))
        ),
        try_join_all(clouds.iter().map(|cloud| clouds::users(client, cloud))),
    )?;

    for (model, offers) in offering.iter().zip(offer_lists) {
        match offers {
            Ok(offers) => add_offers(offers, selection, facts),
            Err(rejection) => facts.note_unread(model, Part::Offers, rejection.message),
        }
    }
    for ((name, model), users) in models.into_iter().zip(model_users) {
        add_object(name, users, facts).uuid = Some(model.uuid.clone());
    }
    for (name, users) in clouds.into_iter().zip(cloud_users) {
        add_object(name, users, facts);
    }
    Ok(())
}

fn add_offers(offers: Vec<ListedObject>, selection: &Selection, facts: &mut Facts) {
    for offer in offers {
        if selection.includes(&offer.name) {
            offer.add_to(facts);
        } else {
            facts.listed_names.push(offer.name);
        }
    }
}

/// An object whose users cannot be read is there all the same, as one that is not administered.
fn add_object<'f>(
    name: &ObjectName,
    users: Answer<Vec<UserRow>>,
    facts: &'f mut Facts,
) -> &'f mut ObjectFacts {
    match users {
        Ok(users) => ListedObject::new(name.clone(), users).add_to(facts),
        Err(rejection) => facts.note_unread(name, Part::Users, rejection.message),
    }
    facts.objects.entry(name.clone()).or_default()
}

/// The models whose offers are to be listed, in the server's spelling where that is known. The
/// login need not be able to see all of them, since an offer's admin may have no access to its
/// model.
async fn offering_models(
    client: &Client,
    selection: &Selection,
    visible: &Models,
    facts: &mut Facts,
) -> Result<BTreeSet<ObjectName>, CallError> {
    let is_superuser = facts.login.is_superuser;
    let mut offering = BTreeSet::from_iter(visible.keys().cloned());
    if !is_superuser && selection.searches_among(OFFER) {
        match offers::models_with_visible_offers(client).await? {
            Ok(models) => offering.extend(models),
            Err(rejection) => {
                facts.note_unread(&ObjectName::controller(), Part::Offers, rejection.message);
            }
        }
    }
    offering.retain(|model| selection.searches_in(model));

    // A policy may write `alice/web` for `Alice/web`, because users' names fold, but the filter for
    // offers takes the owner only as the server has it.
    let mut spellings = BTreeMap::new();
    for name in visible.keys() {
        spellings.insert(name.folded(facts.flavour), name);
    }
    for model in selection
        .objects
        .values()
        .filter_map(ObjectName::offering_model)
    {
        if let Some(&on_server) = spellings.get(&model.folded(facts.flavour)) {
            offering.insert(on_server.clone());
        } else if !is_superuser {
            offering.insert(model);
        }
    }
    Ok(offering)
}

/// Drops the models and clouds that were removed during the read. No error shows that one has gone,
/// since the same errors have other causes. Only a fresh list does.
pub(super) async fn forget_those_gone(
    client: &Client,
    selection: &Selection,
    listed: &Lists,
    facts: &mut Facts,
) -> Result<(), CallError> {
    if facts.unread.is_empty() {
        return Ok(());
    }
    let fresh = Lists::read(client, selection).await?;
    let is_gone = |name: &ObjectName| {
        let name = name.offering_model().unwrap_or(name.clone());
        listed.has(&name) && !fresh.has(&name)
    };
    facts.unread.retain(|unread| !is_gone(&unread.object));
    facts.objects.retain(|name, _| !is_gone(name));
    facts.listed_names.retain(|name| !is_gone(name));
    Ok(())
}
