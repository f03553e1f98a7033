//! Laying a target's keys over those of a template.
//!
//! ```yaml
//! roles: { api: { login: true, connection_limit: 20 } }    # the template
//! grants: [RULE_1]
//! ```
//! ```yaml
//! roles: { api: { connection_limit: 200 } }                # the target
//! grants: [RULE_2]
//! ```
//!
//! give an `api` that can log in 200 times, and both rules. Maps merge key by key, lists of rules
//! add up, and any other value replaces the template's.

use indexmap::IndexMap;

use crate::problems::Problems;
use crate::rules::{ABSENT, RULE_LISTS};
use crate::secret::secret_named_by;
use crate::yaml::{Entry, Node, Value, parse_boolean};

/// What the keys of a map are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    /// A target's own.
    Target,
    /// The names under a key such as `roles`.
    Names,
    /// Those of one role or user.
    Definition,
    Deeper,
}

impl Level {
    fn below(self) -> Self {
        match self {
            Self::Target => Self::Names,
            Self::Names => Self::Definition,
            Self::Definition | Self::Deeper => Self::Deeper,
        }
    }

    /// `url`, `url_env` and `url_file` are three ways to say one thing, so each replaces the others.
    fn subject(self, key: &str) -> &str {
        match self {
            Self::Target | Self::Definition => secret_named_by(key).unwrap_or(key),
            Self::Names | Self::Deeper => key,
        }
    }
}

/// The keys of a target that has `own` and extends a template with `inherited`.
pub(super) fn overlay(inherited: &[Entry], own: &[Entry], problems: &Problems) -> Vec<Entry> {
    overlay_map(inherited, own, Level::Target, problems)
}

fn overlay_map(
    inherited: &[Entry],
    own: &[Entry],
    level: Level,
    problems: &Problems,
) -> Vec<Entry> {
    let mut by_subject: IndexMap<&str, Vec<Entry>> = IndexMap::new();
    for entry in inherited {
        let alike = by_subject.entry(level.subject(&entry.key)).or_default();
        alike.push(entry.clone());
    }
    // A layer that has two ways at once keeps both, so that its reader reports that.
    let mut own_by_subject: IndexMap<&str, Vec<Entry>> = IndexMap::new();
    for entry in own {
        let subject = level.subject(&entry.key);
        let mut merged = entry.clone();
        if let Some(alike) = by_subject.get(subject)
            && let Some(under) = alike.iter().find(|under| under.key == entry.key)
        {
            merged.node = overlay_value(&under.node, entry, level, problems);
        }
        own_by_subject.entry(subject).or_default().push(merged);
    }
    by_subject.extend(own_by_subject);
    by_subject.into_values().flatten().collect()
}

fn overlay_value(inherited: &Node, own: &Entry, level: Level, problems: &Problems) -> Node {
    let is_rule_list = RULE_LISTS.iter().any(|list| own.key == list.key.name());
    let value = if level == Level::Target && is_rule_list {
        let rules = [inherited.list(problems), own.node.list(problems)].concat();
        Value::List(rules.into())
    } else if level == Level::Names && inherited.is_map() && own.node.is_empty() {
        // `api:` alone declares a role, and says nothing against the template.
        return inherited.clone();
    } else if inherited.is_map() && own.node.is_map() && !drops_role(&own.node) {
        let (under, over) = (inherited.as_entries(), own.node.as_entries());
        Value::Map(overlay_map(under, over, level.below(), problems).into())
    } else {
        return own.node.clone();
    };
    Node {
        span: own.node.span,
        value,
    }
}

/// A role that is to be dropped takes no attributes, so it has none of the template's.
fn drops_role(role: &Node) -> bool {
    let absent = role.child(ABSENT.name()).and_then(Node::as_text);
    absent.and_then(parse_boolean) == Some(true)
}
