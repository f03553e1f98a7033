//! The short form of an import: a pattern for the rule that most of an owner's models, or of a
//! model's offers, share. The others keep their exact names, and so take nothing from it.

use std::collections::BTreeMap;

use regrant_core::backend::{Draft, some_of};

use super::Rule;
use crate::facts::Facts;
use crate::kinds::{MODEL, OFFER};
use crate::matching::needs_exact_name;
use crate::names::ObjectName;

/// How many patterns the note names.
const MAX_LISTED: usize = 20;

/// `rules` has every object, with `None` for one that is left out.
pub(super) fn shorten(
    rules: &mut BTreeMap<ObjectName, Option<Rule>>,
    facts: &Facts,
    draft: &mut Draft,
) {
    let mut siblings: BTreeMap<ObjectName, Vec<ObjectName>> = BTreeMap::new();
    for name in rules.keys() {
        // Only a superuser sees all that a pattern would match.
        if let Some(pattern) = pattern_for_siblings(name).filter(|_| facts.login.is_superuser) {
            siblings.entry(pattern).or_default().push(name.clone());
        }
    }

    let mut written = Vec::new();
    for (pattern, names) in siblings {
        if let Some(shared) = most_common_rule(&names, rules) {
            for name in &names {
                if rules[name].as_ref() == Some(&shared) {
                    rules.remove(name);
                }
            }
            written.push(pattern.to_string());
            rules.insert(pattern, Some(shared));
        }
    }
    if !written.is_empty() {
        draft.note(format!(
            "a pattern also sets the access to all that is created later and matches it, whoever \
             creates it. The patterns are: {}",
            some_of(written, MAX_LISTED)
        ));
    }
}

fn pattern_for_siblings(name: &ObjectName) -> Option<ObjectName> {
    let text = match name.kind {
        MODEL if !needs_exact_name(name) => format!("{}/*", name.owner()?),
        OFFER => format!("{}.*", name.offering_model()?.text),
        _ => return None,
    };
    Some(ObjectName::new(name.kind, text))
}

/// There is none unless two share it, nor if a pattern would reach an object that is left out.
fn most_common_rule(
    names: &[ObjectName],
    rules: &BTreeMap<ObjectName, Option<Rule>>,
) -> Option<Rule> {
    let mut by_text: BTreeMap<String, Vec<&Rule>> = BTreeMap::new();
    for name in names {
        let rule = rules[name].as_ref()?;
        by_text.entry(format!("{rule:?}")).or_default().push(rule);
    }
    match by_text.into_values().max_by_key(Vec::len)?[..] {
        [rule, _, ..] => Some(rule.clone()),
        _ => None,
    }
}
