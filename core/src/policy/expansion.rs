//! Counting what groups, profiles and targets multiply, before any of it is built.
//!
//! A group of 10,000 people that stands in 10,000 lists takes 20,000 values to write, and 100
//! million to hold. This pass looks at the bare tree, and leaves wrong types to the readers.

use rustc_hash::FxHashMap;

use crate::people::People;
use crate::problems::Problem;
use crate::rules::{PROFILE, PROFILES};
use crate::source::{Span, Spanned};
use crate::yaml::{Budget, Entry, Node, Value, weight_of_scalar};

/// No built-in profile has more kinds of object than this, nor more privileges.
const BUILT_IN_PROFILE: ProfileSize = ProfileSize {
    kinds: 5,
    weight: 10,
};

/// Charges the budget for one target, and refuses it if that is more than is left.
pub(super) fn check(
    name: &Spanned<&str>,
    target: &Node,
    people: &People,
    budget: &mut Budget,
) -> Result<(), Problem> {
    let mut counter = TargetCounter {
        budget,
        people,
        target: name.value,
        groups: FxHashMap::default(),
        profiles: profile_sizes(target),
    };
    let leavers = people.leavers();
    let leavers = leavers.map(|leaver| people.weight_of_person(leaver.value, name.value));
    let when = "its offboarded people are counted for each target";
    counter.spend(name.span, leavers.sum(), when)?;
    counter.visit(target)
}

/// The refusal of a policy that is past its budget `when` something is worked out.
pub(super) fn too_large(span: Span, budget: &Budget, when: &str) -> Problem {
    let message = format!(
        "the policy has more than {} values once {when}",
        budget.limit()
    );
    let help = "name a large group in one role and use that role, use patterns, \
        or split it into several policies";
    Problem::new(span, message).help(help)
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
    people: &'a People,
    target: &'a str,
    /// The weights of the groups so far, by index.
    groups: FxHashMap<usize, usize>,
    profiles: FxHashMap<&'a str, ProfileSize>,
}

impl TargetCounter<'_> {
    fn visit(&mut self, node: &Node) -> Result<(), Problem> {
        match &node.value {
            Value::Empty | Value::Probe(_) => {}
            Value::Text(text) => {
                if let Some(index) = self.people.groups.index_of(text) {
                    let weigh = || self.people.weight_of_group(index, self.target);
                    let members = *self.groups.entry(index).or_insert_with(weigh);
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
        Err(too_large(span, self.budget, when))
    }
}

pub(super) fn weight(node: &Node) -> usize {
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
