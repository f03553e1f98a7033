//! A plan from a fresh read, and the check that it does no more than the one that was confirmed.
//!
//! The two plans come from different reads, so their ids differ, and they are compared by name. The
//! fresh plan may do less, as it does when a retry finds half of the work done.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Consent, TargetRecord};
use crate::access::{Impact, Verb};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Action, Change, ObjectId, Privileges, State};
use crate::plan::{Item, MASS_REVOKE, Operation, Planned, Planner, TargetPlan, items, shared_item};
use crate::words::count;

/// How closely a fresh plan's effects on logins must match the confirmed ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scrutiny {
    /// Each gain and loss must have been shown.
    EveryEffect,
    /// Nobody may lose what they were shown to keep. The run's own changes shift the other effects,
    /// once some of them are made or where two of its targets share a server.
    WhatIsKept,
}

/// Plans again, and refuses a plan that holds a surprise. Objects that have appeared since the
/// confirmed plan wait for the next run.
pub(super) fn replan(
    record: &mut TargetRecord,
    planner: Planner<'_>,
    consent: &Consent,
    mut scrutiny: Scrutiny,
) -> Result<Planned> {
    let confirmed = record.confirmed();
    if planner.snapshot.state().identity.text != confirmed.identity() {
        return Err(stale("another server answers now"));
    }

    let mut postponed = 0;
    let comparison = planner.compare_some(|state, changes| {
        postponed = leave_out_new_objects(confirmed.before(), state, changes);
    })?;
    let planned = planner.render(comparison)?;
    let fresh = &planned.plan;

    if record.has_changed_something() {
        scrutiny = Scrutiny::WhatIsKept;
    }
    check_changes(confirmed, fresh)?;
    check_hazards(confirmed, fresh)?;
    check_effects(confirmed, fresh, scrutiny)?;
    // Its revokes are among the confirmed ones, whatever share of the rest they are by now.
    let consent = consent.clone().allow(MASS_REVOKE);
    Error::all(consent.objections(fresh, planner.options))?;

    if record.has_unanswered_changes() {
        let pending: FxHashSet<Item> = atoms_of_plan(fresh).map(|atom| atom.item).collect();
        record.settle(|tried, change| took_effect(tried, change, fresh, &pending));
    }
    if postponed > 0 {
        let changes = count(postponed, "change");
        record.note(format!(
            "{changes} on objects that appeared during the run wait for the next one"
        ));
    }
    Ok(planned)
}

fn stale(cause: &str) -> Error {
    let message = format!("the system changed during the apply: {cause}");
    Error::new(ErrorKind::Refused, message).help("plan and apply again")
}

/// Gives how many changes to single objects were left out.
fn leave_out_new_objects(confirmed: &State, fresh: &State, changes: &mut Vec<Change>) -> usize {
    let mut left_out = 0;
    for mut change in std::mem::take(changes) {
        let objects = change.objects.len();
        change
            .objects
            .retain(|&id| confirmed.find_same_object(fresh, id).is_some());
        left_out += objects - change.objects.len();
        if objects == 0 || !change.objects.is_empty() {
            changes.push(change);
        }
    }
    left_out
}

/// Whether a change that got no answer is no longer needed, although its objects are still there.
fn took_effect(
    tried: &TargetPlan,
    change: &Change,
    fresh: &TargetPlan,
    pending: &FxHashSet<Item>,
) -> bool {
    for &id in &change.objects {
        if fresh
            .before()
            .find_same_object(tried.before(), id)
            .is_none()
        {
            return false;
        }
    }
    let mut parts = items(&tried.diff, change).flat_map(smallest_parts);
    !parts.any(|part| pending.contains(&part))
}

fn check_changes(confirmed: &TargetPlan, fresh: &TargetPlan) -> Result<()> {
    if starts_with(confirmed, fresh) {
        return Ok(());
    }
    let agreed: FxHashSet<Atom> = atoms_of_plan(confirmed).collect();
    for atom in atoms_of_plan(fresh) {
        if !agreed.contains(&atom) {
            let Item {
                principal,
                kind,
                object,
                ..
            } = atom.item;
            return Err(stale(&format!(
                "a change for {principal} on {kind} {object} was not confirmed"
            )));
        }
    }
    Ok(())
}

/// Whether the fresh changes are the first of the confirmed ones. Mostly nothing has happened, and
/// this sees so without spelling out each object.
fn starts_with(confirmed: &TargetPlan, fresh: &TargetPlan) -> bool {
    if fresh.diff.changes().len() > confirmed.diff.changes().len() {
        return false;
    }
    for (old, new) in confirmed.diff.changes().iter().zip(fresh.diff.changes()) {
        if old.narrows() != new.narrows()
            || old.objects.len() != new.objects.len()
            || shared_item(&confirmed.diff, old) != shared_item(&fresh.diff, new)
        {
            return false;
        }
        for (&old, &new) in old.objects.iter().zip(&new.objects) {
            if confirmed.before().find_same_object(fresh.before(), new) != Some(old) {
                return false;
            }
        }
    }
    true
}

/// A hazard that is about names must not be about more of them now.
fn check_hazards(confirmed: &TargetPlan, fresh: &TargetPlan) -> Result<()> {
    for hazard in fresh.hazards() {
        let was_shown = confirmed
            .hazards()
            .iter()
            .any(|old| hazard.is_within(old.name, &old.about));
        if !was_shown && !hazard.about.is_empty() {
            return Err(stale(&format!(
                "the hazard `{}` was not confirmed as it is now ({})",
                hazard.name, hazard.message,
            )));
        }
    }
    Ok(())
}

/// The same changes can have come to do more. Leaving one of two roles that give SELECT costs
/// nothing, until someone else ends the other membership.
fn check_effects(confirmed: &TargetPlan, fresh: &TargetPlan, scrutiny: Scrutiny) -> Result<()> {
    // For each login, the indexes of the confirmed impacts that name it.
    let mut shown_for: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    for (index, impact) in confirmed.impacts().iter().enumerate() {
        for &login in &impact.logins {
            shown_for
                .entry(confirmed.before().name(login))
                .or_default()
                .push(index);
        }
    }

    let state = fresh.after();
    let nothing = Vec::new();
    for impact in fresh.impacts() {
        let verb = match impact.verb {
            Verb::Loses => "lose",
            Verb::Gains if scrutiny == Scrutiny::EveryEffect => "gain",
            _ => continue,
        };
        // Logins that were shown the same are checked once.
        let mut checked = FxHashSet::default();
        for &login in &impact.logins {
            let login = state.name(login);
            let shown = shown_for.get(login).unwrap_or(&nothing);
            if checked.insert(shown)
                && let Some(what) = surprise(confirmed, shown, state, impact, scrutiny)
            {
                return Err(stale(&format!(
                    "{login} would now {verb} {what}, which was not confirmed"
                )));
            }
        }
    }
    Ok(())
}

/// What `impact`, which is about `state`, does to a login beyond the confirmed impacts that were
/// `shown` for it.
fn surprise(
    confirmed: &TargetPlan,
    shown: &[usize],
    state: &State,
    impact: &Impact,
    scrutiny: Scrutiny,
) -> Option<String> {
    let compared = match scrutiny {
        Scrutiny::EveryEffect => impact.verb,
        Scrutiny::WhatIsKept => Verb::Keeps,
    };
    let mut shown_privileges: FxHashMap<ObjectId, Privileges> = FxHashMap::default();
    let mut shown_losses: FxHashMap<ObjectId, Privileges> = FxHashMap::default();
    let mut shown_roles = FxHashSet::default();
    for &index in shown {
        let old = &confirmed.impacts()[index];
        if old.verb == Verb::Loses && old.manner == impact.manner {
            for &id in &old.objects {
                *shown_losses.entry(id).or_default() |= old.privileges;
            }
        }
        if old.verb != compared {
            continue;
        }
        for &role in &old.roles {
            shown_roles.insert(confirmed.before().name(role));
        }
        for &id in &old.objects {
            *shown_privileges.entry(id).or_default() |= old.privileges;
        }
    }

    for &role in &impact.roles {
        if scrutiny == Scrutiny::EveryEffect && !shown_roles.contains(state.name(role)) {
            return Some(format!("the role {}", state.name(role)));
        }
    }
    for &id in &impact.objects {
        let Some(same) = confirmed.before().find_same_object(state, id) else {
            continue;
        };
        let shown = shown_privileges.get(&same).copied().unwrap_or_default();
        let unconfirmed = match scrutiny {
            Scrutiny::EveryEffect => impact.privileges - shown,
            // A login can be shown to lose a table, and to keep it through a view.
            Scrutiny::WhatIsKept => {
                (impact.privileges & shown) - shown_losses.get(&same).copied().unwrap_or_default()
            }
        };
        if let Some(privilege) = state.kind(id).names(unconfirmed).next() {
            return Some(format!("{privilege} on {}", state.describe_fully(id)));
        }
    }
    None
}

/// The smallest thing that someone can agree to.
#[derive(PartialEq, Eq, Hash)]
struct Atom {
    item: Item,
    /// Consent to raise someone to a level is none to lower them to it.
    is_demotion: bool,
}

fn atoms_of_plan(plan: &TargetPlan) -> impl Iterator<Item = Atom> {
    plan.diff.changes().iter().flat_map(|change| {
        let is_demotion = matches!(change.action, Action::SetLevel { .. }) && change.narrows();
        let parts = items(&plan.diff, change).flat_map(smallest_parts);
        parts.map(move |item| Atom { item, is_demotion })
    })
}

/// One item for each privilege and attribute, with only what decides whether someone agreed to it.
fn smallest_parts(mut item: Item) -> Vec<Item> {
    let privileges = std::mem::take(&mut item.privileges);
    item.from = None;
    item.rule = None;
    item.rule_reason = None;
    item.source = None;
    item.reason = "";

    let mut parts = Vec::new();
    for &privilege in &privileges {
        parts.push(Item {
            privileges: vec![privilege],
            ..item.clone()
        });
    }
    if item.action == Operation::CreateRole {
        // Another apply may have created the role, and not yet have set everything.
        for (key, value) in &item.attributes {
            parts.push(Item {
                action: Operation::AlterRole,
                attribute: Some(key.clone()),
                to: Some(value.clone()),
                attributes: Default::default(),
                ..item.clone()
            });
        }
    }
    if privileges.is_empty() {
        parts.push(item);
    }
    parts
}
