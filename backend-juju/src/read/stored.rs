//! Cutting a snapshot's facts down to what a live read would find for the policy at hand.
//!
//! A snapshot has every object. What it can lack is a principal that no list shows, and that a
//! read asks about only by name: an external user's level on a Juju 2 or 3 controller, and a JAAS
//! group that has neither a member nor a grant.

use std::collections::BTreeSet;

use regrant_core::backend::{Coverage, ReadRequest, Snapshot, damaged_snapshot, some_of};
use regrant_core::{Error, ErrorKind, Result};

use super::{Selection, users};
use crate::MAX_EXAMPLES;
use crate::facts::Facts;
use crate::flavour::Flavour;
use crate::kinds::{AUDIT_LOG, CONTROLLER};
use crate::names::{self, EVERYONE, ObjectName, tags};
use crate::section::TargetPolicy;

/// Nothing here talks to a server.
pub(crate) fn reopen(
    policy: &TargetPolicy,
    mut facts: Facts,
    request: &ReadRequest,
) -> Result<Snapshot<Facts>> {
    if !facts.objects.contains_key(&ObjectName::controller()) {
        return Err(damaged_snapshot("it lacks the controller"));
    }
    let mut selection = Selection::new(policy, facts.flavour, request.coverage);
    let applier = selection.add_applier(request.for_login.as_deref(), facts.flavour)?;

    let unknown = unknown_principals(&facts, &selection);
    if request.coverage == Coverage::Policy {
        let mut needed = principals_that_must_be_known(policy, facts.flavour);
        needed.extend(applier.clone());
        refuse_unknown(&unknown, &needed)?;
        if !selection.includes_all_objects {
            keep_selected_objects(&mut facts, &selection);
            keep_reachable_groups(&mut facts, &selection);
        }
        keep_findable_external_users(&mut facts, &selection);
    }

    let (mut state, facts) = super::finish(facts, &selection, applier)?.into_parts();
    if !unknown.is_empty() {
        state.blind_spots.push(not_asked(&unknown));
    }
    Ok(Snapshot::new(state, facts))
}

/// The selected principals that a live read would ask about, and the snapshot's did not.
fn unknown_principals(facts: &Facts, selection: &Selection) -> Vec<String> {
    let with_access = facts.principals_with_access();
    let owners = users::valid_owners(facts);
    let mut unknown = Vec::new();
    for name in &selection.principals {
        if facts.asked_about.contains(name) || with_access.contains(name.as_str()) {
            continue;
        }
        let is_unknown = if names::is_group(name) {
            facts.flavour == Flavour::Jaas && !facts.groups.contains_key(name)
        } else {
            // Only a superuser may ask, and Juju 4 lists the external users that it has met.
            facts.accounts.is_some()
                && facts.flavour.is_juju_2_or_3()
                && names::is_external(name)
                && name != EVERYONE
                && !owners.contains(name)
        };
        if is_unknown {
            unknown.push(name.clone());
        }
    }
    unknown
}

/// Those for whom the plan itself depends on the answer. Giving someone a level on a model does
/// not depend on their level on the controller.
fn principals_that_must_be_known(policy: &TargetPolicy, flavour: Flavour) -> BTreeSet<String> {
    let mut needed = BTreeSet::new();
    for rule in &policy.rules {
        for assignment in &rule.assignments {
            if rule.name.kind == CONTROLLER
                || assignment.level.is_none()
                || names::is_group(&assignment.principal)
            {
                needed.insert(flavour.fold(&assignment.principal));
            }
        }
    }
    for account in &policy.offboarded {
        needed.insert(flavour.fold(&account.value));
    }
    needed
}

fn refuse_unknown(unknown: &[String], needed: &BTreeSet<String>) -> Result<()> {
    let mut lacked = unknown.to_vec();
    lacked.retain(|name| needed.contains(name));
    if lacked.is_empty() {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Input, not_asked(&lacked))
        .help("this policy needs that; take a snapshot with it, or plan without one"))
}

fn not_asked(principals: &[String]) -> String {
    format!(
        "the snapshot lacks what the controller says of {}, since it answers only when asked by \
         name",
        some_of(principals, MAX_EXAMPLES)
    )
}

fn keep_selected_objects(facts: &mut Facts, selection: &Selection) {
    let mut selected = BTreeSet::new();
    for name in &selection.objects {
        selected.insert(name.folded(facts.flavour));
        // A model's admins administer its offers.
        selected.extend(name.folded(facts.flavour).offering_model());
    }
    for (name, object) in std::mem::take(&mut facts.objects) {
        if matches!(name.kind, CONTROLLER | AUDIT_LOG)
            || selected.contains(&name.folded(facts.flavour))
        {
            facts.objects.insert(name, object);
        } else {
            facts.listed_names.push(name);
        }
    }
}

/// A live read finds the groups that are named or have access, and those within them.
fn keep_reachable_groups(facts: &mut Facts, selection: &Selection) {
    let mut stored = std::mem::take(&mut facts.groups);
    let mut pending = selection.principals.clone();
    pending.extend(facts.principals_with_access().into_iter().map(String::from));
    while let Some(principal) = pending.pop_first() {
        if let Some(members) = stored.remove(&principal) {
            pending.extend(members.known().map(String::from));
            facts.groups.insert(principal, members);
        }
    }

    let mut targets = Vec::from_iter(facts.objects.keys().map(tags::jaas_object));
    targets.extend(facts.groups.keys().map(|group| tags::group(group)));
    if facts.flavour == Flavour::Jaas {
        facts.unsupported_grants.retain(|grant| {
            let target = grant.rsplit_once(" on ").map(|(_, target)| target);
            targets.iter().any(|kept| Some(kept.as_str()) == target)
        });
    }
}

/// A plan must not change a level on the controller that the apply's own read will not find.
fn keep_findable_external_users(facts: &mut Facts, selection: &Selection) {
    if !facts.flavour.is_juju_2_or_3() {
        return;
    }
    let Some(mut controller) = facts.objects.remove(&ObjectName::controller()) else {
        return;
    };
    let with_access = facts.principals_with_access();
    controller.levels.retain(|user, _| {
        !names::is_external(user)
            || user == EVERYONE
            || selection.principals.contains(user)
            || with_access.contains(user.as_str())
    });
    facts.objects.insert(ObjectName::controller(), controller);
}
