//! The hazards that every system has. A backend raises its own in its script.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::SHOWN;
use super::mass_revoke::mass_revoke;
use crate::backend::Hazard;
use crate::diff::Difference;
use crate::model::{Action, Cause, Change, PrincipalId, State};
use crate::source::{Sources, Span};
use crate::words::some_of;

pub(super) fn hazards(difference: &Difference<'_>) -> Vec<Hazard> {
    let mut hazards = Vec::new();
    for change in difference.changes {
        if let Action::Drop { reassign_to } = change.action {
            hazards.push(drop_role(difference.before, change.principal, reassign_to));
        }
    }
    hazards.extend(cascade(difference));
    hazards.extend(ownership(difference));
    hazards.extend(mass_revoke(difference));
    hazards
}

fn drop_role(state: &State, role: PrincipalId, heir: Option<PrincipalId>) -> Hazard {
    let mut message = format!("{} is dropped", state.name(role));
    if let Some(heir) = heir {
        message += &format!(", and what it owns goes to {}", state.name(heir));
    }

    let mut members = BTreeSet::new();
    for row in &state.memberships {
        if row.role == role && !row.is_system_granted {
            members.insert(state.name(row.member).to_owned());
        }
    }
    if members.is_empty() {
        return Hazard::new("drop-role", message);
    }
    message += &format!("; its members lose it: {}", some_of(&members, SHOWN));
    // No change names the members, so an approval has to.
    members.insert(state.name(role).to_owned());
    Hazard::new("drop-role", message).with_names(members)
}

fn cascade(difference: &Difference<'_>) -> Option<Hazard> {
    let state = difference.before;
    let mut losses = Vec::new();
    for change in difference.changes {
        if change.cause != Cause::Cascade {
            continue;
        }
        let who = state.name(change.principal);
        match change.action {
            Action::Leave { role, .. } => {
                losses.push(format!("{who} its membership in {}", state.name(role)))
            }
            Action::Revoke { privileges, .. } => {
                let names =
                    Vec::from_iter(state.kind(change.objects[0]).names(privileges)).join(", ");
                losses.push(format!(
                    "{who} {names} on {}",
                    objects_in_words(state, change)
                ));
            }
            _ => {}
        }
    }
    if losses.is_empty() {
        return None;
    }
    let message = format!(
        "what was passed on goes with the option, which costs {}",
        some_of(losses, SHOWN)
    );
    Some(Hazard::new("cascade", message))
}

fn ownership(difference: &Difference<'_>) -> Option<Hazard> {
    let state = difference.before;
    let mut transfers = Vec::new();
    for change in difference.changes {
        if let Action::Own { from } = change.action
            && matches!(change.cause, Cause::Rule(_))
        {
            let old_owner = match from {
                Some(owner) => state.name(owner),
                None if state.object(change.objects[0]).is_stand_in() => "their creators",
                None => "nobody",
            };
            let objects = objects_in_words(state, change);
            transfers.push(format!(
                "{objects} from {old_owner} to {}",
                state.name(change.principal)
            ));
        } else if change.action == Action::Disown && change.cause == Cause::NotInPolicy {
            transfers.push(format!(
                "{} from {} to their creators",
                objects_in_words(state, change),
                state.name(change.principal)
            ));
        }
    }
    if transfers.is_empty() {
        return None;
    }
    let message = format!(
        "the old owner loses what no rule gives it: {}",
        some_of(transfers, SHOWN)
    );
    Some(Hazard::new("ownership", message))
}

fn objects_in_words(state: &State, change: &Change) -> String {
    state.describe_many(change.objects[0], change.objects.len())
}

/// What a rule with `future` and an `except` of single objects calls for.
#[derive(Default)]
pub(super) struct FutureExceptions {
    /// Where the plan sets the default.
    pub hazards: Vec<Hazard>,
    /// Where it is set already. A hazard would then only hold up the apply that takes a grant back.
    pub warnings: Vec<String>,
}

/// What one rule leaves out, over all of its containers.
#[derive(Default)]
struct LeftOut {
    names: BTreeSet<String>,
    sets_default: bool,
}

pub(super) fn future_exceptions(
    difference: &Difference<'_>,
    sources: &Sources,
) -> FutureExceptions {
    let mut found = FutureExceptions::default();
    if difference.wanted.future_exceptions.is_empty() {
        return found;
    }

    // A change on a stand-in has just that one object.
    let mut granted = FxHashSet::default();
    for change in difference.changes {
        if matches!(change.action, Action::Grant { .. } | Action::Own { .. }) {
            granted.insert((change.objects[0], change.principal));
        }
    }

    let mut by_rule: BTreeMap<Span, LeftOut> = BTreeMap::new();
    for exception in &difference.wanted.future_exceptions {
        let left_out = by_rule.entry(exception.rule).or_default();
        left_out.names.extend(exception.names.iter().cloned());
        for &future in &exception.futures {
            for &who in &exception.principals {
                left_out.sets_default |= granted.contains(&(future, who));
            }
        }
    }

    for (rule, left_out) in by_rule {
        let message = format!(
            "a default cannot leave out {}: whatever is created gets the grant ({}); the next \
             apply takes that back, but not out of scope",
            some_of(&left_out.names, SHOWN),
            sources.locate(rule),
        );
        if left_out.sets_default {
            found
                .hazards
                .push(Hazard::new("future-except", message).with_names(left_out.names));
        } else {
            found.warnings.push(message);
        }
    }
    found
}
