//! Reading a controller: lists first, then every object side by side.

mod blind_spots;
mod clouds;
mod estate;
mod models;
mod offers;
mod state;
mod tuples;
mod users;
mod wire;

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::try_join_all;
use regrant_core::Result;
use tokio::try_join;

pub(crate) use self::blind_spots::add_blind_spots;
pub(crate) use self::estate::{Estate, Found, Reader, Relation};
pub(crate) use self::state::{flavour_of, name_of, object_id, to_state};
pub(crate) use self::wire::{Item, Results};
use self::wire::{Seen, UserRow};
use crate::connect::{CallError, Client, Flavour};
use crate::kinds::{CLOUD, MODEL};
use crate::names::{self, EVERYONE, Name};

/// What to read.
#[derive(Default)]
pub(crate) struct Reach {
    /// Every object that the login can see, and not only `objects`.
    pub is_everything: bool,
    /// Whether to spend more calls on finding out which offers' users are cut short.
    pub is_thorough: bool,
    pub objects: BTreeSet<Name>,
    /// In the server's spelling. No listing need show external users, or JAAS's groups and roles.
    pub principals: BTreeSet<String>,
}

pub(crate) async fn read(client: &Client, reach: &Reach) -> Result<Estate> {
    let peer = &client.peer;
    let is_jaas = peer.flavour == Flavour::Jaas;
    let wants_clouds = reach.is_everything || reach.objects.iter().any(|name| name.kind == CLOUD);
    let lists_accounts = peer.is_superuser && !is_jaas;
    let (models, clouds, accounts) = try_join!(
        models::list_all(client),
        async {
            if wants_clouds {
                clouds::list_all(client).await
            } else {
                Ok(Vec::new())
            }
        },
        async {
            if lists_accounts {
                users::accounts(client).await
            } else {
                Ok(Vec::new())
            }
        },
    )?;
    let mut estate = Estate::new(peer.clone());
    estate.others = models.keys().chain(&clouds).cloned().collect();
    read_objects(client, reach, &models, clouds, &mut estate).await?;

    let mut controller = Vec::new();
    if lists_accounts {
        let disabled = accounts
            .iter()
            .map(|account| (peer.flavour.fold(&account.username), account.disabled));
        estate.accounts = Some(disabled.collect());
        let named = estate
            .holders()
            .into_iter()
            .chain(reach.principals.iter().map(String::as_str))
            .chain([EVERYONE]);
        let external: BTreeSet<String> = named
            .filter(|user| names::is_external(user))
            .map(str::to_owned)
            .collect();
        controller.extend(accounts.into_iter().map(|account| UserRow {
            user: account.username,
            access: account.access,
        }));
        controller.extend(users::controller_access(client, &Vec::from_iter(external)).await?);
    }
    estate.add(Name::controller(), Found::default(), controller);
    if is_jaas {
        tuples::read(client, reach, &mut estate).await?;
    }
    Ok(estate)
}

async fn read_objects(
    client: &Client,
    reach: &Reach,
    models: &BTreeMap<Name, String>,
    mut clouds: Vec<Name>,
    estate: &mut Estate,
) -> Result<(), CallError> {
    let flavour = client.peer.flavour;
    // Users' names fold, but the owner in an offer filter must be spelt as the server has it.
    let fold = |name: &Name| name.with_owner(|owner| flavour.fold(owner));
    let spellings: BTreeMap<Name, &Name> = models.keys().map(|name| (fold(name), name)).collect();
    let spell = |name: &Name| {
        spellings
            .get(&fold(name))
            .map_or_else(|| name.clone(), |&known| known.clone())
    };
    // An offer's admin need not be able to see its model.
    let mut hosts: BTreeSet<Name> = reach
        .objects
        .iter()
        .filter_map(Name::host)
        .map(|host| spell(&host))
        .collect();
    hosts.extend(models.keys().filter(|_| reach.is_everything).cloned());
    if reach.is_everything && !client.peer.is_superuser {
        hosts.extend(offers::hosts(client).await?);
    }
    let listed: BTreeSet<Name> = reach
        .objects
        .iter()
        .filter(|name| name.kind == MODEL)
        .map(spell)
        .collect();
    let needed: Vec<_> = models
        .iter()
        .filter(|(name, _)| hosts.contains(name) || listed.contains(name))
        .collect();
    clouds.retain(|cloud| reach.is_everything || reach.objects.contains(cloud));

    let is_jaas = flavour == Flavour::Jaas;
    let (offers, model_users, cloud_users) = try_join!(
        try_join_all(
            hosts
                .iter()
                .map(|host| offers::in_model(client, host, reach.is_thorough))
        ),
        try_join_all(needed.iter().map(async |(_, uuid)| if is_jaas {
            Ok(Seen::Yes(Vec::new()))
        } else {
            models::users(client, uuid).await
        })),
        try_join_all(clouds.iter().map(async |cloud| if is_jaas {
            Ok(Some(Vec::new()))
        } else {
            clouds::users(client, cloud).await
        })),
    )?;
    let folded: BTreeSet<Name> = reach.objects.iter().map(fold).collect();
    for (name, found, rows) in offers.into_iter().flatten() {
        match reach.is_everything || folded.contains(&fold(&name)) {
            true => estate.add(name, found, if is_jaas { Vec::new() } else { rows }),
            false => estate.others.push(name),
        }
    }
    for ((name, uuid), users) in needed.into_iter().zip(model_users) {
        // A model that was listed a moment ago and is now denied or missing has been destroyed.
        if let Seen::Yes(rows) = users {
            estate.add(
                name.clone(),
                Found {
                    uuid: Some(uuid.clone()),
                    ..Found::default()
                },
                rows,
            );
        }
    }
    for (name, rows) in clouds
        .into_iter()
        .zip(cloud_users)
        .filter_map(|(name, rows)| Some((name, rows?)))
    {
        estate.add(name, Found::default(), rows);
    }
    Ok(())
}
