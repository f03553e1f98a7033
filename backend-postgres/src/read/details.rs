//! What the catalogs say of single objects besides their owners and ACLs.

use regrant_core::backend::Presence;
use tokio_postgres::Row;

use super::QueryResult;
use super::builder::{Builder, ObjectAddress, PG_FOREIGN_DATA_WRAPPER};
use super::extent::Extent;
use crate::facts::{DefaultSequence, RunsAsOwner};
use crate::kinds::SEQUENCE;

const DETAILS: &str = include_str!("sql/database/details.sql");
const DETAILS_FOR_OWNER_CHANGES: &str = concat!(
    include_str!("sql/database/details.sql"),
    include_str!("sql/database/details_for_owner_changes.sql"),
);

/// A row of `details.sql`.
pub(super) struct ObjectDetail {
    pub object: ObjectAddress,
    detail: Detail,
}

#[derive(Clone, Copy)]
enum Detail {
    /// The object belongs to an extension.
    ExtensionMember,
    /// It is a serial or identity sequence of this table.
    SequenceOf(ObjectAddress),
    /// It is a foreign server with this wrapper.
    Wrapper(ObjectAddress),
    /// It is a table whose change of owner takes this many more locks.
    ExtraLocks(usize),
}

impl ObjectDetail {
    /// The object that the detail links this one to.
    pub fn other_object(&self) -> Option<ObjectAddress> {
        match self.detail {
            Detail::SequenceOf(other) | Detail::Wrapper(other) => Some(other),
            Detail::ExtensionMember | Detail::ExtraLocks(_) => None,
        }
    }
}

/// The query whose rows [`parse`] takes.
pub(super) fn query(extent: &Extent) -> &'static str {
    if extent.may_change_owners {
        DETAILS_FOR_OWNER_CHANGES
    } else {
        DETAILS
    }
}

pub(super) fn parse(rows: &[Row]) -> QueryResult<Vec<ObjectDetail>> {
    let mut details = Vec::with_capacity(rows.len());
    for row in rows {
        let value: Option<u32> = row.try_get("value")?;
        let value = value.unwrap_or(0);
        let detail = match row.try_get("detail")? {
            "table" => Detail::SequenceOf(ObjectAddress::relation(value)),
            "wrapper" => Detail::Wrapper(ObjectAddress::new(PG_FOREIGN_DATA_WRAPPER, value)),
            "locks" => Detail::ExtraLocks(value as usize),
            _ => Detail::ExtensionMember,
        };
        details.push(ObjectDetail {
            object: ObjectAddress::from_row(row)?,
            detail,
        });
    }
    Ok(details)
}

impl Builder {
    pub fn add_details(&mut self, details: &[ObjectDetail]) {
        for &ObjectDetail { object, detail } in details {
            let Some(id) = self.object(object) else {
                continue;
            };
            match detail {
                Detail::ExtensionMember => self.state.object_mut(id).presence = Presence::ExactOnly,
                Detail::SequenceOf(table) => {
                    if let Some(table) = self.object(table) {
                        self.state.owner_follows.insert(id, table);
                    }
                }
                Detail::Wrapper(wrapper) => {
                    if let Some(wrapper) = self.object(wrapper) {
                        self.facts.wrappers.insert(id, wrapper);
                    }
                }
                Detail::ExtraLocks(count) => {
                    self.facts.extra_locks.insert(id, count);
                }
            }
        }
    }

    /// Adds the rows of `runs_as_owner.sql`.
    pub fn add_runs_as_owner(&mut self, rows: &[Row]) -> QueryResult<()> {
        for row in rows {
            let Some(id) = self.object(ObjectAddress::from_row(row)?) else {
                continue;
            };
            let Some(used_oid) = row.try_get("used")? else {
                self.facts.runs_as_owner.insert(id, RunsAsOwner::Routine);
                continue;
            };
            let used = self.relation(used_oid);
            let entry = self.facts.runs_as_owner.entry(id);
            if let RunsAsOwner::Relation(relations) =
                entry.or_insert(RunsAsOwner::Relation(Vec::new()))
                && let Some(used) = used
            {
                relations.push(used);
            }
        }
        Ok(())
    }

    /// Adds the rows of `default_sequences.sql`.
    pub fn add_default_sequences(&mut self, rows: &[Row]) -> QueryResult<()> {
        for row in rows {
            if let Some(table) = self.relation(row.try_get("table_oid")?)
                && let Some(sequence) = self.relation(row.try_get("used")?)
                && self.state.object(sequence).kind == SEQUENCE
            {
                self.facts
                    .default_sequences
                    .push(DefaultSequence { table, sequence });
            }
        }
        Ok(())
    }
}
