//! Finding out which keys a reader asks for.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Key;

/// Stands in for a map in a sample policy. It reads as empty, and notes what is asked of it.
#[derive(Debug, Default)]
pub(crate) struct Probe(Mutex<AskedKeys>);

/// What a reader has asked of one map.
#[derive(Debug, Default)]
pub(super) struct AskedKeys {
    /// What the map is, if its reader says.
    pub description: Option<&'static str>,
    pub keys: Vec<Key>,
    pub required: Vec<&'static str>,
    pub word_lists: Vec<WordList>,
}

/// The words that a key's list may hold, where they depend on the system, as privileges do.
#[derive(Debug)]
pub(crate) struct WordList {
    pub key: Key,
    /// If set, these are the key's words only in a map that also has this other key.
    pub beside: Option<Key>,
    /// The schema defines the words once, under this name.
    pub definition: String,
    pub description: String,
    pub words: Vec<&'static str>,
    /// Whether a policy can add words of its own, so that these are only suggestions.
    pub is_open: bool,
}

impl Probe {
    pub(super) fn asked(&self) -> MutexGuard<'_, AskedKeys> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Says which words a key takes, for an editor to offer.
    pub fn offer(&self, list: WordList) {
        self.asked().word_lists.push(list);
    }
}
