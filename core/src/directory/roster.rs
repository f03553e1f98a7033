//! What a directory said, as a run uses it and as snapshots and saved plans hold it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::words::some_of;

/// How many names a sentence about a group has.
const MOST_NAMED: usize = 5;

/// The people in some groups of one directory. Stored files hold this, so no field is ever renamed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Roster {
    /// The directory's name in the policy.
    pub name: String,
    /// Its [`Directory::identity`](super::Directory::identity).
    pub identity: String,
    /// Groups and people, both as the directory names them.
    pub groups: BTreeMap<String, BTreeSet<String>>,
}

impl Roster {
    /// How the groups of `earlier` have changed since, a sentence each.
    pub fn changes_since(&self, earlier: &Self) -> Vec<String> {
        let mut sentences = Vec::new();
        for (group, now) in &self.groups {
            let Some(then) = earlier.groups.get(group) else {
                continue;
            };
            let mut parts = Vec::new();
            if !now.is_subset(then) {
                parts.push(format!(
                    "gained {}",
                    some_of(now.difference(then), MOST_NAMED)
                ));
            }
            if !then.is_subset(now) {
                parts.push(format!(
                    "lost {}",
                    some_of(then.difference(now), MOST_NAMED)
                ));
            }
            if !parts.is_empty() {
                let changes = parts.join(", and ");
                sentences.push(format!("`{group}` in {} has {changes}", self.name));
            }
        }
        sentences
    }
}
