//! Reading a map with fixed keys.

use jiff::Timestamp;

use super::probe::Probe;
use super::{Entry, Key, Node, Value, ValueType, advice};
use crate::problems::{Problem, Problems};
use crate::source::{Span, Spanned};

/// A map with fixed keys. When it is dropped, each key that nobody asked for is reported as
/// unknown.
///
/// Ask for every [`Key`] that the map may have, even after a mistake and even if the map is empty.
/// Those that are asked of an empty map make up the JSON Schema.
pub struct Fields<'a> {
    what: &'a str,
    node: &'a Node,
    entries: &'a [Entry],
    /// The keys that were asked for, in that order.
    known: Vec<&'static str>,
    problems: &'a Problems,
}

impl Node {
    /// A map with fixed keys. `what` names it in messages, as in "a rule".
    pub fn fields<'a>(&'a self, what: &'a str, problems: &'a Problems) -> Fields<'a> {
        Fields {
            what,
            node: self,
            entries: self.map(problems),
            known: Vec::new(),
            problems,
        }
    }
}

impl<'a> Fields<'a> {
    /// Where the map stands.
    pub fn span(&self) -> Span {
        self.node.span
    }

    /// Where mistakes are reported.
    pub fn problems(&self) -> &'a Problems {
        self.problems
    }

    /// Tells the JSON Schema what this map is, where its reader knows better than its key does:
    /// "One PostgreSQL server."
    pub fn describe(&mut self, description: &'static str) {
        if let Some(probe) = self.probe() {
            probe.asked().description = Some(description);
        }
    }

    /// The probe, if the map is only being read to work out the JSON Schema.
    pub(crate) fn probe(&self) -> Option<&'a Probe> {
        match &self.node.value {
            Value::Probe(probe) => Some(probe),
            _ => None,
        }
    }

    /// Gives up on the map, without calling its other keys unknown.
    pub(crate) fn leave_unread(mut self) {
        self.entries = &[];
    }

    /// Whether `key` is written, with a value or not. This alone does not make the key known.
    pub fn has(&self, key: Key) -> bool {
        self.entries.iter().any(|entry| entry.key == key.name)
    }

    /// The value under `key`. An empty one is reported.
    pub fn get(&mut self, key: Key) -> Option<&'a Node> {
        self.known.push(key.name);
        if let Some(probe) = self.probe() {
            probe.asked().keys.push(key);
        }
        let entry = self.entries.iter().find(|entry| entry.key == key.name)?;
        if entry.node.is_empty() {
            let problem = Problem::new(entry.span, format!("`{key}` has no value"));
            self.problems
                .error(problem.help("give it one (`[]` is an empty list), or remove the key"));
            return None;
        }
        Some(&entry.node)
    }

    /// The value under `key`, whose absence is reported too.
    pub fn require(&mut self, key: Key) -> Option<&'a Node> {
        if let Some(probe) = self.probe() {
            probe.asked().required.push(key.name);
        }
        if self.node.is_map() && !self.has(key) {
            let message = format!("{} needs `{key}`", self.what);
            self.problems.error(Problem::new(self.span(), message));
        }
        self.get(key)
    }

    /// The scalar under a [`Key::text`].
    pub fn text(&mut self, key: Key) -> Option<Spanned<&'a str>> {
        debug_assert!(key.is_read_as(ValueType::Text), "`{key}` is not a text");
        self.get(key)?.spanned_text(self.problems)
    }

    /// The boolean under a [`Key::flag`].
    pub fn boolean(&mut self, key: Key) -> Option<bool> {
        debug_assert!(key.is_read_as(ValueType::Flag), "`{key}` is not a flag");
        self.get(key)?.boolean(self.problems)
    }

    /// Whether a [`Key::flag`] is there and true.
    pub fn is_on(&mut self, key: Key) -> bool {
        self.boolean(key) == Some(true)
    }

    /// The date or time under a [`Key::text`].
    pub fn time(&mut self, key: Key) -> Option<Timestamp> {
        self.get(key)?.time(self.problems)
    }

    /// The list of scalars under a [`Key::texts`].
    pub fn texts(&mut self, key: Key) -> Option<Vec<Spanned<&'a str>>> {
        debug_assert!(key.is_read_as(ValueType::Texts), "`{key}` is not a list");
        Some(self.get(key)?.texts(self.problems))
    }

    /// The user's own names under a [`Key::by_name`], each with its value. A missing key has none.
    pub fn entries(
        &mut self,
        key: Key,
    ) -> impl Iterator<Item = (Spanned<&'a str>, &'a Node)> + use<'a> {
        debug_assert!(key.by_name.is_some(), "`{key}` does not hold names");
        let entries = match self.get(key) {
            Some(node) => node.map(self.problems),
            None => &[],
        };
        entries.iter().map(Entry::name_and_node)
    }

    /// The items of the list under `key`. A missing key has none.
    pub fn items(&mut self, key: Key) -> &'a [Node] {
        match self.get(key) {
            Some(node) => node.list(self.problems),
            None => &[],
        }
    }

    /// The name of an environment variable under a [`Key::text`]. The message about a wrong name
    /// does not quote it, since it may be the secret itself.
    pub fn variable(&mut self, key: Key) -> Option<Spanned<String>> {
        let name = self.text(key)?;
        if name
            .value
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '_')
        {
            return Some(name.owned());
        }
        let message = format!("`{key}` takes the name of an environment variable");
        let help = "write just the name: letters, digits and `_`, with no `$`";
        self.problems
            .error(Problem::new(name.span.start_only(), message).help(help));
        None
    }
}

impl Drop for Fields<'_> {
    fn drop(&mut self) {
        for entry in self.entries {
            if self.known.contains(&entry.key.as_str()) {
                continue;
            }
            if self.problems.gives_up(entry.span) {
                return;
            }
            let message = format!("unknown key `{}` in {}", entry.key, self.what);
            let help = advice::for_unknown_key(entry, &self.known);
            self.problems
                .error(Problem::new(entry.span, message).help(help));
        }
    }
}
