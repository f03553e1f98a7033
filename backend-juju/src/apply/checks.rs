//! Comparing one step with what a read shows, before the step is sent and after.

use regrant_core::backend::Privileges;
use regrant_core::{Error, ErrorKind, Result};

use super::send::Answer;
use crate::facts::{Facts, ObjectFacts, Relation};
use crate::flavour::Flavour;
use crate::kinds::{self, OTHER_PERMISSION};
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
    for offer in &step.offers_at_stake {
        let Some(object) = fresh.objects.get(offer) else {
            continue;
        };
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
        (Edit::AddUser { .. } | Edit::AddGroup, _) => facts.is_missing(user),
        (Edit::JoinGroup { group }, _) => !facts.is_member(user, group),
        (Edit::LeaveGroup { group }, _) => facts.is_member(user, group),
        (Edit::EnableUser, _) => facts.is_disabled(user),
        (Edit::DisableUser | Edit::SetPassword { .. }, _) => {
            !facts.is_disabled(user) && !facts.is_missing(user)
        }
        (_, None) => false,
        (Edit::SetLevel { from, .. }, Some(held)) => held.highest() == *from,
        (Edit::AddTuple { level, .. }, Some(held)) => !held.contains(Privileges::one(*level)),
        (Edit::RemoveTuple { level, kept, .. }, Some(held)) => {
            held.contains(Privileges::one(*level) | kinds::as_privileges(*kept))
        }
    }
}

/// Whether the facts show what the step leads to. Only the `answer` can vouch for a password.
pub(super) fn is_done(step: &Step, answer: &Answer, facts: &Facts) -> bool {
    let user = &step.principal;
    let held = held_levels(step, facts);
    match (&step.edit, held) {
        // If it was rejected, someone else has made that user, with a password of their own.
        (Edit::AddUser { .. }, _) => {
            !facts.is_missing(user) && !matches!(answer, Answer::Rejected(_))
        }
        (Edit::SetPassword { .. }, _) => matches!(answer, Answer::Accepted),
        (Edit::AddGroup, _) => !facts.is_missing(user),
        (Edit::JoinGroup { group }, _) => facts.is_member(user, group),
        (Edit::LeaveGroup { group }, _) => !facts.is_member(user, group),
        (Edit::EnableUser, _) => !facts.is_disabled(user) && !facts.is_missing(user),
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
            return match facts.why_users_are_unknown(object) {
                Some(unread) => unread.to_string(),
                None => format!("{object} is gone"),
            };
        };
        let level = kinds::level_name(object.kind, held.highest());
        return format!("{user} holds {level} on {object}");
    }
    match step.group() {
        Some(group) if facts.is_member(user, group) => format!("{user} is in {group}"),
        Some(group) => format!("{user} is not in {group}"),
        _ if facts.is_missing(user) => format!("{user} does not exist"),
        _ if facts.is_disabled(user) => format!("{user} is disabled"),
        _ => format!("{user} is not disabled"),
    }
}

/// The step's object, unless it has gone or its users can no longer be read.
fn readable_object<'a>(step: &Step, facts: &'a Facts) -> Option<&'a ObjectFacts> {
    let name = step.object()?;
    facts.objects.get(name).filter(|_| facts.can_manage(name))
}

/// What the step's principal holds on its object, if that can be read.
fn held_levels(step: &Step, facts: &Facts) -> Option<Privileges> {
    match readable_object(step, facts) {
        Some(object) => Some(object.levels_of(&step.principal)),
        // Nothing but its tuples shows such an object.
        None if step.object()?.kind == OTHER_PERMISSION => Some(Privileges::NONE),
        None => None,
    }
}

/// Whether the level that is shown may only be that of `everyone@external`.
fn may_be_inherited(step: &Step, facts: &Facts) -> bool {
    readable_object(step, facts)
        .is_some_and(|object| object.maybe_inherited.contains_key(&step.principal))
}
