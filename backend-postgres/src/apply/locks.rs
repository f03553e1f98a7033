//! Locking tables before their catalog rows change, so that a migration waits at the table and does
//! not fail at the row.
//!
//! The first try takes weak locks, which keep out most DDL and hold up no query or vacuum. What a
//! transaction learns from a setback makes the next try's locks stronger.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use tokio_postgres::{Row, SimpleQueryRow};

use super::Apply;
use super::failure::{During, Setback, fault_error};
use super::footprint::{Footprint, Relation};
use super::lock_mode::LockMode;
use super::retry::Retry;
use super::watch::Watch;
use crate::connect::{Connection, Fault, activity, milliseconds};
use crate::names;

/// What an error calls this stage.
const LOCKING: &str = "locking the tables that it changes";

/// Far more than it takes to lock a table that is free.
const TIME_PER_TABLE: Duration = Duration::from_millis(1);

/// Gives a [`FoundRelation`] for each of the named relations that exists. The system's own are left
/// out, since no migration alters them.
const FIND_RELATIONS: &str = "
    SELECT place, c.oid,
           relkind IN ('r', 'p') AND has_table_privilege(c.oid, 'update, delete, truncate')
    FROM unnest($1, $2) WITH ORDINALITY AS named (schema, name, place)
    JOIN pg_namespace n ON nspname = schema::name
    JOIN pg_class c ON relnamespace = n.oid AND relname = named.name::name
    WHERE c.oid >= 16384 AND has_schema_privilege(n.oid, 'usage')
    ORDER BY place";

/// The locks that others hold on relations of this database. A prepared transaction has no process.
const HELD_BY_OTHERS: &str = "
    SELECT relation, mode, coalesce(pid, 0) FROM pg_locks
    WHERE locktype = 'relation' AND granted AND pid IS DISTINCT FROM pg_backend_pid()
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";

/// One of the footprint's relations, as the server has it at this moment.
struct FoundRelation {
    /// Its index in the footprint.
    index: usize,
    oid: u32,
    /// Whether LOCK TABLE will take it.
    is_lockable: bool,
}

impl FoundRelation {
    fn from_row(row: &Row) -> Result<Self, tokio_postgres::Error> {
        let ordinal: i64 = row.try_get(0)?;
        let is_lockable: Option<bool> = row.try_get(2)?;
        Ok(Self {
            index: (ordinal - 1) as usize,
            oid: row.try_get(1)?,
            is_lockable: is_lockable == Some(true),
        })
    }
}

/// A lock to take.
struct Lock {
    oid: u32,
    /// The relation's name for a statement.
    name: String,
    mode: LockMode,
}

/// What earlier tries of the transaction ran into.
#[derive(Default)]
pub(super) struct Contention {
    /// Whether someone came to wait for a catalog row, which the locks so far did not prevent.
    pub was_in_the_way: bool,
    /// The oids of the relations that those waiters were at work on.
    pub relations: FxHashSet<u32>,
}

/// Takes the locks for one try.
pub(super) struct Locker<'a> {
    pub apply: Apply<'a>,
    pub connection: &'a Connection,
    pub footprint: &'a Footprint,
    pub contention: &'a Contention,
    pub retry: &'a Retry,
    pub watch: &'a Watch<'a>,
}

/// The locks that a transaction has taken.
pub(super) struct HeldLocks {
    /// Since when it has had any.
    pub since: Instant,
    /// The tables on which DDL that runs beside writers can still begin.
    weakly_locked: Vec<String>,
}

impl HeldLocks {
    /// Keeps all DDL off the weakly locked tables, for the moment that is left until COMMIT. It
    /// does without that while one of them is being vacuumed.
    pub async fn tighten(&self, connection: &Connection, retry: &Retry) -> Result<(), Fault> {
        if self.weakly_locked.is_empty() {
            return Ok(());
        }
        let names: Vec<&str> = self.weakly_locked.iter().map(String::as_str).collect();
        // A timeout of 1 ms stands in for NOWAIT. Before version 17, that would also give up for a
        // migration that is itself waiting for this transaction.
        let sql = format!(
            "SET LOCAL lock_timeout = 1; {}; SET LOCAL lock_timeout = {}",
            LockMode::ShareUpdateExclusive.sql(&names),
            milliseconds(retry.time_left())
        );
        connection.try_run(&sql).await?;
        Ok(())
    }
}

impl Locker<'_> {
    /// Takes the locks. It leaves `lock_timeout` and `statement_timeout` changed.
    pub async fn lock(&self) -> Result<HeldLocks, Setback> {
        let locks = self.choose_locks().await.during(LOCKING)?;
        if !self.retry.is_first_try() && !locks.is_empty() {
            self.wait_for_a_busy_relation(&locks).await?;
        }
        let since = Instant::now();
        let mut by_mode: BTreeMap<LockMode, Vec<&str>> = BTreeMap::new();
        for lock in &locks {
            by_mode.entry(lock.mode).or_default().push(&lock.name);
        }
        for (mode, names) in by_mode {
            // `lock_timeout` starts anew for each table, so the statement needs a limit too.
            let tables = u32::try_from(names.len()).unwrap_or(u32::MAX);
            let statement_timeout =
                self.retry.safe_wait(since.elapsed()) + TIME_PER_TABLE.saturating_mul(tables);
            let lock_timeout = self.retry.wait_for_one_lock(since.elapsed());
            self.take(mode, &names, lock_timeout, statement_timeout)
                .await?;
        }
        self.lock_catalogs().await.during(LOCKING)?;

        let mut weakly_locked = Vec::new();
        for lock in locks {
            if lock.mode == LockMode::RowExclusive {
                weakly_locked.push(lock.name);
            }
        }
        Ok(HeldLocks {
            since,
            weakly_locked,
        })
    }

    /// If the lock table has no room for all relations, only the contended ones are locked.
    async fn choose_locks(&self) -> Result<Vec<Lock>, Fault> {
        let mut locks = Vec::new();
        let locks_all = self.footprint.fits_lock_table && !self.can_try_without();
        let contended = &self.contention.relations;
        if self.footprint.relations.is_empty() || (!locks_all && contended.is_empty()) {
            return Ok(locks);
        }
        for row in self.find_relations().await? {
            let found = FoundRelation::from_row(&row).map_err(Fault::Driver)?;
            let Some(relation) = self.footprint.relations.get(found.index) else {
                continue;
            };
            if !locks_all && !contended.contains(&found.oid) {
                continue;
            }
            let mode = self.choose_mode(relation, &found);
            // From version 18, GRANT and REVOKE take that lock themselves.
            if mode == LockMode::AccessShare && self.apply.facts.major >= 18 {
                continue;
            }
            let name = names::object(self.apply.job.before, relation.id);
            locks.push(Lock {
                oid: found.oid,
                name,
                mode,
            });
        }
        Ok(locks)
    }

    /// Whether this try can do without locks of its own, which add a sixth to a large transaction.
    ///
    /// From version 18, a GRANT's own lock keeps out most DDL. A superuser's commit is safe from the
    /// rest, since it locks the catalogs and gives way to whoever waits. That costs a second try.
    fn can_try_without(&self) -> bool {
        let facts = self.apply.facts;
        self.retry.is_first_try()
            && facts.major >= 18
            && facts.is_superuser
            && !self.footprint.is_small
    }

    fn choose_mode(&self, relation: &Relation, found: &FoundRelation) -> LockMode {
        if !found.is_lockable {
            LockMode::AccessShare
        } else if relation.changes_owner && !self.retry.is_first_try() {
            LockMode::AccessExclusive
        } else if self.contention.relations.contains(&found.oid) {
            LockMode::ShareUpdateExclusive
        } else {
            LockMode::RowExclusive
        }
    }

    async fn find_relations(&self) -> Result<Vec<Row>, Fault> {
        let state = self.apply.job.before;
        let mut schemas = Vec::new();
        let mut names = Vec::new();
        for relation in &self.footprint.relations {
            let object = state.object(relation.id);
            schemas.push(object.parent.map(|schema| state.object(schema).name()));
            names.push(object.name());
        }
        let parameters = [
            (&schemas as _, Type::TEXT_ARRAY),
            (&names as _, Type::TEXT_ARRAY),
        ];
        let query = self.connection.query_typed(FIND_RELATIONS, &parameters);
        self.connection.ask(query).await
    }

    /// A transaction that holds nothing cannot be part of a deadlock. So it can queue for its first
    /// lock for as long as it likes, and it picks one that is not free.
    async fn wait_for_a_busy_relation(&self, locks: &[Lock]) -> Result<(), Setback> {
        let rows = self
            .connection
            .rows_if_allowed(HELD_BY_OTHERS)
            .await
            .during(LOCKING)?;
        let mut held_by_oid: BTreeMap<u32, Vec<SimpleQueryRow>> = BTreeMap::new();
        for row in rows.unwrap_or_default() {
            if let Ok(oid) = row.get(0).unwrap_or_default().parse() {
                held_by_oid.entry(oid).or_default().push(row);
            }
        }
        for lock in locks {
            let mut conflicting = held_by_oid.remove(&lock.oid).unwrap_or_default();
            conflicting.retain(|row| lock.mode.conflicts_with(row.get(1).unwrap_or_default()));
            if conflicting.is_empty() {
                continue;
            }
            let holders = activity::numbers(&conflicting, 2);
            let blockers = activity::describe(self.connection, &holders)
                .await
                .during(LOCKING)?;
            self.watch.note_blockers(blockers);
            // The server says nothing while it waits, which must not pass for a dead connection.
            let wait = self.retry.time_left().min(self.apply.options().timeout / 2);
            return self.take(lock.mode, &[&lock.name], wait, wait * 2).await;
        }
        Ok(())
    }

    async fn take(
        &self,
        mode: LockMode,
        names: &[&str],
        lock_timeout: Duration,
        statement_timeout: Duration,
    ) -> Result<(), Setback> {
        let sql = format!(
            "SET LOCAL lock_timeout = {}; SET LOCAL statement_timeout = {}; {}; \
             SET LOCAL statement_timeout = 0",
            milliseconds(lock_timeout),
            milliseconds(statement_timeout),
            mode.sql(names)
        );
        let Err(fault) = self.connection.under_savepoint(&sql).await else {
            return Ok(());
        };
        let stage = match names {
            [only] => format!("locking {only}"),
            _ => LOCKING.to_owned(),
        };
        // This is how the statement's timeout shows.
        if fault.is(&SqlState::QUERY_CANCELED) {
            return Err(Setback::Blocked(fault_error(fault, &stage)));
        }
        // The lock table may be full, or a view may not expand. The check at COMMIT does without
        // these locks. But a table that is gone calls for a new plan.
        let can_do_without = fault.is_refusal() && !fault.is(&SqlState::UNDEFINED_TABLE);
        match Setback::new(fault, &stage) {
            Setback::Failed(_) if can_do_without => Ok(()),
            setback => Err(setback),
        }
    }

    /// Nothing else keeps out CREATE OR REPLACE FUNCTION or another GRANT. But a lock on a catalog
    /// holds up all DDL of those kinds, even on temporary tables. So it is only for a short
    /// transaction that has had to give way.
    async fn lock_catalogs(&self) -> Result<(), Fault> {
        if self.contention.was_in_the_way
            && self.footprint.is_small
            && self.apply.facts.is_superuser
            && let Some(lock) = self.footprint.lock_catalogs_sql()
        {
            let sql = format!(
                "SET LOCAL lock_timeout = {}; \
                 SET LOCAL idle_in_transaction_session_timeout = '10s'; {lock}",
                milliseconds(self.retry.shortest_wait())
            );
            self.connection.try_run(&sql).await?;
        }
        Ok(())
    }
}
