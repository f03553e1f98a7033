//! What a write to a table does to the tables whose foreign keys refer to it.

use regrant_core::backend::Rights;
use tokio_postgres::Row;

use super::recorder::{Bearing, Recorder, Source};
use super::tree::RelationUse;
use crate::read::QueryResult;

/// A row of `foreign_keys.sql`.
pub(super) struct ForeignKey {
    /// The oid of the table that has it.
    pub oid: u32,
    pub referenced: u32,
    /// By `attnum`.
    columns: Vec<i32>,
    on_delete: Action,
    on_update: Action,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Refuses,
    Cascades,
    /// SET NULL, or SET DEFAULT.
    Resets,
}

impl Action {
    fn from_code(code: &str) -> Self {
        match code {
            "a" | "r" => Self::Refuses,
            "n" | "d" => Self::Resets,
            _ => Self::Cascades,
        }
    }
}

impl ForeignKey {
    pub fn from_row(row: &Row) -> QueryResult<Self> {
        Ok(Self {
            oid: row.try_get("oid")?,
            referenced: row.try_get("referenced")?,
            columns: row.try_get("columns")?,
            on_delete: Action::from_code(row.try_get("on_delete")?),
            on_update: Action::from_code(row.try_get("on_update")?),
        })
    }

    /// Whether it can change its own columns.
    pub fn updates(&self) -> bool {
        self.on_delete == Action::Resets || self.on_update != Action::Refuses
    }
}

impl Recorder<'_> {
    /// It comes after the routines. A TRUNCATE takes its privilege on every table that it cascades
    /// to, so that is a way of its own only where a routine truncates.
    pub fn add_foreign_keys(&mut self, keys: &[ForeignKey]) {
        let state = self.state();
        let mut added = self.added().iter();
        let is_any_truncated =
            added.any(|used| Some(used.privileges) == state.kind(used.object).find("truncate"));

        for key in keys {
            let update = RelationUse::new(key.oid, "update", Some(key.columns.clone()));
            let whole_rows = |privilege| RelationUse::new(key.oid, privilege, None);
            match key.on_delete {
                Action::Refuses => {}
                Action::Cascades => {
                    self.add_action(key, "delete", &whole_rows("delete"), Rights::Cascade)
                }
                Action::Resets => self.add_action(key, "delete", &update, Rights::Cascade),
            }
            if key.on_update != Action::Refuses {
                self.add_action(key, "update", &update, Rights::Cascade);
            }
            if is_any_truncated {
                self.add_action(key, "truncate", &whole_rows("truncate"), Rights::Caller);
            }
        }
    }

    /// A write to a parent of the referenced table reaches that table's rows too.
    fn add_action(&mut self, key: &ForeignKey, upon: &str, action: &RelationUse, rights: Rights) {
        let Some(referenced) = self.builder.relation(key.referenced) else {
            return;
        };
        for object in self.state().partitions.ancestors_and_self(referenced) {
            let source = Source {
                object,
                upon: self.state().kind(object).set(&[upon]),
                rights,
            };
            self.add_relations(source, [action], Bearing::Optional);
        }
    }
}
