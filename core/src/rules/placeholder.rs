//! `{schema}` and `{database}`, which make one role's name stand for a role of each container.

use crate::model::{KindId, Naming, Vocabulary};

/// A word in a role's name that stands for a container's name. The finer one is the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Placeholder {
    Database,
    Schema,
}

impl Placeholder {
    /// As a policy writes it.
    pub const fn text(self) -> &'static str {
        match self {
            Self::Database => "{database}",
            Self::Schema => "{schema}",
        }
    }

    /// What it stands for, in words.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Database => "database",
            Self::Schema => "schema",
        }
    }

    /// The key of a role that says which containers it stands for.
    pub const fn key(self) -> &'static str {
        match self {
            Self::Database => "for_databases",
            Self::Schema => "for_schemas",
        }
    }

    /// The kind of those containers.
    pub fn kind(self, vocabulary: &Vocabulary) -> Option<KindId> {
        match self {
            Self::Database => vocabulary.database,
            Self::Schema => vocabulary.schema,
        }
    }

    /// Those that a system's policies have, the finer first. Where names leave out their database,
    /// no rule can tell one database from another, and `{database}` is plain text.
    pub fn all(vocabulary: &Vocabulary) -> &'static [Self] {
        if vocabulary.database.is_some() && vocabulary.naming == Naming::FromTop {
            &[Self::Schema, Self::Database]
        } else {
            &[Self::Schema]
        }
    }

    /// The finest one in a role's name.
    pub fn finest_in(name: &str, vocabulary: &Vocabulary) -> Option<Self> {
        let mut all = Self::all(vocabulary).iter().copied();
        all.find(|placeholder| name.contains(placeholder.text()))
    }

    /// A role's name with each placeholder filled in, so that a dialect can check the rest of it.
    pub fn fill_with_sample(name: &str, vocabulary: &Vocabulary) -> String {
        let mut filled = name.to_owned();
        for placeholder in Self::all(vocabulary) {
            filled = filled.replace(placeholder.text(), "s");
        }
        filled
    }
}
