//! A leaver's SSH keys, which open a model's machines whatever level is left.
//!
//! A key belongs to a model and not to a user, so its comment is the only sign of whose it is. That
//! is too little to delete it on, and too much to call the offboarding done.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{Script, State, some_of};

use super::analysis::Analysis;
use crate::MAX_EXAMPLES;
use crate::facts::{Facts, Part};
use crate::kinds::MODEL;
use crate::names::{ObjectName, shell};

/// Makes the plan incomplete for each key that bears a leaver's name, and names what was not read.
pub(super) fn report(analysis: &Analysis<'_>, script: &mut Script) {
    let Analysis { facts, before, .. } = analysis;
    let leavers = BTreeSet::from_iter(analysis.wanted.leavers().map(|id| before.name(id)));
    if leavers.is_empty() || !facts.objects.keys().any(|name| name.kind == MODEL) {
        return;
    }
    if !facts.flavour.is_juju_2_or_3() {
        let blind_spot = "Juju 4 and JAAS do not show which SSH keys a leaver has left on machines";
        script.blind_spots.push(blind_spot.to_owned());
        return;
    }

    let keys = models_by_key(facts);
    for (key, models) in &keys {
        let (fingerprint, comment) = key.split_once(' ').unwrap_or((key, ""));
        for leaver in &leavers {
            if bears_name(comment, leaver, before) {
                script.incomplete.push(format!(
                    "{leaver} is offboarded, but the SSH key {key} still opens the machines of {}; \
                     run `{}`, and the same for any other model",
                    some_of(models, MAX_EXAMPLES),
                    shell::juju(
                        "remove-ssh-key -m",
                        None,
                        &[&model_argument(facts, models[0]), fingerprint]
                    )
                ));
            }
        }
    }
    if !keys.is_empty() {
        let blind_spot = "an SSH key is taken for a leaver's only if its comment has their name";
        script.blind_spots.push(blind_spot.to_owned());
    }

    let failures = facts
        .unread
        .iter()
        .filter(|unread| unread.part == Part::SshKeys);
    let failures = Vec::from_iter(failures);
    if !failures.is_empty() {
        script.incomplete.push(format!(
            "the offboarding of {} cannot be verified: {}",
            some_of(leavers, MAX_EXAMPLES),
            some_of(failures, MAX_EXAMPLES)
        ));
    }
}

/// A command for one model takes the controller in front of that.
fn model_argument(facts: &Facts, model: &ObjectName) -> String {
    match &facts.alias {
        Some(alias) => format!("{alias}:{}", model.text),
        None => model.text.clone(),
    }
}

fn models_by_key(facts: &Facts) -> BTreeMap<&str, Vec<&ObjectName>> {
    let mut by_key: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for (name, object) in &facts.objects {
        for key in object.ssh_keys.iter().flatten() {
            by_key.entry(key).or_default().push(name);
        }
    }
    by_key
}

/// Whether a comment such as `(bob@laptop # ssh-import-id lp:bob)` names the leaver `bob`, or
/// `bob@example.com`. A word that is the name of another user's account does not.
fn bears_name(comment: &str, leaver: &str, state: &State) -> bool {
    let is_separator =
        |character: char| character.is_whitespace() || "():#,;<>/".contains(character);
    let is_anothers = |name: &str| {
        let user = state.find_principal(name);
        name != leaver && user.is_some_and(|id| state.principal(id).exists)
    };
    for word in comment.to_ascii_lowercase().split(is_separator) {
        let name = without_domain(word);
        if word == leaver
            || (name == without_domain(leaver) && !is_anothers(word) && !is_anothers(name))
        {
            return true;
        }
    }
    false
}

fn without_domain(name: &str) -> &str {
    name.split_once('@').map_or(name, |(name, _)| name)
}
