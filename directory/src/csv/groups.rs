//! The wanted groups, and the people who have been found in them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use regrant_core::Result;
use regrant_core::backend::did_you_mean;

use super::cells::{LIST_SEPARATORS, fold, letters};
use crate::errors::{about_groups, input_error};

/// Groups are known here by their folded names.
pub(super) struct Groups<'a> {
    names: &'a [&'a str],
    wanted: HashMap<String, Wanted<'a>>,
    /// The wanted groups' names as the policy has them, by their letters and digits.
    by_letters: HashMap<String, &'a str>,
    /// The file's other groups, each with its first spelling.
    others: BTreeMap<String, String>,
}

struct Wanted<'a> {
    name: &'a str,
    /// Also true if all its rows are those of people who have left.
    has_rows: bool,
    people: BTreeSet<String>,
}

impl<'a> Groups<'a> {
    pub fn new(names: &'a [&'a str]) -> Self {
        let mut wanted = HashMap::new();
        let mut by_letters = HashMap::new();
        for &name in names {
            let group = Wanted {
                name,
                has_rows: false,
                people: BTreeSet::new(),
            };
            by_letters.insert(letters(&fold(name)), name);
            wanted.insert(fold(name), group);
        }
        by_letters.remove("");
        Self {
            names,
            wanted,
            by_letters,
            others: BTreeMap::new(),
        }
    }

    /// What the policy calls the group in `text`, if it is wanted.
    pub fn find(&self, text: &str) -> Option<&'a str> {
        Some(self.wanted.get(&fold(text))?.name)
    }

    /// A wanted group that `text` is, or that it has among several values.
    pub fn find_within(&self, text: &str) -> Option<&'a str> {
        let mut pieces = text.split(LIST_SEPARATORS);
        self.find(text)
            .or_else(|| pieces.find_map(|piece| self.find(piece)))
    }

    /// A wanted group from which `text` differs only in spaces and punctuation.
    pub fn find_lookalike(&self, text: &str) -> Option<&'a str> {
        self.by_letters.get(&letters(&fold(text))).copied()
    }

    /// A wanted group of which `text` is only the start, unless an earlier row has `text` too.
    pub fn find_longer(&self, text: &str) -> Option<&'a str> {
        let start = fold(text);
        if self.others.contains_key(&start) || self.wanted.contains_key(&start) {
            return None;
        }
        let mut names = self.names.iter().copied();
        names.find(|name| fold(name).starts_with(&start))
    }

    /// Notes a row of `group`. The row of somebody who has left has no `person`.
    pub fn add(&mut self, group: &str, person: Option<&str>) {
        let folded = fold(group);
        match self.wanted.get_mut(&folded) {
            Some(wanted) => {
                wanted.has_rows = true;
                wanted.people.extend(person.map(str::to_owned));
            }
            None => {
                self.others
                    .entry(folded)
                    .or_insert_with(|| group.to_owned());
            }
        }
    }

    /// The people of each wanted group. One with no row is empty, unless it looks misspelt.
    pub fn finish(self, file: &str) -> Result<Vec<Vec<String>>> {
        let mut lists = Vec::new();
        for &name in self.names {
            let wanted = &self.wanted[&fold(name)];
            if !wanted.has_rows
                && let Some(suggestion) = self.suggestion_for(name)
            {
                let message = format!("{file} has no row of it, but has a group of a similar name");
                return Err(about_groups(&[name], input_error(message).help(suggestion)));
            }
            lists.push(wanted.people.iter().cloned().collect());
        }
        Ok(lists)
    }

    /// `team-7` is no misspelling of `team-8`, but `7` may be what a spreadsheet made of `007`.
    fn suggestion_for(&self, name: &str) -> Option<String> {
        let folded = fold(name);
        let mut candidates = Vec::new();
        for (other, spelling) in &self.others {
            if without_zeros(other) == without_zeros(&folded) {
                return Some(format!("did you mean `{spelling}`?"));
            }
            if without_digits(other) != without_digits(&folded) {
                candidates.push(spelling);
            }
        }
        did_you_mean(name, candidates)
    }
}

fn without_digits(text: &str) -> String {
    text.replace(|c: char| c.is_ascii_digit(), "")
}

/// Without the zeros that a number starts with.
fn without_zeros(text: &str) -> String {
    let mut kept = String::new();
    for character in text.chars() {
        if character != '0' || kept.ends_with(|c: char| c.is_ascii_digit()) {
            kept.push(character);
        }
    }
    kept
}
