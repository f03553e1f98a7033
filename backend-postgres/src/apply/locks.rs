//! Locking tables before their catalog rows change, so that a migration waits at the table and does not fail at the row.
//!
//! The first try takes weak locks, which keep out most DDL and hold up no query or vacuum. What a transaction learns from
//! a setback makes the next try's stronger.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use regrant_core::backend::State;
use rustc_hash::FxHashSet;
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;

use super::failure::{Setback, fault_at};
use super::footprint::Footprint;
use super::patience::Patience;
use super::watch::Watch;
use crate::connect::{Connection, Fault, activity, milliseconds};
use crate::names;
use crate::session::Login;

const DOING: &str = "locking the tables that it changes";
/// Far more than it takes to lock a table that is free.
const TIME_FOR_EACH: Duration = Duration::from_millis(1);

/// Which of the named relations exist: the place in the list, the oid, and whether LOCK TABLE will take it. The system's
/// own are left out, since no migration alters them.
const LOOK_UP: &str = "
    SELECT place, c.oid, relkind IN ('r', 'p') AND has_table_privilege(c.oid, 'update, delete, truncate')
    FROM unnest($1, $2) WITH ORDINALITY AS named (schema, name, place)
    JOIN pg_namespace n ON nspname = schema::name
    JOIN pg_class c ON relnamespace = n.oid AND relname = named.name::name
    WHERE c.oid >= 16384 AND has_schema_privilege(n.oid, 'usage')
    ORDER BY place";

const HELD_BY_OTHERS: &str = "
    SELECT relation, mode, coalesce(pid, 0) FROM pg_locks
    WHERE locktype = 'relation' AND granted AND pid IS DISTINCT FROM pg_backend_pid()
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";

/// The server's lock modes, from the weakest, as `pg_locks` spells them.
const SERVER_MODES: [&str; 8] = [
    "AccessShareLock",
    "RowShareLock",
    "RowExclusiveLock",
    "ShareUpdateExclusiveLock",
    "ShareLock",
    "ShareRowExclusiveLock",
    "ExclusiveLock",
    "AccessExclusiveLock",
];

/// The strongest is first, so that it is taken first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mode {
    /// What a change of owner is going to need.
    AccessExclusive,
    /// Keeps out all DDL, but has to wait for a vacuum.
    ShareUpdateExclusive,
    /// What an INSERT takes. It keeps out all DDL but the kinds that run beside writers.
    RowExclusive,
    /// What a SELECT takes, and all that can be had on a view, a sequence or a table that the login cannot write.
    AccessShare,
}

impl Mode {
    /// The modes that it has to wait for.
    fn conflicts(self) -> &'static [&'static str] {
        match self {
            Self::AccessExclusive => &SERVER_MODES,
            Self::ShareUpdateExclusive => &SERVER_MODES[3..],
            Self::RowExclusive => &SERVER_MODES[4..],
            Self::AccessShare => &SERVER_MODES[7..],
        }
    }

    fn statement(self, names: &[&str]) -> String {
        let words = match self {
            Self::AccessExclusive => "ACCESS EXCLUSIVE",
            Self::ShareUpdateExclusive => "SHARE UPDATE EXCLUSIVE",
            Self::RowExclusive => "ROW EXCLUSIVE",
            Self::AccessShare => {
                // The parser locks whatever a query names. A WITH query that nothing uses is never planned or run, so
                // it needs no privilege and reads no row.
                let mut queries = Vec::new();
                for (number, name) in names.iter().enumerate() {
                    queries.push(format!("lock{number} AS (SELECT FROM ONLY {name})"));
                }
                return format!("WITH {} SELECT", queries.join(", "));
            }
        };
        format!("LOCK TABLE ONLY {} IN {words} MODE", names.join(", ONLY "))
    }
}

struct Lock {
    oid: u32,
    name: String,
    mode: Mode,
}

/// What earlier tries of the transaction ran into.
#[derive(Default)]
pub(super) struct Lessons {
    /// Whether someone came to wait for a catalog row, which the locks so far did not prevent.
    pub was_in_the_way: bool,
    /// The relations that those were at work on.
    pub contended: FxHashSet<u32>,
}

pub(super) struct Locker<'a> {
    pub login: &'a Login,
    pub state: &'a State,
    pub connection: &'a Connection,
    pub footprint: &'a Footprint,
    pub lessons: &'a Lessons,
    pub patience: &'a Patience,
    pub watch: &'a Watch<'a>,
}

/// The locks that a transaction has taken.
pub(super) struct Held {
    /// Since when it has had any.
    pub since: Instant,
    /// The tables on which DDL that runs beside writers can still begin.
    weakly_locked: Vec<String>,
}

impl Held {
    /// Keeps that DDL out too, for the moment that is left until COMMIT. It does without while a table is vacuumed.
    pub(super) async fn tighten(
        &self,
        connection: &Connection,
        patience: &Patience,
    ) -> Result<(), Fault> {
        if !self.weakly_locked.is_empty() {
            let names: Vec<&str> = self.weakly_locked.iter().map(String::as_str).collect();
            // Before version 17, NOWAIT would also give up for a migration that is itself waiting for this transaction.
            let lock = Mode::ShareUpdateExclusive.statement(&names);
            let usual = milliseconds(patience.left());
            connection
                .try_run(&format!(
                    "SET LOCAL lock_timeout = 1; {lock}; SET LOCAL lock_timeout = {usual}"
                ))
                .await?;
        }
        Ok(())
    }
}

impl Locker<'_> {
    /// Takes the locks. It leaves `lock_timeout` and `statement_timeout` changed.
    pub(super) async fn lock(&self) -> Result<Held, Setback> {
        let locks = self
            .choose()
            .await
            .map_err(|fault| Setback::at(fault, DOING))?;
        if !self.patience.is_first_try() && !locks.is_empty() {
            self.wait_for_a_busy_one(&locks).await?;
        }
        let since = Instant::now();
        let mut by_mode: BTreeMap<Mode, Vec<&str>> = BTreeMap::new();
        for lock in &locks {
            by_mode.entry(lock.mode).or_default().push(&lock.name);
        }
        for (mode, names) in by_mode {
            // `lock_timeout` starts anew for each table, so the statement needs a limit too.
            let work = TIME_FOR_EACH.saturating_mul(names.len().try_into().unwrap_or(u32::MAX));
            let in_all = self.patience.safe_wait(since.elapsed()) + work;
            self.take(mode, &names, self.patience.wait(since.elapsed()), in_all)
                .await?;
        }
        self.lock_catalogs()
            .await
            .map_err(|fault| Setback::at(fault, DOING))?;
        let weakly_locked = locks
            .into_iter()
            .filter(|lock| lock.mode == Mode::RowExclusive)
            .map(|lock| lock.name);
        Ok(Held {
            since,
            weakly_locked: weakly_locked.collect(),
        })
    }

    async fn choose(&self) -> Result<Vec<Lock>, Fault> {
        let mut locks = Vec::new();
        if self.footprint.relations.is_empty()
            || (!self.footprint.fits_lock_table && self.lessons.contended.is_empty())
        {
            return Ok(locks);
        }
        for row in self.look_up().await? {
            let place: i64 = row.try_get(0).map_err(Fault::Driver)?;
            let oid: u32 = row.try_get(1).map_err(Fault::Driver)?;
            let is_lockable: Option<bool> = row.try_get(2).map_err(Fault::Driver)?;
            let Some(relation) = self.footprint.relations.get((place - 1) as usize) else {
                continue;
            };
            let is_contended = self.lessons.contended.contains(&oid);
            if !self.footprint.fits_lock_table && !is_contended {
                continue;
            }
            let mode = if is_lockable != Some(true) {
                Mode::AccessShare
            } else if relation.changes_owner && !self.patience.is_first_try() {
                Mode::AccessExclusive
            } else if is_contended {
                Mode::ShareUpdateExclusive
            } else {
                Mode::RowExclusive
            };
            // From version 18, GRANT and REVOKE take that one themselves.
            if mode != Mode::AccessShare || self.login.facts.major < 18 {
                locks.push(Lock {
                    oid,
                    name: names::object(self.state, relation.id),
                    mode,
                });
            }
        }
        Ok(locks)
    }

    async fn look_up(&self) -> Result<Vec<Row>, Fault> {
        let mut schemas = Vec::new();
        let mut names = Vec::new();
        for relation in &self.footprint.relations {
            let object = self.state.object(relation.id);
            schemas.push(object.parent.map(|schema| self.state.object(schema).name()));
            names.push(object.name());
        }
        let connection = self.connection;
        connection
            .ask(connection.query_typed(
                LOOK_UP,
                &[(&schemas, Type::TEXT_ARRAY), (&names, Type::TEXT_ARRAY)],
            ))
            .await
    }

    /// A transaction that holds nothing cannot be part of a deadlock. So it can queue for its first lock for as long as
    /// it likes, and it picks one that is not free.
    async fn wait_for_a_busy_one(&self, locks: &[Lock]) -> Result<(), Setback> {
        let failed = |fault| Setback::at(fault, DOING);
        let mut held: BTreeMap<u32, Vec<_>> = BTreeMap::new();
        for row in self
            .connection
            .rows_if_allowed(HELD_BY_OTHERS)
            .await
            .map_err(failed)?
            .unwrap_or_default()
        {
            if let Some(oid) = row.get(0).and_then(|oid| oid.parse().ok()) {
                held.entry(oid).or_default().push(row);
            }
        }
        for lock in locks {
            let mut conflicting = held.remove(&lock.oid).unwrap_or_default();
            conflicting.retain(|row| {
                row.get(1)
                    .is_some_and(|mode| lock.mode.conflicts().contains(&mode))
            });
            if conflicting.is_empty() {
                continue;
            }
            let holders = activity::numbers(&conflicting, 2);
            self.watch.note_blockers(
                activity::describe(self.connection, &holders)
                    .await
                    .map_err(failed)?,
            );
            // The server says nothing while it waits, which must not pass for silence.
            let wait = self
                .patience
                .left()
                .min(self.login.context.options.timeout / 2);
            return self.take(lock.mode, &[&lock.name], wait, wait * 2).await;
        }
        Ok(())
    }

    async fn take(
        &self,
        mode: Mode,
        names: &[&str],
        for_each: Duration,
        in_all: Duration,
    ) -> Result<(), Setback> {
        let sql = format!(
            "SET LOCAL lock_timeout = {}; SET LOCAL statement_timeout = {}; {}; SET LOCAL statement_timeout = 0",
            milliseconds(for_each),
            milliseconds(in_all),
            mode.statement(names)
        );
        let Err(fault) = self.connection.under_savepoint(&sql).await else {
            return Ok(());
        };
        let doing = match names {
            [only] => format!("locking {only}"),
            _ => DOING.to_owned(),
        };
        if fault.is(&SqlState::QUERY_CANCELED) {
            return Err(Setback::Blocked(fault_at(fault, &doing)));
        }
        let may_go_on = fault.is_refusal() && !fault.is(&SqlState::UNDEFINED_TABLE);
        match Setback::at(fault, &doing) {
            // Such as a full lock table, or a view that cannot be expanded. The check at COMMIT does without these locks.
            Setback::Failed(_) if may_go_on => Ok(()),
            setback => Err(setback),
        }
    }

    /// Nothing else keeps out CREATE OR REPLACE FUNCTION or another GRANT. But it holds up all DDL of those kinds, even
    /// on temporary tables, so it is only for a short transaction that has had to give way.
    async fn lock_catalogs(&self) -> Result<(), Fault> {
        if self.lessons.was_in_the_way
            && self.footprint.is_small
            && self.login.facts.is_superuser
            && let Some(lock) = self.footprint.lock_catalogs()
        {
            let wait = milliseconds(self.patience.shortest_wait());
            let sql = format!(
                "SET LOCAL lock_timeout = {wait}; SET LOCAL idle_in_transaction_session_timeout = '10s'; {lock}"
            );
            self.connection.try_run(&sql).await?;
        }
        Ok(())
    }
}
