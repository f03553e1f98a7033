//! What one transaction touches, which decides what it locks and how long it may wait.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{Action, Change, Job, KindId, ObjectId, State};
use rustc_hash::FxHashSet;

use crate::facts::Facts;
use crate::kinds::{
    COLUMN, DATABASE, DOMAIN, FUNCTION, LANGUAGE, LARGE_OBJECT, MATERIALIZED_VIEW, PARAMETER,
    PROCEDURE, SCHEMA, SEQUENCE, SERVER, TABLE, TABLESPACE, TYPE, VIEW, WRAPPER,
};
use crate::script::Transaction;

/// A view is locked together with what it reads. This is a guess at how many locks that makes.
const LOCKS_OF_A_VIEW: usize = 4;
/// A transaction on no more objects and roles than this takes a fraction of a second.
const SMALL_TRANSACTION: usize = 1000;

/// A table, view or sequence whose catalog row changes.
pub(super) struct Relation {
    pub id: ObjectId,
    pub changes_owner: bool,
}

pub(super) struct Footprint {
    pub relations: Vec<Relation>,
    /// The catalogs in which rows change.
    catalogs: BTreeSet<&'static str>,
    /// Whether the server's lock table has room for all the relations, beside what the statements
    /// lock anyway.
    pub fits_lock_table: bool,
    /// Whether the transaction takes a fraction of a second.
    pub is_small: bool,
}

impl Footprint {
    pub fn of(job: &Job<'_>, transaction: &Transaction, facts: &Facts) -> Self {
        let mut touched = Touched::default();
        for index in BTreeSet::from_iter(transaction.changes()) {
            touched.add(job.before, facts, &job.changes[index]);
        }
        Self {
            fits_lock_table: touched.locks(job.before, facts) <= facts.lock_budget,
            is_small: touched.size <= SMALL_TRANSACTION,
            relations: touched.relations.into_values().collect(),
            catalogs: touched.catalogs,
        }
    }

    /// The statement that waits for whoever is changing a row of the catalogs, and keeps out the
    /// next. It lets readers be, and only a superuser may run it.
    pub fn lock_catalogs_sql(&self) -> Option<String> {
        if self.catalogs.is_empty() {
            return None;
        }
        let catalogs = Vec::from_iter(self.catalogs.iter().copied());
        Some(format!("LOCK TABLE {} IN SHARE MODE", catalogs.join(", ")))
    }
}

/// What the changes so far touch.
#[derive(Default)]
struct Touched {
    relations: BTreeMap<ObjectId, Relation>,
    /// The objects other than relations that the statements lock.
    other_locked: FxHashSet<ObjectId>,
    catalogs: BTreeSet<&'static str>,
    /// How many objects and roles change.
    size: usize,
}

impl Touched {
    fn add(&mut self, state: &State, facts: &Facts, change: &Change) {
        let changes_owner = matches!(change.action, Action::Own { .. });
        self.catalogs.extend(catalogs_of_roles(&change.action));
        self.size += change.objects.len().max(1);
        for &id in &change.objects {
            let object = state.object(id);
            if object.is_future() {
                self.catalogs.insert("pg_default_acl");
                continue;
            }
            if let Some(catalog) = catalog_of(object.kind) {
                self.catalogs.insert(catalog);
            }
            if let Some(id) = relation_of(state, id) {
                let relation = self
                    .relations
                    .entry(id)
                    .or_insert(Relation { id, changes_owner });
                relation.changes_owner |= changes_owner;
            } else if changes_owner || facts.major >= 18 {
                self.other_locked.insert(id);
            }
        }
    }

    /// How many locks the transaction holds if it locks every relation.
    fn locks(&self, state: &State, facts: &Facts) -> usize {
        let mut locks = self.other_locked.len();
        for relation in self.relations.values() {
            // From version 18 a view is left to GRANT and REVOKE, which lock only the view itself.
            let is_view = state.object(relation.id).kind == VIEW;
            locks += if is_view && facts.major < 18 {
                LOCKS_OF_A_VIEW
            } else {
                1
            };
            if relation.changes_owner {
                locks += facts.extra_locks.get(&relation.id).unwrap_or(&0);
            }
        }
        locks
    }
}

/// The table, view or sequence that the object is, or is a column of.
pub(super) fn relation_of(state: &State, id: ObjectId) -> Option<ObjectId> {
    let object = state.object(id);
    match object.kind {
        _ if object.is_future() => None,
        TABLE | VIEW | MATERIALIZED_VIEW | SEQUENCE => Some(id),
        COLUMN => object.parent,
        _ => None,
    }
}

fn catalogs_of_roles(action: &Action) -> &'static [&'static str] {
    match action {
        Action::Create(_) | Action::Alter { .. } | Action::Drop { .. } => {
            &["pg_authid", "pg_db_role_setting"]
        }
        Action::Join { .. } | Action::Leave { .. } => &["pg_auth_members"],
        _ => &[],
    }
}

fn catalog_of(kind: KindId) -> Option<&'static str> {
    match kind {
        TABLE | VIEW | MATERIALIZED_VIEW | SEQUENCE => Some("pg_class"),
        COLUMN => Some("pg_attribute"),
        SCHEMA => Some("pg_namespace"),
        FUNCTION | PROCEDURE => Some("pg_proc"),
        TYPE | DOMAIN => Some("pg_type"),
        LANGUAGE => Some("pg_language"),
        WRAPPER => Some("pg_foreign_data_wrapper"),
        SERVER => Some("pg_foreign_server"),
        LARGE_OBJECT => Some("pg_largeobject_metadata"),
        DATABASE => Some("pg_database"),
        TABLESPACE => Some("pg_tablespace"),
        PARAMETER => Some("pg_parameter_acl"),
        _ => None,
    }
}
