//! What a read found about one object.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use regrant_core::backend::Privileges;
use serde::{Deserialize, Serialize};

use crate::kinds::Level;
use crate::names::ObjectName;

/// Who has access to one offer, model or cloud, or to the controller.
#[derive(Clone, Debug, Default)]
pub(crate) struct ObjectFacts {
    /// A model's UUID, if the login may know it.
    pub uuid: Option<String>,
    /// Whether the login administers the object. The server shows any other login its own level at
    /// most, and does not say that it left the rest out.
    pub is_administered: bool,
    /// The levels that are stored for each holder. Only JAAS stores several for one holder.
    pub levels: BTreeMap<String, Privileges>,
    /// Levels on the controller that external users may only have from `everyone@external`.
    ///
    /// If that has `login`, Juju 4 shows `login` for `bob@example.com`, whether or not he has a
    /// grant of his own.
    pub maybe_inherited: BTreeMap<String, Privileges>,
    /// Whether the server is known to have left some of the users out.
    pub is_truncated: bool,
    /// An offer's live relations, if they were asked for and the server gave them.
    pub relations: Option<Vec<Relation>>,
    /// On JAAS, the backing controllers that have a model or a cloud.
    pub hosts: BTreeSet<ObjectName>,
    /// A model's SSH keys, if they were read. Each is a fingerprint, and then any ` (COMMENT)`.
    pub ssh_keys: Option<Vec<String>>,
}

impl ObjectFacts {
    /// An object that the login administers, with no users yet.
    pub fn administered() -> Self {
        Self {
            is_administered: true,
            ..Self::default()
        }
    }

    /// All the levels that the server shows for `holder`.
    pub fn levels_of(&self, holder: &str) -> Privileges {
        let shown = self.levels.get(holder).or(self.maybe_inherited.get(holder));
        shown.copied().unwrap_or_default()
    }

    /// The highest level that the server shows for `holder`.
    pub fn level(&self, holder: &str) -> Option<Level> {
        self.levels_of(holder).highest()
    }

    /// Everyone for whom the server shows a level.
    pub fn holders(&self) -> impl Iterator<Item = &str> {
        self.levels
            .keys()
            .chain(self.maybe_inherited.keys())
            .map(String::as_str)
    }

    /// The relations that the server showed, which are none if it withheld them.
    pub fn known_relations(&self) -> &[Relation] {
        self.relations.as_deref().unwrap_or_default()
    }
}

/// A cross-model relation to an offer that is running.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Relation {
    /// The user who made it, and whose access keeps it running.
    pub user: String,
    pub id: u64,
    pub endpoint: String,
    /// The UUID of the consuming model.
    pub model: String,
}

impl Relation {
    /// A short name that tells it from the offer's other relations.
    pub fn name(&self) -> String {
        format!("{}'s relation {}", self.user, self.id)
    }
}

impl fmt::Display for Relation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{} (endpoint {}, from model {})",
            self.name(),
            self.endpoint,
            self.model
        )
    }
}
