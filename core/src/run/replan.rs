//! A plan from a fresh read, and the check that it does no more than the one that was confirmed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Consent, TargetRecord};
use crate::access::{Impact, Verb};
use crate::backend::Session;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Action, Change, ObjectId, Privileges, State};
use crate::options::Context;
use crate::plan::{Item, MASS_REVOKE, Planner, TargetPlan};
use crate::words::count;

/// How closely a fresh plan's effects on logins must match the confirmed ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scrutiny {
    /// Each gain and loss must have been shown.
    EveryEffect,
    /// Nobody may lose what they were shown to keep. The run's own changes shift the other effects, once some of them
    /// are made or where two of its targets share a server.
    WhatIsKept,
}

/// Objects that are new wait for the next run.
pub(super) fn replan(
    record: &mut TargetRecord,
    session: &dyn Session,
    state: State,
    context: &Context,
    consent: &Consent,
    scrutiny: Scrutiny,
) -> Result<TargetPlan> {
    let confirmed = record.confirmed();
    let stale = |cause: String| {
        Error::new(
            ErrorKind::Refused,
            format!("the system changed during the apply: {cause}"),
        )
        .help("plan and apply again")
    };
    if state.identity != confirmed.identity() {
        return Err(stale("another server answers now".to_owned()));
    }
    let mut postponed = 0;
    let leave_out_new = |state: &State, changes: &mut Vec<Change>| {
        changes.retain_mut(|change| {
            let before = change.objects.len();
            change
                .objects
                .retain(|&id| confirmed.before.twin(state, id).is_some());
            postponed += before - change.objects.len();
            before == 0 || !change.objects.is_empty()
        });
    };
    let (name, backend, sources) = (confirmed.name(), confirmed.backend, &confirmed.sources);
    let plan = Planner {
        name,
        backend,
        sources,
        session,
        only: &context.options.only,
    }
    .plan(state, leave_out_new)?;
    let scrutiny = if record.has_changed_something() {
        Scrutiny::WhatIsKept
    } else {
        scrutiny
    };
    let surprise = unconfirmed_change(confirmed, &plan)
        .or_else(|| grown_hazard(confirmed, &plan))
        .or_else(|| unconfirmed_effect(confirmed, &plan, scrutiny));
    if let Some(surprise) = surprise {
        return Err(stale(surprise));
    }
    // Its revokes are among the confirmed ones, whatever share of the rest they are by now.
    Error::all(consent.clone().allow(MASS_REVOKE).objections(&plan))?;
    if record.has_unanswered_changes() {
        let pending: FxHashSet<_> = effects(&plan).map(|(atom, _)| atom).collect();
        record.settle(|tried, change| {
            change
                .objects
                .iter()
                .all(|&id| plan.before.twin(&tried.before, id).is_some())
                && !tried
                    .items(change)
                    .flat_map(atoms)
                    .any(|atom| pending.contains(&atom))
        });
    }
    if postponed > 0 {
        record.note(format!(
            "{} on objects that appeared during the run wait for the next one",
            count(postponed, "change")
        ));
    }
    Ok(plan)
}

fn unconfirmed_change(confirmed: &TargetPlan, fresh: &TargetPlan) -> Option<String> {
    // Mostly nothing has happened, and that can be seen without spelling out each object.
    let is_same = |(old, new): (&Change, &Change)| {
        let mut objects = old.objects.iter().zip(&new.objects);
        old.narrows() == new.narrows()
            && confirmed.item(old) == fresh.item(new)
            && old.objects.len() == new.objects.len()
            && objects.all(|(&old, &new)| confirmed.before.twin(&fresh.before, new) == Some(old))
    };
    if fresh.changes.len() <= confirmed.changes.len()
        && confirmed.changes.iter().zip(&fresh.changes).all(is_same)
    {
        return None;
    }
    let agreed: FxHashSet<_> = effects(confirmed).collect();
    let (item, _) = effects(fresh).find(|effect| !agreed.contains(effect))?;
    Some(format!(
        "a change for {} on {} {} was not confirmed",
        item.principal, item.kind, item.object
    ))
}

fn grown_hazard(confirmed: &TargetPlan, fresh: &TargetPlan) -> Option<String> {
    let mut named = fresh
        .hazards()
        .iter()
        .filter(|hazard| !hazard.about.is_empty());
    let grown = named.find(|hazard| {
        !confirmed
            .hazards()
            .iter()
            .any(|old| hazard.is_within(old.name, &old.about))
    })?;
    Some(format!(
        "the hazard `{}` was not confirmed as it is now ({})",
        grown.name, grown.message
    ))
}

/// The same changes can have come to do more: leaving one of two roles costs nothing until the other has gone.
fn unconfirmed_effect(
    confirmed: &TargetPlan,
    fresh: &TargetPlan,
    scrutiny: Scrutiny,
) -> Option<String> {
    let mut shown_for: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    for (at, impact) in confirmed.impacts().iter().enumerate() {
        for &login in &impact.logins {
            shown_for
                .entry(confirmed.before.name(login))
                .or_default()
                .push(at);
        }
    }
    let state = fresh.after();
    for impact in fresh.impacts() {
        let verb = match impact.verb {
            Verb::Loses => "lose",
            Verb::Gains if scrutiny == Scrutiny::EveryEffect => "gain",
            _ => continue,
        };
        // Logins that were shown the same are checked once.
        let mut checked = FxHashSet::default();
        for login in impact.logins.iter().map(|&id| state.name(id)) {
            let places = shown_for.get(login).map_or(&[][..], Vec::as_slice);
            if !checked.insert(places) {
                continue;
            }
            let shown = places.iter().map(|&at| &confirmed.impacts()[at]);
            if let Some(what) = surprise(confirmed, shown, state, impact, scrutiny) {
                return Some(format!(
                    "{login} would now {verb} {what}, which was not confirmed"
                ));
            }
        }
    }
    None
}

/// What `impact`, which is about `state`, does to a login beyond what was `shown` for it.
fn surprise<'a>(
    confirmed: &'a TargetPlan,
    shown: impl Iterator<Item = &'a Impact>,
    state: &State,
    impact: &Impact,
    scrutiny: Scrutiny,
) -> Option<String> {
    let compared = if scrutiny == Scrutiny::EveryEffect {
        impact.verb
    } else {
        Verb::Keeps
    };
    let mut on_objects: FxHashMap<ObjectId, Privileges> = FxHashMap::default();
    let mut roles = FxHashSet::default();
    for old in shown.filter(|old| old.verb == compared) {
        roles.extend(old.roles.iter().map(|&id| confirmed.before.name(id)));
        for &id in &old.objects {
            *on_objects.entry(id).or_default() |= old.privileges;
        }
    }
    let mut new_roles = impact
        .roles
        .iter()
        .map(|&id| state.name(id))
        .filter(|name| !roles.contains(name));
    if let Some(role) = new_roles
        .next()
        .filter(|_| scrutiny == Scrutiny::EveryEffect)
    {
        return Some(format!("the role {role}"));
    }
    for &id in &impact.objects {
        let Some(twin) = confirmed.before.twin(state, id) else {
            continue;
        };
        let shown = on_objects.get(&twin).copied().unwrap_or_default();
        let unconfirmed = match scrutiny {
            Scrutiny::EveryEffect => impact.privileges - shown,
            Scrutiny::WhatIsKept => impact.privileges & shown,
        };
        if let Some(privilege) = state.kind(id).names(unconfirmed).next() {
            return Some(format!("{privilege} on {}", state.describe_fully(id)));
        }
    }
    None
}

/// The atoms of a plan, each with whether it is a demotion: consent to raise someone to a level is none to lower them.
fn effects(plan: &TargetPlan) -> impl Iterator<Item = (Item, bool)> {
    plan.changes.iter().flat_map(|change| {
        let demotes = matches!(change.action, Action::SetLevel { .. }) && change.narrows();
        plan.items(change)
            .flat_map(atoms)
            .map(move |atom| (atom, demotes))
    })
}

/// The smallest parts of a change, with only what decides whether someone agreed to them.
fn atoms(item: Item) -> Vec<Item> {
    use crate::plan::Operation::{AlterRole, CreateRole};
    let bare = Item {
        privileges: Vec::new(),
        from: None,
        rule: None,
        reason: "",
        ..item.clone()
    };
    let mut atoms: Vec<_> = item
        .privileges
        .iter()
        .map(|&privilege| Item {
            privileges: vec![privilege],
            ..bare.clone()
        })
        .collect();
    if item.action == CreateRole {
        // Another apply may have created the role, and not yet have set everything.
        let alter = |(key, value): (&String, &String)| Item {
            action: AlterRole,
            attribute: Some(key.clone()),
            to: Some(value.clone()),
            attributes: Default::default(),
            ..bare.clone()
        };
        atoms.extend(item.attributes.iter().map(alter));
    }
    atoms.extend(item.privileges.is_empty().then_some(bare));
    atoms
}
