//! Kinds and privileges by name, between releases that know different ones.
//!
//! Say the release that wrote a snapshot knew `select` on tables, and this one also knows `insert`
//! and the kind `queue`. The snapshot is silent about those, which does not show that nobody held
//! them. So its vocabulary gets them as things that it [lacks](Vocabulary::lacks): a rule that
//! names one is an error, and all else works.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::{Feature, Hidden, Kind, KindId, Privileges, State, Vocabulary};
use crate::words::some_of;

const SEPARATOR: &str = ", ";
const MOST_NAMED: usize = 5;

/// A set of privileges, as in `select, insert`.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct PrivilegeNames(String);

impl PrivilegeNames {
    pub fn new(kind: &Kind, privileges: Privileges) -> Self {
        Self(Vec::from_iter(kind.names(privileges)).join(SEPARATOR))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split(SEPARATOR).filter(|name| !name.is_empty())
    }
}

/// A kind that the writing release knew, with all of its privileges.
#[derive(Serialize, Deserialize)]
pub(super) struct KnownKind {
    name: String,
    privileges: PrivilegeNames,
}

impl KnownKind {
    pub fn new(kind: &Kind) -> Self {
        Self {
            name: kind.name.to_owned(),
            privileges: PrivilegeNames::new(kind, Privileges::first(kind.privileges.len())),
        }
    }
}

/// Finds this release's numbers for a snapshot's names.
pub(super) struct NameReader {
    pub vocabulary: Arc<Vocabulary>,
    /// The kinds that the writing release did not know.
    unread_kinds: Vec<KindId>,
    /// The same for privileges, each as "insert on tables".
    unread_privileges: Vec<String>,
    /// Some of the privileges that the snapshot has and this release does not know.
    unknown_privileges: BTreeSet<String>,
}

impl NameReader {
    pub fn new(vocabulary: &Vocabulary, known: &[KnownKind]) -> Self {
        let mut lacking = vocabulary.clone();
        let mut unread_kinds = Vec::new();
        let mut unread_privileges = Vec::new();
        for (index, kind) in vocabulary.kinds.iter().enumerate() {
            let id = KindId(index as u16);
            let Some(known) = known.iter().find(|known| known.name == kind.name) else {
                lacking.lacks.push((Feature::Kind(id), unread(kind.plural)));
                unread_kinds.push(id);
                continue;
            };
            let mut lacked = Privileges::first(kind.privileges.len());
            for name in known.privileges.iter() {
                lacked -= find_privilege(vocabulary, kind, name).unwrap_or_default();
            }
            for name in kind.names(lacked) {
                let words = format!("{name} on {}", kind.plural);
                let feature = Feature::PrivilegeOn(id, name);
                lacking.lacks.push((feature, unread(&words)));
                unread_privileges.push(words);
            }
        }
        Self {
            vocabulary: Arc::new(lacking),
            unread_kinds,
            unread_privileges,
            unknown_privileges: BTreeSet::new(),
        }
    }

    pub fn kind(&self, name: &str) -> Option<KindId> {
        let kinds = &self.vocabulary.kinds;
        let index = kinds.iter().position(|kind| kind.name == name)?;
        Some(KindId(index as u16))
    }

    /// A name that this release does not know is left out, as it would be in a live read.
    pub fn privileges(&mut self, kind: KindId, names: &PrivilegeNames) -> Privileges {
        let kind = self.vocabulary.kind(kind);
        let mut privileges = Privileges::NONE;
        for name in names.iter() {
            if let Some(privilege) = find_privilege(&self.vocabulary, kind, name) {
                privileges |= privilege;
            } else if self.unknown_privileges.len() < MOST_NAMED {
                let words = format!("{name} on {}", kind.plural);
                self.unknown_privileges.insert(words);
            }
        }
        privileges
    }

    /// Says what one of the two releases knows and the other does not.
    pub fn add_blind_spots(self, state: &mut State) {
        if !self.unread_kinds.is_empty() {
            let kinds = self.unread_kinds.iter();
            let plurals = kinds.map(|&kind| self.vocabulary.kind(kind).plural);
            state.hide(Hidden {
                container: None,
                blind_spot: unread(&some_of(plurals, MOST_NAMED)),
                kinds: self.unread_kinds,
            });
        }
        if !self.unread_privileges.is_empty() {
            let privileges = some_of(self.unread_privileges, MOST_NAMED);
            state.blind_spots.push(unread(&privileges));
        }
        if !self.unknown_privileges.is_empty() {
            state.blind_spots.push(format!(
                "the snapshot has privileges that this release does not know, such as {}",
                some_of(self.unknown_privileges, MOST_NAMED)
            ));
        }
    }
}

fn unread(what: &str) -> String {
    format!("the release that took this snapshot did not read {what}")
}

/// A privilege that was renamed since is found by its synonym.
fn find_privilege(vocabulary: &Vocabulary, kind: &Kind, name: &str) -> Option<Privileges> {
    if let Some(privilege) = kind.find(name) {
        return Some(privilege);
    }
    let mut synonyms = vocabulary.synonyms.iter();
    let (_, meaning) = synonyms.find(|(synonym, _)| *synonym == name)?;
    kind.find(meaning)
}
