//! The tree, and reading one of its values as a given type.

use std::slice;
use std::sync::Arc;

use compact_str::CompactString;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::Key;
use super::probe::Probe;
use crate::problems::{Problem, Problems};
use crate::source::{Span, Spanned};

/// A value in a policy. Its readers report a wrong type and go on, so that one run finds every
/// mistake.
#[derive(Clone, Debug)]
pub struct Node {
    pub(crate) span: Span,
    pub(crate) value: Value,
}

/// Collections are shared, so that an alias costs nothing until it is read.
#[derive(Clone, Debug)]
pub(crate) enum Value {
    Empty,
    Text(CompactString),
    List(Arc<[Node]>),
    Map(Arc<[Entry]>),
    /// Only in the samples from which the JSON Schema is worked out.
    Probe(Arc<Probe>),
}

/// One key of a map, with its value.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub key: CompactString,
    /// Where the key stands.
    pub span: Span,
    pub node: Node,
}

impl Entry {
    pub(super) fn name_and_node(&self) -> (Spanned<&str>, &Node) {
        let name = Spanned {
            value: self.key.as_str(),
            span: self.span,
        };
        (name, &self.node)
    }
}

/// `true` or `false`, in any spelling that YAML has had for them.
pub(crate) fn parse_boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

/// Looking at a value without reporting anything.
impl Node {
    /// Where the value stands.
    pub fn span(&self) -> Span {
        self.span
    }

    /// Whether nothing was written, as in `key:`.
    pub fn is_empty(&self) -> bool {
        matches!(self.value, Value::Empty)
    }

    pub(crate) fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_) | Value::Probe(_))
    }

    /// Whether the value is a map with any of these keys, and so the long form of a list's item.
    pub fn has_any(&self, keys: &[Key]) -> bool {
        matches!(self.value, Value::Probe(_))
            || keys.iter().any(|key| self.child(key.name).is_some())
    }

    /// Whether the value is `{}`.
    pub(crate) fn is_empty_map(&self) -> bool {
        matches!(&self.value, Value::Map(entries) if entries.is_empty())
    }

    /// The text of a scalar, even an empty one. Reports nothing.
    pub fn as_text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The items of a list, or else the value itself.
    pub(crate) fn as_items(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            _ => slice::from_ref(self),
        }
    }

    /// The entries of a map, or else none.
    pub(crate) fn as_entries(&self) -> &[Entry] {
        match &self.value {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    /// The value under `key`, if this is a map that has it.
    pub(crate) fn child(&self, key: &str) -> Option<&Node> {
        let entry = self.as_entries().iter().find(|entry| entry.key == key)?;
        Some(&entry.node)
    }

    /// The value as JSON, in which every scalar is a string.
    pub(crate) fn to_json(&self) -> serde_json::Value {
        match &self.value {
            Value::Empty | Value::Probe(_) => serde_json::Value::Null,
            Value::Text(text) => text.as_str().into(),
            Value::List(items) => items.iter().map(Self::to_json).collect(),
            Value::Map(entries) => {
                let mut map = serde_json::Map::with_capacity(entries.len());
                for entry in entries.iter() {
                    map.insert(entry.key.to_string(), entry.node.to_json());
                }
                map.into()
            }
        }
    }
}

/// Reading a value, and reporting one of another type.
impl Node {
    /// A scalar that is not empty.
    pub fn text(&self, problems: &Problems) -> Option<&str> {
        let text = self.as_text().unwrap_or_default();
        if text.contains('\0') {
            problems.error(Problem::new(self.span, "text cannot hold a NUL character"));
            return None;
        }
        if text.trim().is_empty() {
            problems.error(self.unexpected("a single value"));
            return None;
        }
        Some(text)
    }

    /// The same, with its span.
    pub fn spanned_text(&self, problems: &Problems) -> Option<Spanned<&str>> {
        let value = self.text(problems)?;
        Some(Spanned {
            value,
            span: self.span,
        })
    }

    /// `true` or `false`, in any spelling that YAML has had for them.
    pub fn boolean(&self, problems: &Problems) -> Option<bool> {
        let text = self.text(problems)?;
        let boolean = parse_boolean(text);
        if boolean.is_none() {
            let message = format!("expected `true` or `false`, found `{text}`");
            problems.error(Problem::new(self.span, message));
        }
        boolean
    }

    /// A date (00:00 UTC) or a time, which is UTC unless it has an offset.
    pub fn time(&self, problems: &Problems) -> Option<Timestamp> {
        let text = self.text(problems)?;
        if let Ok(time) = text.parse::<Timestamp>() {
            return Some(time);
        }
        if let Ok(without_offset) = text.parse::<DateTime>()
            && let Ok(time) = TimeZone::UTC.to_timestamp(without_offset)
        {
            return Some(time);
        }
        let problem = Problem::new(self.span, format!("`{text}` is not a date or a time"));
        problems.error(problem.help("write it as 2027-03-01, or 2027-03-01T18:00:00Z"));
        None
    }

    /// A list, for which one value will do.
    pub fn list(&self, problems: &Problems) -> &[Node] {
        if problems.gives_up(self.span) {
            return &[];
        }
        if self.is_empty() {
            problems.error(self.unexpected("a list"));
            return &[];
        }
        self.as_items()
    }

    /// A list of scalars.
    pub fn texts(&self, problems: &Problems) -> Vec<Spanned<&str>> {
        let mut texts = Vec::new();
        for item in self.list(problems) {
            if let Some(text) = item.spanned_text(problems) {
                texts.push(text);
            }
        }
        texts
    }

    /// A map whose keys are the user's own names.
    pub fn entries<'a>(
        &'a self,
        problems: &Problems,
    ) -> impl Iterator<Item = (Spanned<&'a str>, &'a Node)> + use<'a> {
        self.map(problems).iter().map(Entry::name_and_node)
    }

    pub(crate) fn map(&self, problems: &Problems) -> &[Entry] {
        if problems.gives_up(self.span) {
            return &[];
        }
        if !self.is_map() {
            problems.error(self.unexpected("a map of keys and values"));
        }
        self.as_entries()
    }

    fn unexpected(&self, expected: &str) -> Problem {
        let mut help = None;
        let found = match &self.value {
            Value::Text(text) if !text.trim().is_empty() => "a single value",
            Value::Empty | Value::Text(_) => {
                help = Some("give it a value, or remove it".to_owned());
                "nothing"
            }
            Value::List(_) => "a list",
            Value::Map(_) | Value::Probe(_) => {
                help = super::advice::for_unexpected_map(self.as_entries());
                "a map"
            }
        };
        Problem::new(self.span, format!("expected {expected}, found {found}")).maybe_help(help)
    }
}
