//! What a read could not see, and what a policy has no words for.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{Hidden, State, some_of};

use super::{Estate, Reach};
use crate::SHOWN;
use crate::connect::Flavour;
use crate::kinds::{CLOUD, CONTROLLER, MODEL, OFFER};
use crate::names::{EVERYONE, Name};

pub(crate) fn add_blind_spots(estate: &Estate, reach: &Reach, state: &mut State) {
    if reach.is_everything && !estate.peer.is_superuser {
        let blind_spot = format!(
            "{} is no superuser, so it sees and changes only the objects that it administers, and no accounts",
            estate.weaker_login()
        );
        state.hide(Hidden {
            container: None,
            kinds: Vec::new(),
            blind_spot,
        });
    }
    state.blind_spots.extend(blind_spots(estate, reach));
}

fn blind_spots(estate: &Estate, reach: &Reach) -> Vec<String> {
    let listed: BTreeSet<&Name> = reach
        .objects
        .iter()
        .filter_map(|name| Some(estate.find(name)?.0))
        .collect();
    let judged: Vec<_> = estate
        .objects
        .iter()
        .filter(|(name, _)| reach.is_everything || listed.contains(name))
        .collect();
    let judges = |kind| judged.iter().any(|(name, _)| name.kind == kind);
    let login = estate.weaker_login();
    let mut spots = Vec::new();
    match estate.flavour() {
        Flavour::Juju3 if judges(OFFER) => {
            spots.push(
                "Juju 3 may cut an offer's users short, without a sign, where a removed user still holds a grant"
                    .to_owned(),
            );
        }
        Flavour::Juju4 if judges(OFFER) || judges(CLOUD) => {
            spots.push(format!(
                "Juju 4 shows no grants of disabled users, nor those of {EVERYONE} on offers and clouds"
            ));
        }
        Flavour::Juju4 if judges(MODEL) => {
            spots.push("Juju 4 shows no grants of disabled users".to_owned())
        }
        _ => {}
    }
    let cut: Vec<_> = judged
        .iter()
        .filter(|(_, found)| found.is_cut)
        .map(|(name, _)| name)
        .collect();
    if !cut.is_empty() {
        spots.push(format!(
            "the users of {} differ from one reading to the next, so some may be missing",
            some_of(cut, SHOWN)
        ));
    }
    if matches!(estate.flavour(), Flavour::Juju2 | Flavour::Juju3) && judges(CONTROLLER) {
        spots.push(
            "an external superuser is found only if the policy, or an object that was read, names them".to_owned(),
        );
    }
    let disabled: Vec<_> = estate
        .accounts
        .iter()
        .flatten()
        .filter(|(_, is_disabled)| **is_disabled)
        .collect();
    if judges(CONTROLLER) && !disabled.is_empty() {
        let users = some_of(disabled.into_iter().map(|(user, _)| user), SHOWN);
        spots.push(format!(
            "a disabled user's level on the controller is hidden, and returns when they are enabled: {users}"
        ));
    }
    let hidden: Vec<_> = estate
        .sets
        .iter()
        .filter(|(_, members)| members.is_none())
        .map(|(set, _)| set)
        .collect();
    if !hidden.is_empty() {
        spots.push(format!(
            "{login} may not list the members of {}",
            some_of(hidden, SHOWN)
        ));
    }
    let mut stuck: BTreeMap<_, Vec<&Name>> = BTreeMap::new();
    for (name, found) in judged {
        for (holder, why) in found
            .levels
            .keys()
            .filter_map(|holder| Some((holder, estate.obstacle(holder, name, None)?)))
        {
            stuck.entry((holder, why)).or_default().push(name);
        }
    }
    spots.extend(stuck.into_iter().map(|((holder, why), names)| {
        format!("{holder} keeps a grant on {}: {why}", some_of(names, SHOWN))
    }));
    if !estate.foreign.is_empty() {
        spots.push(format!(
            "a policy has no words for {}",
            some_of(&estate.foreign, SHOWN)
        ));
    }
    spots
}
