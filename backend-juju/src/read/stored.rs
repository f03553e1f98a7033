//! Making of a snapshot's facts what a live read would find for the policy at hand.
//!
//! A snapshot has every object. What it can lack is an external user's level on a Juju 2 or 3
//! controller, which no list shows and a read asks about only by name.

use std::collections::BTreeSet;

use regrant_core::backend::{Coverage, Snapshot, damaged_snapshot, some_of};
use regrant_core::{Error, ErrorKind, Result};

use super::{Selection, narrow, users};
use crate::MAX_EXAMPLES;
use crate::facts::Facts;
use crate::flavour::Flavour;
use crate::kinds::CONTROLLER;
use crate::names::{self, EVERYONE, ObjectName};
use crate::section::TargetPolicy;

/// Nothing here talks to a server.
pub(crate) fn reopen(
    policy: &TargetPolicy,
    mut facts: Facts,
    selection: &Selection,
    coverage: Coverage,
) -> Result<Snapshot<Facts>> {
    if !facts.objects.contains_key(&ObjectName::controller()) {
        return Err(damaged_snapshot("it lacks the controller"));
    }
    let unknown = unknown_principals(&facts, selection);
    if coverage == Coverage::Policy {
        let mut needed = principals_that_must_be_known(policy, facts.flavour);
        needed.extend(selection.applier.clone());
        refuse_unknown(&unknown, &needed)?;
        narrow::to_selection(&mut facts, selection);
    }

    let (mut state, facts) = super::snapshot(facts, selection)?.into_parts();
    if !unknown.is_empty() {
        state.blind_spots.push(not_asked(&unknown));
    }
    Ok(Snapshot::new(state, facts))
}

/// The selected principals that a live read would ask about, and the snapshot's did not.
fn unknown_principals(facts: &Facts, selection: &Selection) -> Vec<String> {
    // Only a superuser may ask, and Juju 4 lists the external users that it has met.
    if facts.accounts.is_none() || !facts.flavour.is_juju_2_or_3() {
        return Vec::new();
    }
    let with_access = facts.principals_with_access();
    let owners = users::valid_owners(facts);
    let mut unknown = Vec::new();
    for name in &selection.principals {
        let was_asked_about = name == EVERYONE
            || facts.asked_about.contains(name)
            || with_access.contains(name.as_str())
            || owners.contains(name);
        if names::is_external(name) && !was_asked_about {
            unknown.push(name.clone());
        }
    }
    unknown
}

/// Those for whom the plan itself depends on the answer. Giving someone a level on a model does
/// not depend on their level on the controller.
fn principals_that_must_be_known(policy: &TargetPolicy, flavour: Flavour) -> BTreeSet<String> {
    let mut needed = Vec::from_iter(policy.offboarded.iter().map(|account| &account.value));
    for rule in &policy.rules {
        for assignment in &rule.assignments {
            if rule.name.kind == CONTROLLER || assignment.level.is_none() {
                needed.push(&assignment.holder.principal);
            }
        }
    }
    for rule in &policy.forbid {
        needed.extend(rule.who.iter().map(|holder| &holder.principal));
    }
    needed.into_iter().map(|name| flavour.fold(name)).collect()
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
