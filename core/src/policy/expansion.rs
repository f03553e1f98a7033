//! Counting what groups, profiles and targets multiply, before any of it is built.
//!
//! A group of 10,000 people that stands in 10,000 lists takes 20,000 values to write, and 100 million to hold.

use rustc_hash::FxHashMap;

use crate::problems::Problem;
use crate::source::Span;
use crate::yaml::{Budget, Entry, Node, Value, weight_of_scalar};

/// Each takes a vocabulary of its own, and is compared with all the others.
const MOST_TARGETS: usize = 2_000;
/// No built-in profile has more kinds of object than this, nor more privileges.
const BUILT_IN_PROFILE: Profile = Profile {
    kinds: 5,
    weight: 10,
};

#[derive(Clone, Copy)]
struct Profile {
    /// A rule's schemas are copied for each.
    kinds: usize,
    weight: usize,
}

struct Counter<'a> {
    budget: &'a mut Budget,
    /// The weight of each group's accounts.
    groups: FxHashMap<&'a str, usize>,
    /// Those of the target that is being counted.
    profiles: FxHashMap<&'a str, Profile>,
}

/// Refuses a policy that would pass its budget once it is expanded. Wrong shapes are left to the readers.
pub(super) fn check(root: &Node, budget: &mut Budget) -> Result<(), Problem> {
    // What a person adds to a target or a list: the longest of their accounts.
    let mut people = FxHashMap::default();
    let mut offboarded = 0;
    for person in entries_under(root, "people") {
        let mut longest = weight_of_scalar(&person.key);
        for account in entries_under(&person.node, "accounts") {
            longest = longest.max(weight(&account.node));
        }
        people.insert(person.key.as_str(), longest);
        if get(&person.node, "offboarded").is_some() {
            offboarded += longest;
        }
    }
    let mut counter = Counter {
        budget,
        groups: FxHashMap::default(),
        profiles: FxHashMap::default(),
    };
    for group in entries_under(root, "groups") {
        let mut total = 0;
        for name in items(&group.node).iter().filter_map(Node::as_text) {
            total += people.get(name).copied().unwrap_or(weight_of_scalar(name));
        }
        counter.groups.insert(&group.key, total);
    }

    let systems = entries(root)
        .iter()
        .filter(|entry| entry.key != "groups" && entry.key != "people");
    for (index, target) in systems.flat_map(|system| entries(&system.node)).enumerate() {
        if index == MOST_TARGETS {
            return Err(Problem::new(
                target.span,
                format!("the policy has more than {MOST_TARGETS} targets"),
            )
            .help("split it into several policies"));
        }
        counter.spend(
            target.span,
            offboarded,
            "its offboarded people are counted for each target",
        )?;
        counter.profiles = FxHashMap::default();
        for profile in entries_under(&target.node, "profiles") {
            let size = Profile {
                kinds: entries(&profile.node).len(),
                weight: weight(&profile.node),
            };
            counter.profiles.insert(&profile.key, size);
        }
        counter.visit(&target.node)?;
    }
    Ok(())
}

impl Counter<'_> {
    fn visit(&mut self, node: &Node) -> Result<(), Problem> {
        match &node.value {
            Value::Empty => {}
            Value::Text(text) => {
                if let Some(name) = text.strip_prefix("group:") {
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
        let (Some(names), Some(schemas)) = (get(rule, "profile"), get(rule, "schemas")) else {
            return Ok(());
        };
        let schemas = weight(schemas);
        for node in items(names) {
            let own = node.as_text().and_then(|name| self.profiles.get(name));
            let profile = own.copied().unwrap_or(BUILT_IN_PROFILE);
            let added = profile
                .kinds
                .saturating_mul(schemas)
                .saturating_add(profile.weight);
            self.spend(node.span, added, "its profiles are written out")?;
        }
        Ok(())
    }

    fn spend(&mut self, span: Span, values: usize, when: &str) -> Result<(), Problem> {
        if self.budget.spend(values) {
            return Ok(());
        }
        Err(Problem::new(span, format!("the policy has more than {} values once {when}", self.budget.limit()))
            .help("name a large group in one role and use that role, use patterns, or split it into several policies"))
    }
}

fn weight(node: &Node) -> usize {
    match &node.value {
        Value::Empty => 1,
        Value::Text(text) => weight_of_scalar(text),
        Value::List(items) => items.iter().map(weight).sum(),
        Value::Map(entries) => entries.iter().map(|entry| 1 + weight(&entry.node)).sum(),
    }
}

fn items(node: &Node) -> &[Node] {
    match &node.value {
        Value::List(items) => items,
        _ => std::slice::from_ref(node),
    }
}

fn entries(node: &Node) -> &[Entry] {
    match &node.value {
        Value::Map(entries) => entries,
        _ => &[],
    }
}

fn get<'a>(node: &'a Node, key: &str) -> Option<&'a Node> {
    entries(node)
        .iter()
        .find(|entry| entry.key == key)
        .map(|entry| &entry.node)
}

fn entries_under<'a>(node: &'a Node, key: &str) -> &'a [Entry] {
    get(node, key).map_or(&[], entries)
}
