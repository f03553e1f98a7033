//! Privileges that the table lacks, and that a policy adds with `extra_privileges`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use regrant_core::backend::{KindId, Privileges, Vocabulary};
use serde_json::{Map, Value, json};

use super::vocabulary::classify_privileges;
use super::{info, is_stage, namespace, vocabulary};

pub(crate) const EXTRA_PRIVILEGES_KEY: &str = "extra_privileges";

/// A privilege stands in a statement as it is. These words would make it another statement.
const STARTS_OF_OTHER_GRANTS: [&str; 9] = [
    "all",
    "application role",
    "caller",
    "database role",
    "grant",
    "inherited",
    "ownership",
    "role",
    "service role",
];
const WORDS_THAT_END_A_PRIVILEGE: [&str; 3] = ["from", "on", "to"];
const LONGEST_NAME: usize = 255;

/// By kind, the privileges that are added to it, in lower case and in the order of their numbers.
#[derive(Clone, Debug, Default)]
pub(crate) struct ExtraPrivileges(BTreeMap<KindId, Vec<&'static str>>);

impl ExtraPrivileges {
    /// Adds a privilege, unless the kind has it already, and gives a policy's word for it. An `Err`
    /// is the message for the user.
    pub fn add(&mut self, kind: KindId, text: &str) -> Result<&'static str, String> {
        let kind = if is_stage(kind) {
            namespace(kind)
        } else {
            kind
        };
        let words: Vec<&str> = text.split_whitespace().collect();
        let name = words.join(" ").to_ascii_lowercase();
        check_name(&name)?;
        if info(kind).key.is_none() {
            return Err(format!("no rule can be about {}", info(kind).plural));
        }
        // A later release may learn the privilege, and the policy must still load then.
        if let Some(known) = vocabulary().privilege(kind, &name) {
            return Ok(known);
        }
        let added = self.0.entry(kind).or_default();
        if let Some(known) = added.iter().find(|known| **known == name) {
            return Ok(known);
        }
        let room = Privileges::CAPACITY - 1 - info(kind).privileges.len();
        if added.len() >= room {
            let plural = info(kind).plural;
            return Err(format!("{plural} take at most {room} extra privileges"));
        }
        let name = lasting_name(&name);
        added.push(name);
        Ok(name)
    }

    /// Snowflake's vocabulary with these privileges. The others keep their numbers.
    pub fn vocabulary(&self) -> Arc<Vocabulary> {
        let mut extended = vocabulary();
        for (&first, added) in &self.0 {
            let vocabulary = Arc::make_mut(&mut extended);
            for (index, kind) in vocabulary.kinds.iter_mut().enumerate() {
                let id = KindId(index as u16);
                if id == first || (is_stage(id) && is_stage(first)) {
                    let mut names = kind.privileges.to_vec();
                    names.extend(added);
                    kind.privileges = lasting_list(names);
                    classify_privileges(id, kind);
                }
            }
        }
        extended
    }

    /// The value of `extra_privileges` that gives a state's `vocabulary`, if it needs any.
    pub fn written_for(vocabulary: &Vocabulary) -> Option<Value> {
        let mut by_key = Map::new();
        for selector in &vocabulary.selectors {
            let kind = selector.kinds[0];
            let added = &vocabulary.kind(kind).privileges[info(kind).privileges.len()..];
            if !added.is_empty() {
                by_key.insert(selector.key.to_owned(), json!(BTreeSet::from_iter(added)));
            }
        }
        (!by_key.is_empty()).then_some(Value::Object(by_key))
    }
}

fn check_name(name: &str) -> Result<(), String> {
    if name.len() > LONGEST_NAME {
        return Err(format!("a privilege has at most {LONGEST_NAME} characters"));
    }
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "_. ".contains(character);
    if !name.starts_with(|first: char| first.is_ascii_alphabetic()) || !name.chars().all(is_plain) {
        return Err(format!(
            "`{name}` is not one privilege, which has only words of letters, digits, `_` and `.`"
        ));
    }
    let padded = format!(" {name} ");
    let mut starts = STARTS_OF_OTHER_GRANTS.iter();
    let mut ends = WORDS_THAT_END_A_PRIVILEGE.iter();
    let misleading = starts
        .find(|words| padded.starts_with(&format!(" {words} ")))
        .or_else(|| ends.find(|word| padded.contains(&format!(" {word} "))));
    match misleading {
        Some(words) => Err(format!(
            "`{name}` cannot be a privilege, since `{words}` means something else in GRANT"
        )),
        None => Ok(()),
    }
}

// A vocabulary's words last as long as the program. Each is kept once, so that loading the same
// policy again and again takes no more memory.

fn lasting_name(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = names.get(name) {
        return known;
    }
    let name = name.to_owned().leak();
    names.insert(name);
    name
}

fn lasting_list(list: Vec<&'static str>) -> &'static [&'static str] {
    static LISTS: Mutex<BTreeSet<&[&str]>> = Mutex::new(BTreeSet::new());
    let mut lists = LISTS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = lists.get(list.as_slice()) {
        return known;
    }
    let list = list.leak();
    lists.insert(list);
    list
}
