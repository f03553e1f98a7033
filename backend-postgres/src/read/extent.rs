//! How much of a database is read.

use regrant_core::backend::{Coverage, KindId, Rules};

use super::ReadContext;
use crate::facts::{Contents, SYSTEM_SCHEMAS};
use crate::kinds::{LARGE_OBJECT, TYPE};

/// Why a database is read.
#[derive(Clone)]
pub(super) enum Purpose {
    /// To plan, which takes all of its schemas and their details.
    Plan,
    /// To see what a transaction changed. That takes only the objects of `kinds` in the named
    /// schemas, besides the schemas themselves and default privileges.
    ReadBack { kinds: Vec<KindId> },
}

/// Some tables, views and sequences, as two lists of the same length.
#[derive(Clone, Default)]
pub(crate) struct RelationNames {
    pub schemas: Vec<String>,
    pub names: Vec<String>,
}

/// What is asked of each database. What is costly to read is left out unless the policy needs it.
#[derive(Clone)]
pub(crate) struct Extent {
    pub(super) purpose: Purpose,
    pub(super) major: u32,
    /// Of a system schema that is not named here, only the objects with an ACL or an ordinary
    /// owner are read.
    pub(super) named_schemas: Vec<String>,
    /// If there are any, no other relation is read. That takes no scan of the catalog.
    pub(super) only_relations: RelationNames,
    /// A column without an ACL is read only if it is named here, or its table in the next list.
    pub(super) named_columns: Vec<String>,
    pub(super) tables_with_columns: Vec<String>,
    pub(super) needs_all_columns: bool,
    /// A table's row type without an ACL is read only if it is named here.
    pub(super) named_types: Vec<String>,
    pub(super) needs_all_row_types: bool,
    /// Whether a rule may mean the large objects that have no ACL.
    pub(super) needs_all_large_objects: bool,
    pub(super) may_change_owners: bool,
    pub(super) grants_insert: bool,
    /// Whether what views and routines use is read, and row security in full.
    pub(super) needs_dependencies: bool,
    /// The oids of the roles that the policy may drop or offboard.
    pub(super) leavers: Vec<u32>,
}

impl Extent {
    /// All that it takes to plan.
    pub(super) fn of_read(read: ReadContext<'_>, major: u32, leavers: Vec<u32>) -> Self {
        let moves_ownership = read.rules.sets_owners() || !leavers.is_empty();
        Self {
            may_change_owners: moves_ownership && read.request.coverage == Coverage::Policy,
            grants_insert: read.rules.gives("insert"),
            needs_dependencies: read.request.needs_dependencies || read.rules.has_forbid(),
            leavers,
            ..Self::of_objects(read.rules, major)
        }
    }

    /// All that any policy could need, but for what [`Self::with`] adds.
    pub(super) fn of_snapshot(read: ReadContext<'_>, major: u32, every_role: Vec<u32>) -> Self {
        Self {
            needs_all_row_types: true,
            may_change_owners: true,
            grants_insert: true,
            ..Self::of_read(read, major, every_role)
        }
    }

    /// The same, and all else that a snapshot is to have of one database.
    pub(super) fn with(&self, contents: &Contents) -> Self {
        let mut extent = self.clone();
        extent.needs_all_columns = contents.has_all_columns;
        extent.needs_all_large_objects |= contents.has_all_large_objects;
        if contents.has_built_ins {
            extent.named_schemas.extend(to_strings(SYSTEM_SCHEMAS));
        }
        extent
    }

    /// Every object of `kinds` that a plan can have touched in `schemas`.
    pub fn of_changes(rules: &Rules, major: u32, schemas: Vec<String>, kinds: Vec<KindId>) -> Self {
        Self {
            purpose: Purpose::ReadBack { kinds },
            named_schemas: schemas,
            ..Self::of_objects(rules, major)
        }
    }

    /// The same, with no relation but these.
    pub fn with_only(self, only_relations: RelationNames) -> Self {
        Self {
            only_relations,
            ..self
        }
    }

    /// The objects that `rules` may mean, with none of the optional details.
    fn of_objects(rules: &Rules, major: u32) -> Self {
        Self {
            purpose: Purpose::Plan,
            major,
            named_schemas: to_strings(rules.named_schemas()),
            only_relations: RelationNames::default(),
            named_columns: to_strings(rules.named_columns()),
            tables_with_columns: to_strings(rules.tables_with_columns()),
            named_types: to_strings(rules.names_of(TYPE).flatten()),
            needs_all_large_objects: rules.names_of(LARGE_OBJECT).next().is_some(),
            needs_all_columns: false,
            needs_all_row_types: false,
            may_change_owners: false,
            grants_insert: false,
            needs_dependencies: false,
            leavers: Vec::new(),
        }
    }

    /// Whether objects of any of `kinds` are read.
    pub(super) fn includes_any(&self, kinds: &[KindId]) -> bool {
        match &self.purpose {
            Purpose::Plan => true,
            Purpose::ReadBack { kinds: changed } => kinds.iter().any(|kind| changed.contains(kind)),
        }
    }
}

fn to_strings<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    names.into_iter().map(str::to_owned).collect()
}
