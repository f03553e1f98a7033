//! What one transaction of a script touches.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{Action, Batch, Job, KindId, ObjectId};
use rustc_hash::FxHashSet;

use crate::facts::Facts;
use crate::kinds::*;

/// A view is locked together with what it reads. This is a guess at how many locks that makes.
const LOCKS_OF_A_VIEW: usize = 4;
/// A transaction on no more objects and roles than this takes a fraction of a second.
const SMALL: usize = 1000;

/// A table, view or sequence whose catalog row changes.
pub(super) struct Relation {
    pub id: ObjectId,
    pub changes_owner: bool,
}

pub(super) struct Footprint {
    pub relations: Vec<Relation>,
    /// The catalogs in which rows change.
    pub catalogs: BTreeSet<&'static str>,
    /// Whether the server's lock table has room for all the relations, beside what the statements lock anyway.
    pub fits_lock_table: bool,
    pub is_small: bool,
}

impl Footprint {
    pub(super) fn of(job: &Job<'_>, batch: &Batch, facts: &Facts) -> Self {
        let mut changes = BTreeSet::new();
        for statement in &batch.statements {
            changes.extend(statement.changes.iter().copied());
        }
        let mut relations: BTreeMap<ObjectId, Relation> = BTreeMap::new();
        let mut other_locked = FxHashSet::default();
        let mut catalogs = BTreeSet::new();
        let mut size = 0;
        for at in changes {
            let change = &job.changes[at];
            let changes_owner = matches!(change.action, Action::Own { .. });
            catalogs.extend(catalogs_of_roles(&change.action));
            size += change.objects.len().max(1);
            for &id in &change.objects {
                let object = job.before.object(id);
                if object.is_future() {
                    catalogs.insert("pg_default_acl");
                    continue;
                }
                catalogs.extend(catalog_of(object.kind));
                let relation = match object.kind {
                    TABLE | VIEW | MATERIALIZED_VIEW | SEQUENCE => Some(id),
                    COLUMN => object.parent,
                    _ => None,
                };
                if let Some(id) = relation {
                    relations
                        .entry(id)
                        .or_insert(Relation { id, changes_owner })
                        .changes_owner |= changes_owner;
                } else if changes_owner || facts.major >= 18 {
                    other_locked.insert(id);
                }
            }
        }
        let mut locks = other_locked.len();
        for relation in relations.values() {
            let is_view = job.before.object(relation.id).kind == VIEW;
            locks += if is_view && facts.major < 18 {
                LOCKS_OF_A_VIEW
            } else {
                1
            };
            if relation.changes_owner {
                locks += facts.extra_locks.get(&relation.id).unwrap_or(&0);
            }
        }
        Self {
            relations: relations.into_values().collect(),
            catalogs,
            fits_lock_table: locks <= facts.lock_budget,
            is_small: size <= SMALL,
        }
    }

    /// The statement that waits for whoever is changing a row of these catalogs, and keeps out the next. It lets
    /// readers be, and only a superuser may run it.
    pub(super) fn lock_catalogs(&self) -> Option<String> {
        if self.catalogs.is_empty() {
            return None;
        }
        Some(format!(
            "LOCK TABLE {} IN SHARE MODE",
            Vec::from_iter(self.catalogs.iter().copied()).join(", ")
        ))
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
