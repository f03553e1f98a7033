//! Counting what groups, profiles and targets multiply, before any of it is built.
//!
//! A group of 10,000 people that stands in 10,000 lists takes 20,000 values to write, and 100
//! million to hold. This pass looks at the bare tree, and leaves wrong types to the readers.

use rustc_hash::FxHashMap;

use crate::people::{ACCOUNTS, GROUP_PREFIX, GROUPS, OFFBOARDED, PEOPLE};
use crate::problems::Problem;
use crate::rules::{PROFILE, PROFILES};
use crate::source::Span;
use crate::yaml::{Budget, Entry, Node, Value, weight_of_scalar};

/// Each target takes a vocabulary of its own, and is compared with all the others.
const MOST_TARGETS: usize = 2_000;
/// No built-in profile has more kinds of object than this, nor more privileges.
const BUILT_IN_PROFILE: ProfileSize = ProfileSize {
    kinds: 5,
    weight: 10,
};

/// Refuses a policy that would pass its budget once it is expanded.
pub(super) fn check(root: &Node, budget: &mut Budget) -> Result<(), Problem> {
    let people = PeopleWeights::of(root);
    let mut targets = 0;
    for system in root.as_entries() {
        if system.key == GROUPS.name() || system.key == PEOPLE.name() {
            continue;
        }
        for target in system.node.as_entries() {
            targets += 1;
            if targets > MOST_TARGETS {
                let message = format!("the policy has more than {MOST_TARGETS} targets");
                return Err(
                    Problem::new(target.span, message).help("split it into several policies")
                );
            }
            let mut counter = TargetCounter {
                budget,
                groups: &people.groups,
                profiles: profile_sizes(&target.node),
            };
            counter.spend(
                target.span,
                people.offboarded,
                "its offboarded people are counted for each target",
            )?;
            counter.visit(&target.node)?;
        }
    }
    Ok(())
}

/// What the policy's people add to a target.
struct PeopleWeights<'a> {
    /// The weight of each group's accounts.
    groups: FxHashMap<&'a str, usize>,
    /// The weight of all the leavers' accounts.
    offboarded: usize,
}

impl<'a> PeopleWeights<'a> {
    fn of(root: &'a Node) -> Self {
        // A person counts as the longest of their accounts.
        let mut persons = FxHashMap::default();
        let mut offboarded = 0;
        for person in entries_under(root, PEOPLE.name()) {
            let mut longest = weight_of_scalar(&person.key);
            for account in entries_under(&person.node, ACCOUNTS.name()) {
                longest = longest.max(weight(&account.node));
            }
            persons.insert(person.key.as_str(), longest);
            if person.node.child(OFFBOARDED.name()).is_some() {
                offboarded += longest;
            }
        }

        let mut groups = FxHashMap::default();
        for group in entries_under(root, GROUPS.name()) {
            let mut total = 0;
            for name in group.node.as_items().iter().filter_map(Node::as_text) {
                total += persons.get(name).copied().unwrap_or(weight_of_scalar(name));
            }
            groups.insert(group.key.as_str(), total);
        }
        Self { groups, offboarded }
    }
}

#[derive(Clone, Copy)]
struct ProfileSize {
    /// How many kinds of object it has. A rule's schemas are copied for each.
    kinds: usize,
    weight: usize,
}

fn profile_sizes(target: &Node) -> FxHashMap<&str, ProfileSize> {
    let mut sizes = FxHashMap::default();
    for profile in entries_under(target, PROFILES.name()) {
        let size = ProfileSize {
            kinds: profile.node.as_entries().len(),
            weight: weight(&profile.node),
        };
        sizes.insert(profile.key.as_str(), size);
    }
    sizes
}

/// Charges the budget for each use of a group or a profile in one target.
struct TargetCounter<'a> {
    budget: &'a mut Budget,
    groups: &'a FxHashMap<&'a str, usize>,
    profiles: FxHashMap<&'a str, ProfileSize>,
}

impl TargetCounter<'_> {
    fn visit(&mut self, node: &Node) -> Result<(), Problem> {
        match &node.value {
            Value::Empty | Value::Probe(_) => {}
            Value::Text(text) => {
                if let Some(name) = text.strip_prefix(GROUP_PREFIX) {
                    let members = self.groups.get(name.trim()).copied().unwrap_or(0);
                    self.spend(node.span, members, "its groups are written out")?;
                }
            }
            Value::List(items) => {
                for item in items.iter() {
                    self.visit(item)?;
                }
            }
            Value::Map(entries) => {
                self.count_profiles(node)?;
                for entry in entries.iter() {
                    self.visit(&entry.node)?;
                }
            }
        }
        Ok(())
    }

    fn count_profiles(&mut self, rule: &Node) -> Result<(), Problem> {
        let Some(names) = rule.child(PROFILE.name()) else {
            return Ok(());
        };
        let Some(schemas) = rule.child("schemas") else {
            return Ok(());
        };
        let schemas_weight = weight(schemas);
        for node in names.as_items() {
            let defined = node.as_text().and_then(|name| self.profiles.get(name));
            let profile = defined.copied().unwrap_or(BUILT_IN_PROFILE);
            let added = profile
                .kinds
                .saturating_mul(schemas_weight)
                .saturating_add(profile.weight);
            self.spend(node.span, added, "its profiles are written out")?;
        }
        Ok(())
    }

    fn spend(&mut self, span: Span, values: usize, when: &str) -> Result<(), Problem> {
        if self.budget.spend(values) {
            return Ok(());
        }
        let message = format!(
            "the policy has more than {} values once {when}",
            self.budget.limit()
        );
        let help = "name a large group in one role and use that role, use patterns, \
            or split it into several policies";
        Err(Problem::new(span, message).help(help))
    }
}

fn weight(node: &Node) -> usize {
    match &node.value {
        Value::Empty | Value::Probe(_) => 1,
        Value::Text(text) => weight_of_scalar(text),
        Value::List(items) => items.iter().map(weight).sum(),
        Value::Map(entries) => entries.iter().map(|entry| 1 + weight(&entry.node)).sum(),
    }
}

fn entries_under<'a>(node: &'a Node, key: &str) -> &'a [Entry] {
    match node.child(key) {
        Some(child) => child.as_entries(),
        None => &[],
    }
}
