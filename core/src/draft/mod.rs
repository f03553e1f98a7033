//! A policy that is being written, by an import or a conversion.

mod rule;
mod yaml;

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use serde_json::{Map, Value, json};

pub use self::rule::{DraftRule, Reach, RuleList};
use crate::backend::Backend;
use crate::error::Result;
use crate::policy::Policy;
use crate::rules::{Dialect, SCHEMA_PLACEHOLDER};
use crate::words::printable;

/// A policy that [`import`](crate::import) or [`convert`](crate::convert) wrote.
#[derive(Clone, Debug)]
pub struct Drafted {
    text: String,
    notes: Vec<String>,
}

impl Drafted {
    /// The policy, as YAML.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// What it leaves out or says differently, a sentence each. The text has them as comments.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Writes the drafts, each under its backend's key, and reads the text back.
    pub(crate) fn write(
        heading: &str,
        drafts: Vec<(&'static str, Draft)>,
        mut notes: Vec<String>,
        backends: &[&dyn Backend],
    ) -> Result<(Self, Policy)> {
        let keys: Vec<_> = drafts.iter().map(|(key, _)| *key).collect();
        let (mut root, mut taken) = (json!({ "version": 1 }), BTreeSet::new());
        for (key, mut draft) in drafts {
            let name = unused(&draft.name, |name| taken.contains(name));
            let has_siblings = keys.iter().filter(|other| **other == key).count() > 1;
            let connection = draft
                .connection
                .filter(|_| has_siblings)
                .map(|connection| connection(&name));
            if let Some((key, value)) = &connection {
                draft.note(format!(
                    "target {name} connects by `{key}: {value}`; see that this names its server"
                ));
            }
            notes.append(&mut draft.notes);
            root[key][&name] = draft.section(connection);
            taken.insert(name);
        }
        let notes: IndexSet<String> = notes
            .iter()
            .map(|note| printable(note).into_owned())
            .collect();
        let notes = Vec::from_iter(notes);
        let text = yaml::document(heading, &notes, &root);
        let policy = Policy::parse("the new policy", text.clone(), backends)?;
        Ok((Self { text, notes }, policy))
    }
}

/// `name`, with a number if it is taken.
pub(crate) fn unused(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number: u32| format!("{name}_{number}"));
    [name.to_owned()]
        .into_iter()
        .chain(numbered)
        .find(|name| !is_taken(name))
        .unwrap_or_default()
}

/// Whether a policy that writes `name` means that principal, and not a group, a template or someone else.
pub fn can_name(dialect: &dyn Dialect, name: &str) -> bool {
    let is_syntax = name.contains(SCHEMA_PLACEHOLDER) || name.starts_with("group:") || name == "<<";
    !is_syntax && !name.trim().is_empty() && dialect.principal(name).is_ok_and(|read| read == name)
}

/// The memberships on one side of a role: each other end, with the options that are not the default.
pub type Links = BTreeMap<String, BTreeMap<&'static str, bool>>;

/// One entry of `roles`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct DraftRole {
    /// Whether it is the policy's own. Otherwise it is written as `external`.
    pub is_managed: bool,
    /// Its own keys, in the order in which they are written.
    pub attributes: Map<String, Value>,
    /// The roles that it is in.
    pub member_of: Links,
    /// The whole list of the roles in it.
    pub members: Option<Links>,
    /// The whole list of the users in it.
    pub users: Option<Links>,
    /// The schemas that `{schema}` in its name stands for.
    pub for_schemas: Vec<String>,
}

impl DraftRole {
    fn body(self) -> Value {
        let link = |(name, options): (String, BTreeMap<&str, bool>)| match options.is_empty() {
            true => json!(name),
            false => [("role", json!(name))]
                .into_iter()
                .chain(options.into_iter().map(|(key, on)| (key, json!(on))))
                .collect(),
        };
        let mut body = Map::new();
        body.extend((!self.is_managed).then(|| ("external".to_owned(), json!(true))));
        body.extend(
            (!self.for_schemas.is_empty())
                .then(|| ("for_schemas".to_owned(), json!(self.for_schemas))),
        );
        body.extend(self.attributes);
        let member_of = Some(self.member_of).filter(|links| !links.is_empty());
        for (key, links) in [
            ("member_of", member_of),
            ("members", self.members),
            ("users", self.users),
        ] {
            body.extend(links.map(|links| (key.to_owned(), links.into_iter().map(link).collect())));
        }
        if body.is_empty() {
            Value::Null
        } else {
            Value::Object(body)
        }
    }
}

/// From a target's name to the key and value that say where it is.
type Connection = fn(&str) -> (&'static str, String);

/// One target's section. Names in it are spelled as a policy spells them; quoting for YAML is left to the core.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Draft {
    /// The target's name.
    pub name: String,
    /// What to write if its system has other targets too, so that the usual variables will not do.
    pub connection: Option<Connection>,
    /// Keys other than those below, in the order in which they are written.
    pub keys: Map<String, Value>,
    /// The roles by name.
    pub roles: BTreeMap<String, DraftRole>,
    /// The rules in any order. Those that differ only in whom or what they name are joined.
    pub rules: Vec<DraftRule>,
    pub(crate) notes: Vec<String>,
    /// The roles to which another target of a conversion gives something, so that this one must not manage them.
    pub(crate) shared: BTreeSet<String>,
}

impl Draft {
    /// The role called `name`, which is added as an external one if it is new.
    pub fn role(&mut self, name: &str) -> &mut DraftRole {
        self.roles.entry(name.to_owned()).or_default()
    }

    /// Tells the user of something that the policy leaves out or says differently.
    pub fn note(&mut self, sentence: impl Into<String>) {
        self.notes.push(sentence.into());
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.keys.is_empty() && self.roles.is_empty() && self.rules.is_empty()
    }

    fn section(mut self, connection: Option<(&'static str, String)>) -> Value {
        let mut section =
            Map::from_iter(connection.map(|(key, value)| (key.to_owned(), json!(value))));
        let creators: BTreeSet<_> = self
            .rules
            .iter()
            .map(|rule| &rule.created_by)
            .filter(|by| !by.is_empty())
            .collect();
        if let [shared] = Vec::from_iter(creators)[..] {
            section.insert("created_by".to_owned(), json!(shared));
            self.rules
                .iter_mut()
                .for_each(|rule| rule.created_by.clear());
        }
        section.extend(self.keys);
        if !self.roles.is_empty() {
            section.insert(
                "roles".to_owned(),
                self.roles
                    .into_iter()
                    .map(|(name, role)| (name, role.body()))
                    .collect(),
            );
        }
        section.extend(rule::lists(self.rules));
        Value::Object(section)
    }
}
