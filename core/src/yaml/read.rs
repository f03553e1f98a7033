//! Typed readers for the tree.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::{Entry, Node, Value};
use crate::problems::{Problem, Problems};
use crate::source::{Span, Spanned};
use crate::words::did_you_mean;

impl Node {
    /// Where the value stands.
    pub fn span(&self) -> Span {
        self.span
    }

    /// Whether nothing was written, as in `key:`.
    pub fn is_empty(&self) -> bool {
        matches!(self.value, Value::Empty)
    }

    /// Whether the value is a map.
    pub(crate) fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    /// The text of a scalar, even an empty one. Reports nothing.
    pub fn as_text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    /// A scalar that is not empty.
    pub fn text(&self, problems: &Problems) -> Option<&str> {
        match self.as_text() {
            Some(text) if text.contains('\0') => {
                problems.error(Problem::new(self.span, "text cannot hold a NUL character"))
            }
            Some(text) if !text.trim().is_empty() => return Some(text),
            _ => problems.error(self.unexpected("a single value")),
        }
        None
    }

    /// `true` or `false`, in any spelling that YAML has had for them.
    pub fn boolean(&self, problems: &Problems) -> Option<bool> {
        let text = self.text(problems)?;
        match text.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => Some(true),
            "false" | "no" | "off" => Some(false),
            _ => problems.accept(
                self.span,
                Err(format!("expected `true` or `false`, found `{text}`")),
            ),
        }
    }

    /// A date (00:00 UTC) or a time, which is UTC unless it has an offset.
    pub fn time(&self, problems: &Problems) -> Option<Timestamp> {
        let text = self.text(problems)?;
        let in_utc = |_| {
            text.parse::<DateTime>()
                .and_then(|civil| TimeZone::UTC.to_timestamp(civil))
        };
        let problem = Problem::new(self.span, format!("`{text}` is not a date or a time"))
            .help("write it as 2027-03-01, or 2027-03-01T18:00:00Z");
        text.parse::<Timestamp>()
            .or_else(in_utc)
            .map_err(|_| problems.error(problem))
            .ok()
    }

    /// A list, for which one value will do.
    pub fn list(&self, problems: &Problems) -> &[Node] {
        match &self.value {
            _ if problems.gives_up(self.span) => &[],
            Value::List(items) => items,
            Value::Empty => {
                problems.error(self.unexpected("a list"));
                &[]
            }
            _ => std::slice::from_ref(self),
        }
    }

    /// A list of scalars.
    pub fn texts(&self, problems: &Problems) -> Vec<Spanned<&str>> {
        let items = self.list(problems).iter();
        items
            .filter_map(|item| {
                Some(Spanned {
                    value: item.text(problems)?,
                    span: item.span,
                })
            })
            .collect()
    }

    /// A map whose keys are the user's own names.
    pub fn entries<'a>(
        &'a self,
        problems: &Problems,
    ) -> impl Iterator<Item = (Spanned<&'a str>, &'a Node)> + use<'a> {
        self.map(problems).iter().map(|entry| {
            (
                Spanned {
                    value: entry.key.as_str(),
                    span: entry.span,
                },
                &entry.node,
            )
        })
    }

    /// A map with fixed keys. `what` names it in messages, as in "a rule".
    pub fn fields<'a>(&'a self, what: &'a str, problems: &'a Problems) -> Fields<'a> {
        Fields {
            what,
            span: self.span,
            is_map: self.is_map(),
            entries: self.map(problems),
            known: Vec::new(),
            problems,
        }
    }

    pub(crate) fn map(&self, problems: &Problems) -> &[Entry] {
        match &self.value {
            _ if problems.gives_up(self.span) => &[],
            Value::Map(entries) => entries,
            _ => {
                problems.error(self.unexpected("a map of keys and values"));
                &[]
            }
        }
    }

    fn unexpected(&self, expected: &str) -> Problem {
        let found =
            |what: &str| Problem::new(self.span, format!("expected {expected}, found {what}"));
        match &self.value {
            Value::Text(text) if !text.trim().is_empty() => found("a single value"),
            Value::Empty | Value::Text(_) => found("nothing").help("give it a value, or remove it"),
            Value::List(_) => found("a list"),
            Value::Map(entries) => found("a map").maybe_help(match &**entries {
                [Entry { key, node, .. }] if matches!(key.as_str(), "group" | "user") => node.as_text().map(|name| {
                    format!("YAML reads a colon and a space as a map; write `{key}:{name}` without the space")
                }),
                [Entry { key, .. }] if key == "schema" => Some("put a name with `{schema}` in quotes".to_owned()),
                _ => None,
            }),
        }
    }
}

/// A map with fixed keys. When it is dropped, each key that nobody asked for is reported as unknown.
pub struct Fields<'a> {
    what: &'a str,
    span: Span,
    is_map: bool,
    entries: &'a [Entry],
    known: Vec<&'static str>,
    problems: &'a Problems,
}

impl<'a> Fields<'a> {
    /// Where the map stands.
    pub fn span(&self) -> Span {
        self.span
    }

    /// Where mistakes are reported.
    pub fn problems(&self) -> &'a Problems {
        self.problems
    }

    /// The value under `key`. An empty one is reported.
    pub fn get(&mut self, key: &'static str) -> Option<&'a Node> {
        self.known.push(key);
        let entry = self.entries.iter().find(|entry| entry.key == key)?;
        if entry.node.is_empty() {
            let problem = Problem::new(entry.span, format!("`{key}` has no value"));
            self.problems
                .error(problem.help("give it one (`[]` is an empty list), or remove the key"));
            return None;
        }
        Some(&entry.node)
    }

    /// The value under `key`, whose absence is reported too.
    pub fn require(&mut self, key: &'static str) -> Option<&'a Node> {
        if !self.has(key) && self.is_map {
            self.problems.error(Problem::new(
                self.span,
                format!("{} needs `{key}`", self.what),
            ));
        }
        self.get(key)
    }

    /// Whether `key` is written, with a value or not.
    pub fn has(&self, key: &str) -> bool {
        self.entries.iter().any(|entry| entry.key == key)
    }

    /// The scalar under `key`.
    pub fn text(&mut self, key: &'static str) -> Option<Spanned<&'a str>> {
        let node = self.get(key)?;
        Some(Spanned {
            value: node.text(self.problems)?,
            span: node.span,
        })
    }

    /// The boolean under `key`.
    pub fn boolean(&mut self, key: &'static str) -> Option<bool> {
        self.get(key)?.boolean(self.problems)
    }

    /// The list of scalars under `key`.
    pub fn texts(&mut self, key: &'static str) -> Option<Vec<Spanned<&'a str>>> {
        Some(self.get(key)?.texts(self.problems))
    }

    /// The name of an environment variable under `key`. A wrong one is not quoted, since it may be the secret itself.
    pub fn variable(&mut self, key: &'static str) -> Option<Spanned<String>> {
        let Spanned { value, span } = self.text(key)?;
        if value.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Some(Spanned {
                value: value.to_owned(),
                span,
            });
        }
        let problem = Problem::new(
            Span {
                end: span.start,
                ..span
            },
            format!("`{key}` takes the name of an environment variable"),
        );
        self.problems
            .error(problem.help("write just the name: letters, digits and `_`, with no `$`"));
        None
    }
}

impl Drop for Fields<'_> {
    fn drop(&mut self) {
        for entry in self
            .entries
            .iter()
            .filter(|entry| !self.known.contains(&entry.key.as_str()))
        {
            if self.problems.gives_up(entry.span) {
                return;
            }
            let lacks_space = entry
                .key
                .contains(':')
                .then(|| "put a space after the colon".to_owned());
            let help = lacks_space
                .or_else(|| did_you_mean(&entry.key, &self.known))
                .unwrap_or_else(|| match entry.node.is_empty() {
                    true if entry.key.ends_with(')') => {
                        "YAML splits a signature at its commas; put it in quotes".to_owned()
                    }
                    true => {
                        "if this belongs to the value before it, put the list in brackets: `[a, b]`"
                            .to_owned()
                    }
                    false => format!("the keys here are {}", self.known.join(", ")),
                });
            let message = format!("unknown key `{}` in {}", entry.key, self.what);
            self.problems
                .error(Problem::new(entry.span, message).help(help));
        }
    }
}
