//! Writing drafts out as a policy, and checking that the policy loads.

mod join;
mod section;
mod yaml;

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use serde_json::{Map, json};

pub(crate) use self::yaml::document;
use crate::backend::Backend;
use crate::draft::{Draft, unused_name};
use crate::error::Result;
use crate::policy::Policy;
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
        let systems: Vec<&str> = drafts.iter().map(|(system, _)| *system).collect();
        let mut sections = Map::new();
        let mut groups = BTreeMap::new();
        let mut taken_names = BTreeSet::new();
        for (system, mut draft) in drafts {
            let name = unused_name(&draft.name, |name| taken_names.contains(name));
            let mut section = Map::new();
            // Only a system's sole target may take its connection from the usual variables.
            if let Some(connection) = draft.connection
                && systems.iter().filter(|other| **other == system).count() > 1
            {
                let (key, value) = connection(&name);
                draft.note(format!(
                    "target {name} connects by `{key}: {value}`; see that this names its server"
                ));
                section.insert(key.to_owned(), value.into());
            }
            notes.append(&mut draft.notes);
            draft.move_groups(&name, &mut groups);
            section.extend(section::keys_of(draft));
            sections.entry(system).or_insert(json!({}))[&name] = section.into();
            taken_names.insert(name);
        }
        let mut root = json!({ "version": 1 });
        if !groups.is_empty() {
            root["groups"] = json!(groups);
        }
        for (system, targets) in sections {
            root[system] = targets;
        }
        let notes = printable_and_unique(&notes);
        let text = document(heading, &notes, &root);
        let policy = Policy::parse("the new policy", text.clone(), backends)?;
        Ok((Self { text, notes }, policy))
    }
}

fn printable_and_unique(notes: &[String]) -> Vec<String> {
    let mut unique = IndexSet::new();
    for note in notes {
        unique.insert(printable(note).into_owned());
    }
    unique.into_iter().collect()
}
