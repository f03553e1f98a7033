//! What a read has to leave alone, gathered into a sentence for each reason.

use indexmap::IndexMap;

#[derive(Default)]
pub(super) struct BlindSpots {
    sentences: Vec<String>,
    /// For each sort of grant, how many there are and the first of them.
    grants: IndexMap<String, (usize, String)>,
}

impl BlindSpots {
    pub fn note(&mut self, sentence: String) {
        if !self.sentences.contains(&sentence) {
            self.sentences.push(sentence);
        }
    }

    /// `sort` follows the word "grants", as in "on objects of the unfamiliar kind NOTEBOOK".
    pub fn grant(&mut self, sort: String, example: impl FnOnce() -> String) {
        self.grants.entry(sort).or_insert_with(|| (0, example())).0 += 1;
    }

    pub fn into_sentences(self) -> Vec<String> {
        let grants = self.grants.into_iter().map(|(sort, (count, example))| match count {
            1 => format!("1 grant {sort} is left alone: {example}"),
            _ => format!("{count} grants {sort} are left alone, such as {example}"),
        });
        self.sentences.into_iter().chain(grants).collect()
    }
}
