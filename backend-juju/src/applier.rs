//! `plan --for-login`: putting the login that will apply in the place of the one that reads.

use regrant_core::backend::{did_you_mean, some_of};
use regrant_core::{Error, ErrorKind, Result};

use crate::SHOWN;
use crate::connect::Flavour;
use crate::kinds::{self, OFFER};
use crate::names::{self, Name};
use crate::read::{self, Estate, Reach, Reader, object_id};
use crate::script::Effective;

/// The user that `--for-login` names, in the server's spelling.
pub(crate) fn parse(text: &str, flavour: Flavour) -> Result<String> {
    let user = names::user(text.trim()).map_err(|why| {
        Error::new(
            ErrorKind::Input,
            format!("cannot plan for that login: {why}"),
        )
        .help("name the user that will apply, or for JAAS `CLIENT_ID@serviceaccount`")
    })?;
    Ok(flavour.fold(&user))
}

/// Cuts the estate down to what `applier` would read. Gives a sentence for each thing that the reader cannot tell.
pub(crate) fn judge_for(applier: &str, estate: &mut Estate, reach: &Reach) -> Result<Vec<String>> {
    if estate.lacks(applier) || estate.is_disabled(applier) {
        let enabled = estate
            .accounts
            .iter()
            .flatten()
            .filter(|(_, is_disabled)| !**is_disabled)
            .map(|(user, _)| user);
        return Err(Error::new(
            ErrorKind::Input,
            format!("there is no login `{applier}` to plan for"),
        )
        .help(
            did_you_mean(applier, enabled).unwrap_or("name the user that will apply".to_owned()),
        ));
    }
    let (state, flavour) = (read::to_state(estate, reach), estate.flavour());
    let (effective, user) = (
        Effective::new(&state, flavour),
        state.find_principal(applier),
    );
    let administers = |name: &Name| {
        let level = user
            .zip(object_id(&state, name))
            .and_then(|(user, object)| effective.level(user, object));
        level == Some(kinds::top(name.kind))
    };
    let reader = std::mem::replace(&mut estate.peer.login, applier.to_owned());
    let sees_all = estate.peer.is_superuser;
    let mut unjudged = Vec::new();
    let mut hides_own_row = false;
    for (name, found) in &mut estate.objects {
        if name.kind == OFFER && flavour != Flavour::Jaas {
            hides_own_row |= found.is_administered && !found.levels.contains_key(&reader);
            if name.host().is_some_and(|model| administers(&model)) {
                found.levels.remove(applier);
            }
        }
        if !found.is_administered || administers(name) {
            continue;
        }
        if sees_all {
            found.is_administered = false;
            found.levels.retain(|holder, _| holder == applier);
            found.inherited.clear();
        } else {
            unjudged.push(name);
        }
    }
    let mut sentences = Vec::new();
    if !unjudged.is_empty() {
        sentences.push(format!(
            "{reader} is no superuser, and cannot tell whether {applier} administers {}",
            some_of(unjudged, SHOWN)
        ));
    }
    if hides_own_row {
        sentences.push(format!(
            "{reader} cannot see its own level on offers, which {applier} would also judge"
        ));
    }
    if sees_all && !administers(&Name::controller()) {
        estate.peer.is_superuser = false;
        estate.accounts = None;
    }
    estate.reader = Some(Reader {
        login: reader,
        is_superuser: sees_all,
    });
    Ok(sentences)
}
