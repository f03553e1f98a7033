//! Comparing one step with what a read shows, before the step is sent and after.

use regrant_core::backend::Privileges;
use regrant_core::{Error, ErrorKind, Result};

use crate::facts::{Facts, ObjectFacts, Relation};
use crate::flavour::Flavour;
use crate::kinds::{self, CONSUME};
use crate::names::ObjectName;
use crate::script::{Edit, Step};

/// Fails with a conflict if `fresh` is not what the step was planned on, or if it has a relation
/// that the step might suspend and that nobody has consented to losing.
pub(super) fn check_safe_to_send(step: &Step, planned: &Facts, fresh: &Facts) -> Result<()> {
    if !is_as_planned(step, fresh) {
        let message = format!(
            "something has changed since the plan was made: {}",
            describe_current(step, fresh)
        );
        return Err(Error::new(ErrorKind::Conflict, message));
    }
    for (offer, object) in &fresh.objects {
        if !may_suspend_relations(step, offer) {
            continue;
        }
        for relation in object.known_relations() {
            // On JAAS the step may be about a group that the relation's user is in.
            let is_affected = relation.user == step.principal || fresh.flavour == Flavour::Jaas;
            if is_affected && !has_relation(planned, offer, relation) {
                let user = &relation.user;
                let message =
                    format!("{user} has made a relation to {offer} since the plan was made");
                return Err(Error::new(ErrorKind::Conflict, message));
            }
        }
    }
    Ok(())
}

fn may_suspend_relations(step: &Step, offer: &ObjectName) -> bool {
    match &step.edit {
        Edit::SetLevel { object, to, .. } => object == offer && *to < Some(CONSUME),
        Edit::RemoveTuple { object, kept, .. } => object == offer && *kept < Some(CONSUME),
        Edit::LeaveGroup { .. } => true,
        Edit::AddTuple { .. } | Edit::DisableUser => false,
    }
}

fn has_relation(facts: &Facts, offer: &ObjectName, relation: &Relation) -> bool {
    match facts.objects.get(offer) {
        Some(object) => object.known_relations().contains(relation),
        None => false,
    }
}

/// Whether the facts show what the step starts from.
pub(super) fn is_as_planned(step: &Step, facts: &Facts) -> bool {
    let user = &step.principal;
    let held = held_levels(step, facts);
    match (&step.edit, held) {
        (Edit::LeaveGroup { group }, _) => may_be_member(user, group, facts),
        (Edit::DisableUser, _) => !facts.is_disabled(user) && !facts.is_missing(user),
        (_, None) => false,
        (Edit::SetLevel { from, .. }, Some(held)) => held.highest() == *from,
        (Edit::AddTuple { level, .. }, Some(held)) => !held.contains(Privileges::one(*level)),
        (Edit::RemoveTuple { level, kept, .. }, Some(held)) => {
            held.contains(Privileges::one(*level) | kinds::as_privileges(*kept))
        }
    }
}

/// Whether the facts show what the step leads to.
pub(super) fn is_done(step: &Step, facts: &Facts) -> bool {
    let user = &step.principal;
    let held = held_levels(step, facts);
    match (&step.edit, held) {
        (Edit::LeaveGroup { group }, _) => !may_be_member(user, group, facts),
        (Edit::DisableUser, _) => facts.is_disabled(user),
        (_, None) => false,
        (Edit::SetLevel { to, .. }, Some(held)) => {
            held.highest() == *to && !may_be_inherited(step, facts)
        }
        (Edit::AddTuple { level, .. }, Some(held)) => held.contains(Privileges::one(*level)),
        (Edit::RemoveTuple { level, .. }, Some(held)) => !held.contains(Privileges::one(*level)),
    }
}

/// What the facts show of the thing that a step changes: "bob holds read on model admin/db".
pub(super) fn describe_current(step: &Step, facts: &Facts) -> String {
    let user = &step.principal;
    if let Some(object) = step.object() {
        let Some(held) = held_levels(step, facts) else {
            return format!("{object} is gone");
        };
        let level = kinds::level_name(object.kind, held.highest());
        return format!("{user} holds {level} on {object}");
    }
    match &step.edit {
        Edit::LeaveGroup { group } if may_be_member(user, group, facts) => {
            format!("{user} is in {group}")
        }
        Edit::LeaveGroup { group } => format!("{user} is not in {group}"),
        _ if facts.is_missing(user) => format!("{user} is gone"),
        _ if facts.is_disabled(user) => format!("{user} is disabled"),
        _ => format!("{user} is not disabled"),
    }
}

/// The step's object, unless it has gone or its users can no longer be read.
fn readable_object<'a>(step: &Step, facts: &'a Facts) -> Option<&'a ObjectFacts> {
    let object = facts.objects.get(step.object()?)?;
    if object.is_administered {
        Some(object)
    } else {
        None
    }
}

/// What the step's principal holds on its object, if that can be read.
fn held_levels(step: &Step, facts: &Facts) -> Option<Privileges> {
    Some(readable_object(step, facts)?.levels_of(&step.principal))
}

/// Whether the level that is shown may only be that of `everyone@external`.
fn may_be_inherited(step: &Step, facts: &Facts) -> bool {
    readable_object(step, facts)
        .is_some_and(|object| object.maybe_inherited.contains_key(&step.principal))
}

fn may_be_member(user: &str, group: &str, facts: &Facts) -> bool {
    facts
        .groups
        .get(group)
        .is_some_and(|members| members.may_include(user))
}
