//! Merging a policy's files into one tree.
//!
//! Maps merge key by key, and a target's lists of rules add up. Anything else may stand in only
//! one file, and so may one whole role, template, group or person. These two files
//!
//! ```yaml
//! postgres: { app: { roles: { a: }, grants: [RULE_1] } }
//! ```
//! ```yaml
//! postgres: { app: { roles: { b: }, grants: [RULE_2] } }
//! ```
//!
//! give one target with the roles `a` and `b` and both rules. If both defined `a`, that would be
//! an error.

use indexmap::IndexMap;

use super::templates::TEMPLATES;
use super::top_level::{ANCHORS_PREFIX, INCLUDE, VERSION};
use super::variables::VARS;
use crate::people::{DIRECTORIES, GROUPS, PEOPLE};
use crate::problems::{Problem, Problems};
use crate::rules::RULE_LISTS;
use crate::yaml::{Entry, Key, Node, Value};

/// The top-level keys that hold definitions by name. The other maps there hold targets.
const DEFINITIONS: [Key; 5] = [DIRECTORIES, GROUPS, PEOPLE, TEMPLATES, VARS];

/// Where in a policy a map stands, which decides how its keys merge.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Top,
    /// A system's targets, by name.
    Targets,
    /// The keys of one target.
    Target,
    /// A map such as `roles` or `people`, each value of which must be whole in one file.
    Definitions,
}

impl Level {
    /// The level of the map under `key`, if several files may add to that map.
    fn below(self, key: &str) -> Option<Self> {
        match self {
            Self::Top if DEFINITIONS.iter().any(|each| key == each.name()) => {
                Some(Self::Definitions)
            }
            Self::Top => Some(Self::Targets),
            Self::Targets => Some(Self::Target),
            Self::Target => Some(Self::Definitions),
            Self::Definitions => None,
        }
    }
}

/// Merges the top-level entries of all the files, without those that only serve their own file.
pub(super) fn top_level(mut entries: Vec<&Entry>, problems: &Problems) -> Value {
    entries.retain(|entry| entry.key != INCLUDE.name() && !entry.key.starts_with(ANCHORS_PREFIX));
    merge_map(entries, Level::Top, problems)
}

/// Merges the entries that several files give for one map.
fn merge_map(entries: Vec<&Entry>, level: Level, problems: &Problems) -> Value {
    let mut by_key: IndexMap<&str, Vec<&Entry>> = IndexMap::new();
    for entry in entries {
        by_key.entry(&entry.key).or_default().push(entry);
    }
    let mut merged = Vec::with_capacity(by_key.len());
    for same_key in by_key.values() {
        let first = same_key[0];
        let value = merge_values(same_key, level, problems);
        let node = Node {
            span: first.node.span,
            value,
        };
        merged.push(Entry {
            key: first.key.clone(),
            span: first.span,
            node,
        });
    }
    Value::Map(merged.into())
}

/// Merges the values that several files give for one key of a map at `level`.
fn merge_values(entries: &[&Entry], level: Level, problems: &Problems) -> Value {
    let first = entries[0];
    if entries.len() == 1 {
        return first.node.value.clone();
    }
    if level == Level::Target && RULE_LISTS.iter().any(|list| first.key == list.key.name()) {
        let mut rules = Vec::new();
        for entry in entries {
            rules.extend_from_slice(entry.node.list(problems));
        }
        return Value::List(rules.into());
    }
    if let Some(inner_level) = level.below(&first.key)
        && entries.iter().all(|entry| entry.node.is_map())
    {
        let mut inner = Vec::new();
        for entry in entries {
            inner.extend(entry.node.map(problems));
        }
        return merge_map(inner, inner_level, problems);
    }
    let is_version = level == Level::Top && first.key == VERSION.name();
    for repeat in &entries[1..] {
        // Every file may state the version, as long as they agree.
        if is_version && repeat.node.as_text() == first.node.as_text() {
            continue;
        }
        let problem = Problem::new(
            repeat.span,
            format!("`{}` is defined in two files", first.key),
        )
        .related(first.span, "first defined here")
        .help("keep one: only lists of rules add up");
        problems.error(problem);
    }
    first.node.value.clone()
}
