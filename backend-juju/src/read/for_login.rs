//! Planning for another login: putting the login that will apply in the place of the one that read.
//!
//! Juju shows each login a different picture. For the plan to be the one that the applier would
//! make, the facts are cut down to what the applier would have read.

use regrant_core::backend::{State, did_you_mean, some_of};
use regrant_core::{Error, ErrorKind, Result};

use super::{Selection, jaas};
use crate::MAX_EXAMPLES;
use crate::effective::EffectiveLevels;
use crate::facts::Facts;
use crate::flavour::Flavour;
use crate::kinds::OFFER;
use crate::names::{self, ObjectName};
use crate::state::{self, object_id};

/// Checks and folds the name of the login to plan for.
pub(super) fn parse(text: &str, flavour: Flavour) -> Result<String> {
    match names::check_user(text.trim(), flavour) {
        Ok(()) => Ok(flavour.fold(text.trim())),
        Err(reason) => {
            let message = format!("cannot plan for that login: {reason}");
            Err(Error::new(ErrorKind::Input, message)
                .help("name the user that will apply, or for JAAS `CLIENT_ID@serviceaccount`"))
        }
    }
}

/// Cuts the facts down to what `applier` would read. It gives a blind spot for each thing that the
/// reader cannot tell.
pub(super) fn switch_to(
    applier: &str,
    facts: &mut Facts,
    selection: &Selection,
) -> Result<Vec<String>> {
    check_can_log_in(applier, facts)?;
    let state = state::from_facts(facts, &selection.principals);
    let applier = Applier {
        name: applier,
        state: &state,
        levels: EffectiveLevels::new(&state, facts.flavour),
    };
    let reader = facts.login.clone();
    let hides_readers_level = hides_own_level_on_an_offer(facts);
    if facts.flavour != Flavour::Jaas {
        applier.hide_own_level_on_offers(facts);
    } else if !applier.administers(&ObjectName::controller()) {
        return Err(jaas::not_an_administrator(applier.name));
    }

    let mut blind_spots = Vec::new();
    if reader.is_superuser {
        applier.hide_what_it_does_not_administer(facts);
    } else {
        // The applier may be a superuser without the reader being able to see it.
        let uncertain = applier.objects_not_known_to_administer(facts);
        if !uncertain.is_empty() {
            blind_spots.push(format!(
                "{} is no superuser, and cannot tell whether {} administers {}",
                reader.name,
                applier.name,
                some_of(uncertain, MAX_EXAMPLES)
            ));
        }
    }
    if hides_readers_level {
        blind_spots.push(format!(
            "{} cannot see its own level on offers, which {} would also judge",
            reader.name, applier.name
        ));
    }
    facts.login.name = applier.name.to_owned();
    facts.reader = Some(reader);
    Ok(blind_spots)
}

fn check_can_log_in(applier: &str, facts: &Facts) -> Result<()> {
    if !facts.is_missing(applier) && !facts.is_disabled(applier) {
        return Ok(());
    }
    let enabled = facts
        .account_names()
        .filter(|user| !facts.is_disabled(user));
    let help = did_you_mean(applier, enabled).unwrap_or("name the user that will apply".to_owned());
    let message = format!("there is no login `{applier}` to plan for");
    Err(Error::new(ErrorKind::Input, message).help(help))
}

/// Whether the login that read may have a grant on an offer that it could not see.
fn hides_own_level_on_an_offer(facts: &Facts) -> bool {
    if facts.flavour == Flavour::Jaas {
        return false;
    }
    for (name, object) in &facts.objects {
        if name.kind == OFFER
            && object.is_administered
            && !object.levels.contains_key(&facts.login.name)
        {
            return true;
        }
    }
    false
}

/// The login that will apply, with its access as the reader saw it.
struct Applier<'a> {
    name: &'a str,
    state: &'a State,
    levels: EffectiveLevels<'a>,
}

impl Applier<'_> {
    fn administers(&self, name: &ObjectName) -> bool {
        if let Some(user) = self.state.find_principal(self.name)
            && let Some(object) = object_id(self.state, name)
        {
            return self.levels.is_admin(user, object);
        }
        false
    }

    /// Juju does not show a model's admin what is stored for it on the model's offers.
    fn hide_own_level_on_offers(&self, facts: &mut Facts) {
        for (name, object) in &mut facts.objects {
            if let Some(model) = name.offering_model()
                && self.administers(&model)
            {
                object.levels.remove(self.name);
            }
        }
    }

    /// The applier would see just its own level on such objects, and only a superuser sees the
    /// accounts.
    fn hide_what_it_does_not_administer(&self, facts: &mut Facts) {
        for (name, object) in &mut facts.objects {
            if object.is_administered && !self.administers(name) {
                object.is_administered = false;
                object.levels.retain(|holder, _| holder == self.name);
                object.maybe_inherited.clear();
            }
        }
        if !self.administers(&ObjectName::controller()) {
            facts.login.is_superuser = false;
            facts.accounts = None;
        }
    }

    /// The objects that the reader administers, and on which it sees no such access of the applier.
    fn objects_not_known_to_administer<'f>(&self, facts: &'f Facts) -> Vec<&'f ObjectName> {
        let mut names = Vec::new();
        for (name, object) in &facts.objects {
            if object.is_administered && !self.administers(name) {
                names.push(name);
            }
        }
        names
    }
}
