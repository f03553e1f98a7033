//! What a read for a snapshot has of each database, so that a later policy can be told what it
//! lacks.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{ObjectId, Presence, Rules};
use serde::{Deserialize, Serialize};

use crate::kinds::LARGE_OBJECT;

/// The schemas whose untouched built-ins are read only on demand.
pub(crate) const SYSTEM_SCHEMAS: [&str; 2] = ["pg_catalog", "information_schema"];

#[derive(Serialize, Deserialize)]
pub(crate) struct Inventory {
    pub databases: BTreeMap<ObjectId, DatabaseRecord>,
    /// What the policy of the read named. That is there even where the like is left out.
    pub demand: Demand,
    /// How many of the state's blind spots, from the first on, are about the server as a whole.
    pub blind_spots_of_server: usize,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct DatabaseRecord {
    /// What it has where it is readable.
    pub presence: Presence,
    pub closed_to: Option<ClosedTo>,
    /// `None` if it was not read.
    pub contents: Option<Contents>,
    /// Those of the state's that are about it.
    pub blind_spots: Vec<String>,
}

/// Who cannot connect to a database.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum ClosedTo {
    ThisLogin,
    Everyone,
}

/// Which of the objects with no grant of their own were read of one database.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Contents {
    pub has_all_columns: bool,
    pub has_all_large_objects: bool,
    pub has_built_ins: bool,
    /// The schemas in which the login finds a type by its bare name.
    pub search_path: Vec<String>,
}

/// What a policy names of the objects that are read only on demand.
#[derive(Serialize, Deserialize)]
pub(crate) struct Demand {
    pub system_schemas: BTreeSet<String>,
    pub columns: BTreeSet<String>,
    pub tables_with_columns: BTreeSet<String>,
    pub large_objects: bool,
}

impl Demand {
    pub fn of(rules: &Rules) -> Self {
        let schemas = rules.named_schemas();
        let system_schemas = schemas.filter(|name| SYSTEM_SCHEMAS.contains(name));
        Self {
            system_schemas: system_schemas.map(str::to_owned).collect(),
            columns: rules.named_columns().map(str::to_owned).collect(),
            tables_with_columns: rules.tables_with_columns().map(str::to_owned).collect(),
            large_objects: rules.names_of(LARGE_OBJECT).next().is_some(),
        }
    }

    /// What this needs of a database that has `contents` and was read for `met`, and it lacks.
    pub fn unmet(&self, met: &Self, contents: &Contents) -> Option<&'static str> {
        let has_columns = self.columns.is_subset(&met.columns)
            && self.tables_with_columns.is_subset(&met.tables_with_columns);
        if !contents.has_built_ins && !self.system_schemas.is_subset(&met.system_schemas) {
            Some("built-in objects")
        } else if !contents.has_all_columns && !has_columns {
            Some("columns")
        } else if !contents.has_all_large_objects && self.large_objects && !met.large_objects {
            Some("large objects")
        } else {
            None
        }
    }
}
