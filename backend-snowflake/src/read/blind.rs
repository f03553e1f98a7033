//! What a read has to leave alone, gathered into a sentence for each reason.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use regrant_core::backend::{Hidden, ObjectId, State, some_of};

#[derive(Default)]
pub(super) struct BlindSpots {
    hidden: Vec<Hidden>,
    sentences: Vec<String>,
    /// For each sort of grant, how many there are and the first of them.
    grants: IndexMap<String, (usize, String)>,
    timed: BTreeSet<String>,
}

impl BlindSpots {
    pub fn note(&mut self, sentence: String) {
        if !self.sentences.contains(&sentence) {
            self.sentences.push(sentence);
        }
    }

    /// Grants that a stronger role could read, in one database or anywhere.
    pub fn hide(&mut self, container: Option<ObjectId>, blind_spot: String) {
        self.hidden.push(Hidden {
            container,
            kinds: Vec::new(),
            blind_spot,
        });
    }

    /// `sort` follows the word "grants", as in "on objects of the unfamiliar kind NOTEBOOK".
    pub fn grant(&mut self, sort: String, example: impl FnOnce() -> String) {
        self.grants.entry(sort).or_insert_with(|| (0, example())).0 += 1;
    }

    /// A membership that Snowflake will end by itself.
    pub fn timed(&mut self, membership: String) {
        self.timed.insert(membership);
    }

    pub fn add_to(self, state: &mut State) {
        for hidden in self.hidden {
            state.hide(hidden);
        }
        let grants = self
            .grants
            .into_iter()
            .map(|(sort, (count, example))| match count {
                1 => format!("1 grant {sort} is left alone: {example}"),
                _ => format!("{count} grants {sort} are left alone, such as {example}"),
            });
        let timed = (!self.timed.is_empty()).then(|| {
            format!(
                "an end date in Snowflake is not judged, so without `expires` in the policy an apply after it grants the \
                 role for good: {}",
                some_of(self.timed, 5)
            )
        });
        state
            .blind_spots
            .extend(self.sentences.into_iter().chain(grants).chain(timed));
    }
}
