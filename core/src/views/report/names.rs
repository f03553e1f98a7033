//! A list of names, which the page folds if it is long.

use crate::words::{printable, some_of};

/// The most names that stand in a line of text.
const MOST_IN_LINE: usize = 6;
/// How many a longer list shows until it is opened.
const SHOWN_WHEN_FOLDED: usize = 3;

#[derive(Default, PartialEq, Eq, Hash)]
pub(super) struct Names {
    /// Printable and sorted, with each once.
    pub all: Vec<String>,
}

impl Names {
    pub fn new(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut all = Vec::new();
        for name in names {
            all.push(printable(name.as_ref()).into_owned());
        }
        all.sort();
        all.dedup();
        Self { all }
    }

    pub fn is_folded(&self) -> bool {
        self.all.len() > MOST_IN_LINE
    }

    /// "alice, bob", or "alice, bob, carol and 40 more"
    pub fn summary(&self) -> String {
        let shown = if self.is_folded() {
            SHOWN_WHEN_FOLDED
        } else {
            MOST_IN_LINE
        };
        some_of(&self.all, shown)
    }
}
