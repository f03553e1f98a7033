//! One transaction, tried until it commits, fails, or has given way for the whole lock timeout.
//!
//! A try begins, locks its tables, sends its statements, reads them back, looks whether anyone
//! waits for it, and commits.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, select};
use regrant_core::backend::Outcome;
use regrant_core::{Error, ErrorKind, Result, Status};
use tokio_postgres::SimpleQueryRow;

use super::commit::{Commit, Waiters};
use super::failure::{During, Setback, advise_waiting, fault_error};
use super::footprint::Footprint;
use super::locks::{Contention, Locker};
use super::retry::Retry;
use super::secrets::Logging;
use super::statements::Statements;
use super::watch::Watch;
use super::{Apply, proof};
use crate::connect::activity::SAFE_PATH;
use crate::connect::turn::{self, KEEPALIVES};
use crate::connect::{Connection, milliseconds};
use crate::names::literal;

/// Asks for what [`Begun`] has. The search path may still be the database's own, so each name is
/// given in full.
const BEGUN_QUERY: &str = "
    SELECT pg_catalog.pg_backend_pid(),
           pg_catalog.current_setting('search_path'),
           pg_catalog.current_setting('statement_timeout'),
           pg_catalog.date_part(
               'epoch', pg_catalog.current_setting('deadlock_timeout')::pg_catalog.interval)";

/// What the server says of a transaction that has begun.
#[derive(Default)]
struct Begun {
    /// Behind a pooler it differs from one try to the next.
    process: u32,
    search_path: String,
    statement_timeout: String,
    deadlock_timeout: Option<Duration>,
}

impl Begun {
    fn from_row(row: &SimpleQueryRow) -> Self {
        let deadlock_timeout = match column(row, 3).parse() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Err(_) => None,
        };
        Self {
            process: column(row, 0).parse().unwrap_or_default(),
            search_path: column(row, 1).to_owned(),
            statement_timeout: column(row, 2).to_owned(),
            deadlock_timeout,
        }
    }

    /// Brings back the settings that the script's opening left, which locking changes.
    fn restore_sql(&self) -> String {
        format!(
            "SET LOCAL statement_timeout = {}; SELECT set_config('search_path', {}, true)",
            literal(&self.statement_timeout),
            literal(&self.search_path)
        )
    }
}

fn column(row: &SimpleQueryRow, index: usize) -> &str {
    row.try_get(index).ok().flatten().unwrap_or_default()
}

/// Runs one transaction, and remembers what its earlier tries ran into.
pub(super) struct TransactionRunner<'a> {
    apply: Apply<'a>,
    /// The index of the transaction.
    index: usize,
    statements: Statements<'a>,
    connection: &'a Connection,
    footprint: Footprint,
    watch: Watch<'a>,
    logging: Logging,
    /// Whether there is a secret to send, and `logging` has yet to be found for it.
    must_find_logging: bool,
    retry: Retry,
    contention: Contention,
    may_be_open: bool,
}

impl<'a> TransactionRunner<'a> {
    pub fn new(
        apply: Apply<'a>,
        index: usize,
        statements: Statements<'a>,
        connection: &'a Connection,
    ) -> Self {
        Self {
            apply,
            index,
            must_find_logging: statements.has_secret(),
            statements,
            connection,
            footprint: Footprint::of(apply.job, &apply.steps.transactions[index], apply.facts),
            watch: Watch::new(apply),
            logging: Logging::default(),
            retry: Retry::new(apply.options().lock_timeout),
            contention: Contention::default(),
            may_be_open: false,
        }
    }

    /// Whether the connection may still be in the transaction, so that only closing it rolls back.
    pub fn may_be_open(&self) -> bool {
        self.may_be_open
    }

    pub async fn run(&mut self, outcome: &mut Outcome) -> Result<()> {
        let stop = &self.apply.options().stop;
        loop {
            stop.cut_short(self.apply.pool.check_turn()).await?;
            self.may_be_open = true;
            let Err(setback) = self.try_once(outcome).await else {
                self.may_be_open = false;
                return Ok(());
            };
            let cause = self.recover(setback).await?;
            let Some(pause) = self.retry.pause_before_next_try() else {
                return Err(self.timed_out(&cause));
            };
            if let Ok(stopped) = tokio::time::timeout(pause, stop.requested()).await {
                return Err(stopped);
            }
        }
    }

    /// Rolls back. If there can be another try, it gives the cause of the setback in words.
    async fn recover(&mut self, setback: Setback) -> Result<String> {
        let rolled_back = self.roll_back().await;
        let cause = match setback {
            Setback::Failed(error) => return Err(error),
            Setback::NotItsTurn => {
                rolled_back?;
                self.may_be_open = true;
                let overtaken = self.apply.pool.wait_out(self.connection).await?;
                self.may_be_open = false;
                return Err(overtaken);
            }
            Setback::Blocked(error) => error.headline().to_owned(),
            Setback::InTheWay(waiters) => {
                self.contention.was_in_the_way = true;
                self.contention.relations.extend(waiters.relations);
                self.watch.note_blockers(waiters.description);
                "another transaction was waiting to change the same objects, and would have failed"
                    .to_owned()
            }
        };
        rolled_back?;
        Ok(cause)
    }

    async fn roll_back(&mut self) -> Result<()> {
        let sql = self.logging.rollback_sql();
        let rollback = async {
            let answer = self.connection.run(&sql).await;
            answer.map_err(|fault| fault_error(fault, "ROLLBACK"))
        };
        self.apply.options().stop.cut_short(rollback).await?;
        self.may_be_open = false;
        Ok(())
    }

    fn timed_out(&self, cause: &str) -> Error {
        let mut blockers = self.watch.blockers();
        if blockers.is_empty() {
            blockers = "another session".to_owned();
        }
        let options = self.apply.options();
        let message = format!(
            "blocked by {blockers} for {:?}: {cause}",
            options.lock_timeout
        );
        advise_waiting(Error::new(ErrorKind::Failed, message), options)
    }

    /// A request to stop ends the try at any point before COMMIT.
    async fn try_once(&mut self, outcome: &mut Outcome) -> Result<(), Setback> {
        let connection = self.connection;
        let commit = {
            let stop = pin!(self.apply.options().stop.requested());
            let work = pin!(self.work_until_commit(outcome));
            match select(stop, work).await {
                Either::Left((stopped, _)) => {
                    connection.cancel().await;
                    return Err(stopped.into());
                }
                Either::Right((commit, _)) => commit?,
            }
        };
        self.commit(&commit, outcome).await
    }

    async fn work_until_commit(&mut self, outcome: &mut Outcome) -> Result<Commit, Setback> {
        let pool = self.apply.pool;
        outcome.mark_batch(self.index, Status::NotTried);
        let begun = self.begin().await?;
        if pool.claims_in_each_transaction()
            && !turn::claim(self.connection).await.during("BEGIN")?
        {
            return Err(Setback::NotItsTurn);
        }
        self.watched(begun.process, self.make_changes(&begun, outcome))
            .await?;
        pool.check_turn().await?;
        Commit::prepare(self.connection, begun.process).await
    }

    async fn begin(&mut self) -> Result<Begun, Setback> {
        let transaction = &self.apply.steps.transactions[self.index];
        let opening = transaction.opening_sql(self.apply.job.before).join("\n") + "\n";
        if self.must_find_logging {
            self.logging = Logging::find(self.connection, &opening)
                .await
                .during("BEGIN")?;
            self.must_find_logging = false;
        }
        let sql = format!(
            "{} SET LOCAL lock_timeout = {}; {BEGUN_QUERY}; {SAFE_PATH}; {KEEPALIVES}",
            self.logging.unsampled(&opening),
            milliseconds(self.retry.time_left())
        );
        let rows = self.connection.rows(&sql).await.during("BEGIN")?;
        // Only the warnings of the steps matter.
        self.connection.take_warnings();
        let begun = rows.last().map(Begun::from_row).unwrap_or_default();
        if let Some(deadlock_timeout) = begun.deadlock_timeout {
            self.retry.deadlock_timeout = deadlock_timeout;
        }
        Ok(begun)
    }

    /// Runs `work`, and cuts it short once another transaction waits for one of its rows, since it
    /// could not commit then.
    async fn watched(
        &self,
        process: u32,
        work: impl Future<Output = Result<(), Setback>>,
    ) -> Result<(), Setback> {
        let mut work = pin!(work);
        let mut found = None;
        loop {
            let watching = pin!(self.watch.until_in_the_way(process, &self.retry));
            match select(work.as_mut(), watching).await {
                Either::Left((result, _)) => {
                    return match found {
                        Some(waiters) => Err(Setback::InTheWay(waiters)),
                        None => result,
                    };
                }
                Either::Right((waiters, _)) => found = Some(waiters),
            }
            // A request to cancel that arrives between two statements is lost. In that case the
            // next look sends another.
            self.connection.cancel().await;
        }
    }

    /// Locks the tables, sends the statements and reads them back.
    async fn make_changes(&self, begun: &Begun, outcome: &mut Outcome) -> Result<(), Setback> {
        let connection = self.connection;
        let locker = Locker {
            apply: self.apply,
            connection,
            footprint: &self.footprint,
            contention: &self.contention,
            retry: &self.retry,
            watch: &self.watch,
        };
        let held = locker.lock().await?;

        // In a long transaction, others may have waited for any time when a statement starts to.
        let wait = if self.footprint.is_small {
            self.retry.wait_for_one_lock(held.since.elapsed())
        } else {
            self.retry.shortest_wait()
        };
        let settings = format!(
            "SET LOCAL lock_timeout = {}; {}",
            milliseconds(wait),
            begun.restore_sql()
        );
        connection.run(&settings).await.during("BEGIN")?;
        self.statements
            .send(connection, &self.logging, outcome)
            .await?;

        // Reading waits only for someone who has locked a whole catalog, which no migration does.
        let settings = format!(
            "SET LOCAL lock_timeout = {}",
            milliseconds(self.retry.time_left())
        );
        connection
            .run(&settings)
            .await
            .during(proof::READING_BACK)?;
        let reading = proof::read_back(self.apply, connection, self.index, outcome);
        match connection.answered(reading).await {
            Ok(proof) => proof?,
            Err(silence) => return Err(silence.error(proof::READING_BACK).into()),
        }

        // A superuser locks the catalogs as it commits, which keeps out more.
        if !self.apply.facts.is_superuser {
            held.tighten(connection, &self.retry)
                .await
                .during("COMMIT")?;
        }
        Ok(())
    }

    async fn commit(&self, commit: &Commit, outcome: &mut Outcome) -> Result<(), Setback> {
        let catalog_lock = if self.apply.facts.is_superuser {
            self.footprint.lock_catalogs_sql()
        } else {
            None
        };
        outcome.mark_batch(self.index, Status::Unknown);
        let wait = self.retry.shortest_wait();
        let Err(fault) = commit.send(self.connection, catalog_lock, wait).await else {
            outcome.mark_batch(self.index, Status::Done);
            return Ok(());
        };
        // Only an ordinary error says that the commit did not happen. After a fatal error, or no
        // answer at all, it may have.
        if fault.is_refusal() {
            outcome.mark_batch(self.index, Status::RolledBack);
        }
        if Commit::gave_way(&fault) {
            return Err(Setback::InTheWay(Waiters::default()));
        }
        Err(Setback::new(fault, "COMMIT"))
    }
}
