//! Cutting the facts about everything down to those that a read of just a selection finds.
//!
//! A plan must be the same whether it comes from a snapshot, from JAAS's whole listing, or from
//! asking about each object.

use std::collections::BTreeSet;

use super::Selection;
use crate::facts::Facts;
use crate::kinds::{AUDIT_LOG, CONTROLLER};
use crate::names::{self, EVERYONE, ObjectName, tags};

pub(super) fn to_selection(facts: &mut Facts, selection: &Selection) {
    if !selection.includes_all_objects {
        keep_selected_objects(facts, selection);
        keep_reachable_groups(facts, selection);
        let targets = jaas_targets(facts);
        let is_on_a_target = |tuple: &String| {
            let target = tuple.rsplit_once(" on ").map(|(_, target)| target);
            target.is_some_and(|target| targets.contains(target))
        };
        facts.unsupported_grants.retain(is_on_a_target);
        facts.stale_tuples.retain(is_on_a_target);
    }
    keep_findable_external_users(facts, selection);
}

/// The tags of the objects and groups that the facts have.
pub(super) fn jaas_targets(facts: &Facts) -> BTreeSet<String> {
    let mut targets = BTreeSet::from_iter(facts.objects.keys().map(tags::jaas_object));
    targets.extend(facts.groups.keys().map(|group| tags::group(group)));
    targets
}

/// What holds a selected object stays too, since its admins administer the object.
fn keep_selected_objects(facts: &mut Facts, selection: &Selection) {
    let flavour = facts.flavour;
    let named_offers = selection.objects.keys();
    let mut holding = BTreeSet::from_iter(named_offers.filter_map(ObjectName::offering_model));
    let is_kept = |name: &ObjectName, holding: &BTreeSet<ObjectName>| {
        matches!(name.kind, CONTROLLER | AUDIT_LOG)
            || selection.includes(name)
            || selection.searches_in(name)
            || holding.contains(&name.folded(flavour))
    };
    let mut hosts = Vec::new();
    for (name, object) in &facts.objects {
        if is_kept(name, &holding) {
            hosts.extend(object.hosts.iter().cloned());
        }
    }
    holding.extend(hosts);

    facts
        .unread
        .retain(|unread| is_kept(&unread.object, &holding));
    for (name, object) in std::mem::take(&mut facts.objects) {
        if is_kept(&name, &holding) {
            facts.objects.insert(name, object);
        } else {
            facts.listed_names.push(name);
        }
    }
}

/// The groups that are named or have access, and those within them.
fn keep_reachable_groups(facts: &mut Facts, selection: &Selection) {
    let mut others = std::mem::take(&mut facts.groups);
    let mut pending = selection.principals.clone();
    pending.extend(facts.principals_with_access().into_iter().map(String::from));
    while let Some(principal) = pending.pop_first() {
        if let Some(members) = others.remove(&principal) {
            pending.extend(members.iter().cloned());
            facts.groups.insert(principal, members);
        }
    }
    facts.listed_groups.extend(others.into_keys());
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
