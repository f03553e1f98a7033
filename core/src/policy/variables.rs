//! `vars`, and filling in `${name}`.
//!
//! A value goes into a scalar that has already been parsed, so it is never read as YAML.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use compact_str::CompactString;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::expansion::too_large;
use crate::problems::{Problem, Problems};
use crate::source::Span;
use crate::words::did_you_mean;
use crate::yaml::{Budget, Entry, Key, Node, Value, weight_of_scalar};

pub(super) const VARS: Key =
    Key::text("vars", "Its value.").by_name("Variables, which `${NAME}` stands for.");
/// The one variable that is built in.
pub(super) const TARGET: &str = "target";

/// How many variables may lie between a `${name}` and its text.
const DEEPEST_VARIABLE: usize = 16;

/// The variables that whoever loads a policy sets, by name. They override the policy's.
pub(super) type Overrides = BTreeMap<String, String>;

/// What all the targets of one policy share as their variables are filled in.
pub(super) struct Filling<'a> {
    pub overrides: &'a Overrides,
    /// The overrides that the policy neither defines nor uses, so far.
    pub unknown_overrides: BTreeSet<&'a str>,
    pub budget: &'a mut Budget,
    pub problems: &'a Problems,
}

/// The variables of one target, or those of the top level.
pub(super) struct Variables<'a, 'f> {
    filling: &'a mut Filling<'f>,
    target: Option<&'a str>,
    written: IndexMap<&'a str, &'a Node>,
    values: FxHashMap<&'a str, Arc<str>>,
    /// The variables whose values are being worked out, from the outermost.
    pending: Vec<&'a str>,
}

/// What becomes of a `${name}` that is no variable.
#[derive(Clone, Copy, PartialEq, Eq)]
enum IfUnknown {
    Error,
    Keep,
}

impl<'a, 'f> Variables<'a, 'f> {
    /// `layers` are the maps that may have `vars`, of which a later one wins.
    pub fn new(filling: &'a mut Filling<'f>, target: Option<&'a str>, layers: &[&'a Node]) -> Self {
        let mut written = IndexMap::new();
        for vars in layers.iter().filter_map(|layer| layer.child(VARS.name())) {
            for entry in vars.map(filling.problems) {
                check_definition(entry, filling.problems);
                filling.unknown_overrides.remove(entry.key.as_str());
                written.insert(entry.key.as_str(), &entry.node);
            }
        }
        Self {
            filling,
            target,
            written,
            values: FxHashMap::default(),
            pending: Vec::new(),
        }
    }

    /// `node`, with the variables filled in in all of its keys and values.
    pub fn fill(&mut self, node: &Node) -> Node {
        self.changed_node(node, IfUnknown::Error)
            .unwrap_or_else(|| node.clone())
    }

    /// The same for one key.
    pub fn fill_key(&mut self, entry: &Entry) -> CompactString {
        self.changed_text(&entry.key, entry.span, IfUnknown::Error)
            .unwrap_or_else(|| entry.key.clone())
    }

    /// `None` if it has no variable. Most of a policy has none, and is then not copied.
    fn changed_node(&mut self, node: &Node, if_unknown: IfUnknown) -> Option<Node> {
        let value = match &node.value {
            Value::Empty | Value::Probe(_) => return None,
            Value::Text(text) => Value::Text(self.changed_text(text, node.span, if_unknown)?),
            Value::List(items) => Value::List(self.changed_list(items)?.into()),
            Value::Map(entries) => Value::Map(self.changed_map(entries)?.into()),
        };
        Some(Node {
            span: node.span,
            value,
        })
    }

    fn changed_list(&mut self, items: &[Node]) -> Option<Vec<Node>> {
        let mut changed = None;
        for (index, item) in items.iter().enumerate() {
            if let Some(filled) = self.changed_node(item, IfUnknown::Error) {
                changed.get_or_insert_with(|| items.to_vec())[index] = filled;
            }
        }
        changed
    }

    fn changed_map(&mut self, entries: &[Entry]) -> Option<Vec<Entry>> {
        let mut changed = None;
        for (index, entry) in entries.iter().enumerate() {
            if let Some(key) = self.changed_text(&entry.key, entry.span, IfUnknown::Error) {
                changed.get_or_insert_with(|| entries.to_vec())[index].key = key;
            }
            if let Some(node) = self.changed_node(&entry.node, self.if_unknown_in(entry)) {
                changed.get_or_insert_with(|| entries.to_vec())[index].node = node;
            }
        }
        let changed = changed?;
        check_keys_differ(&changed, self.filling.problems);
        Some(changed)
    }

    /// A comment may well speak of another tool's `${placeholder}`. Where no variable is defined,
    /// that is no slip, and gives nobody any access.
    fn if_unknown_in(&self, entry: &Entry) -> IfUnknown {
        if entry.key == "comment" && self.written.is_empty() && self.filling.overrides.is_empty() {
            IfUnknown::Keep
        } else {
            IfUnknown::Error
        }
    }

    /// `None` if it has no variable, and after a mistake.
    fn changed_text(
        &mut self,
        text: &str,
        span: Span,
        if_unknown: IfUnknown,
    ) -> Option<CompactString> {
        if !text.contains("${") || self.filling.budget.is_exceeded() {
            return None;
        }
        let mut filled = CompactString::default();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${") {
            rest = after;
            if let Some(before) = before.strip_suffix('$') {
                filled.extend([before, "${"]);
                continue;
            }
            filled.push_str(before);
            match after.split_once('}') {
                Some((name, following)) if self.has(name) => {
                    filled.push_str(&self.value(name, span)?);
                    rest = following;
                }
                _ if if_unknown == IfUnknown::Keep => filled.push_str("${"),
                found => {
                    self.report_unknown(found.map(|(name, _)| name), span);
                    return None;
                }
            }
        }
        filled.push_str(rest);
        Some(filled)
    }

    fn has(&self, name: &str) -> bool {
        if name == TARGET {
            return self.target.is_some();
        }
        self.filling.overrides.contains_key(name) || self.written.contains_key(name)
    }

    /// The value of a variable that is used at `span`.
    fn value(&mut self, name: &str, span: Span) -> Option<Arc<str>> {
        self.filling.unknown_overrides.remove(name);
        let value = if name == TARGET {
            Arc::from(self.target?)
        } else if let Some(value) = self.filling.overrides.get(name) {
            Arc::from(value.as_str())
        } else {
            self.written_value(name, span)?
        };
        // Each variable can double the length of the one before it.
        let was_within_limit = !self.filling.budget.is_exceeded();
        if self.filling.budget.spend(weight_of_scalar(&value)) {
            return Some(value);
        }
        if was_within_limit {
            let problem = too_large(span, self.filling.budget, "its variables are filled in");
            self.filling.problems.error(problem);
        }
        None
    }

    /// A value in `vars` may use other variables.
    fn written_value(&mut self, name: &str, span: Span) -> Option<Arc<str>> {
        let (&name, &node) = self.written.get_key_value(name)?;
        if let Some(value) = self.values.get(name) {
            return Some(value.clone());
        }
        if self.pending.contains(&name) {
            let message = format!("the variable `{name}` is defined by itself");
            self.filling.problems.error(Problem::new(span, message));
            return None;
        }
        if self.pending.len() >= DEEPEST_VARIABLE {
            let message = format!("variables nest more than {DEEPEST_VARIABLE} deep");
            self.filling.problems.error(Problem::new(span, message));
            return None;
        }
        self.pending.push(name);
        let filled = self.fill(node);
        self.pending.pop();
        let value: Arc<str> = filled.as_text().unwrap_or_default().into();
        self.values.insert(name, value.clone());
        Some(value)
    }

    /// `name` is what stands between the braces, if they are closed.
    fn report_unknown(&self, name: Option<&str>, span: Span) {
        let problems = self.filling.problems;
        let Some(name) = name.filter(|name| is_name(name)) else {
            let problem = Problem::new(span, "this `${` starts no variable");
            let help = "write `${name}`; for the characters themselves, write `$${`";
            return problems.error(problem.help(help));
        };
        if name == TARGET {
            let message = "`${target}` stands only in a target or a template";
            return problems.error(Problem::new(span, message));
        }
        let mut known = Vec::from_iter(self.written.keys().copied());
        known.extend(self.filling.overrides.keys().map(String::as_str));
        known.extend(self.target.map(|_| TARGET));
        let help = "define it under `vars`, since the environment is not read; for the characters \
                    themselves, write `$${`";
        let mut problem = Problem::new(span, format!("there is no variable `{name}`")).help(help);
        if problems.wants_suggestions() {
            problem = problem.maybe_help(did_you_mean(name, known));
        }
        problems.error(problem);
    }
}

pub(super) fn is_name(text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    !text.is_empty() && text.chars().all(is_allowed)
}

fn check_definition(entry: &Entry, problems: &Problems) {
    if entry.key == TARGET {
        let problem = Problem::new(entry.span, "the variable `target` is built in");
        problems.error(problem.help("give this one another name"));
    } else if !is_name(&entry.key) {
        let message = "a variable's name has only letters, digits, `_` and `-`";
        problems.error(Problem::new(entry.span, message));
    } else if entry.node.as_text().is_none() {
        let message = format!("the variable `{}` needs a single value", entry.key);
        let help = "a variable fills one name or text; `\"\"` is an empty one";
        problems.error(Problem::new(entry.span, message).help(help));
    }
}

/// `svc_${env}` and `svc_prod` can turn out to be one key.
pub(super) fn check_keys_differ(entries: &[Entry], problems: &Problems) {
    let mut first_spans = FxHashMap::default();
    for entry in entries {
        if let Some(first) = first_spans.insert(&entry.key, entry.span) {
            let message = format!(
                "the key `{}` is repeated once variables are filled in",
                entry.key
            );
            problems.error(Problem::new(entry.span, message).related(first, "first given here"));
        }
    }
}
