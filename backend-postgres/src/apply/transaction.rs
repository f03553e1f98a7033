//! One transaction of a script, tried until it commits, fails, or has given way for `--lock-timeout`.

use std::ops::Range;
use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::{Either, select};
use futures_util::{StreamExt, stream};
use regrant_core::backend::{Batch, Job, Outcome};
use regrant_core::{Error, ErrorKind, Event, Result, Status};

use super::commit::{self, Commit, Outlook, Waiters};
use super::failure::{Setback, WAIT_LONGER, fault_at, shortened};
use super::footprint::Footprint;
use super::locks::{Lessons, Locker};
use super::patience::Patience;
use super::proof;
use super::secrets::Logging;
use super::watch::Watch;
use crate::connect::activity::SAFE_PATH;
use crate::connect::turn::{self, KEEPALIVES};
use crate::connect::{Connection, Fault, milliseconds};
use crate::names::literal;
use crate::session::Login;

/// How many statements are sent ahead of their answers.
const IN_FLIGHT: usize = 64;

/// What the server says of the transaction as it begins. Its search path may still be the database's own.
const START: &str = "
    SELECT pg_catalog.pg_backend_pid(), pg_catalog.current_setting('search_path'), pg_catalog.current_setting('statement_timeout'),
           pg_catalog.date_part('epoch', pg_catalog.current_setting('deadlock_timeout')::pg_catalog.interval)";

/// A transaction that has begun.
struct Start {
    /// Behind a pooler it differs from one try to the next.
    process: u32,
    /// Gives the statements back the settings that the script's opening left.
    restore: String,
}

pub(super) struct Transaction<'a> {
    login: &'a Login,
    job: &'a Job<'a>,
    /// Its place among the script's batches.
    at: usize,
    batch: &'a Batch,
    connection: &'a Connection,
    footprint: Footprint,
    watch: Watch<'a>,
    logging: Logging,
    /// Whether there is a secret to send, and `logging` has yet to be found for it.
    needs_logging: bool,
    patience: Patience,
    lessons: Lessons,
    /// The statement that failed in the last try. Those sent after it would only fill the server's log with errors.
    failed_last: AtomicUsize,
    is_open: bool,
}

impl<'a> Transaction<'a> {
    pub(super) fn new(
        login: &'a Login,
        job: &'a Job<'a>,
        at: usize,
        connection: &'a Connection,
    ) -> Self {
        let batch = &job.script.batches[at];
        Self {
            login,
            job,
            at,
            batch,
            connection,
            footprint: Footprint::of(job, batch, &login.facts),
            watch: Watch::new(login),
            logging: Logging::default(),
            needs_logging: batch
                .statements
                .iter()
                .any(|statement| statement.secret.is_some()),
            patience: Patience::new(login.context.options.lock_timeout),
            lessons: Lessons::default(),
            failed_last: AtomicUsize::new(usize::MAX),
            is_open: false,
        }
    }

    /// Whether the connection may still be in the transaction, so that only closing it rolls back.
    pub(super) fn is_open(&self) -> bool {
        self.is_open
    }

    pub(super) async fn run(&mut self, outcome: &mut Outcome) -> Result<()> {
        let stop = &self.login.context.options.stop;
        loop {
            stop.cut_short(self.login.pool.check_turn()).await?;
            self.is_open = true;
            let Err(setback) = self.try_once(outcome).await else {
                self.is_open = false;
                return Ok(());
            };
            let rolled_back = self.roll_back().await;
            let cause = match setback {
                Setback::Failed(error) => return Err(error),
                Setback::NotItsTurn => {
                    rolled_back?;
                    self.is_open = true;
                    let overtaken = self.login.pool.wait_out(self.connection).await?;
                    self.is_open = false;
                    return Err(overtaken);
                }
                Setback::Blocked(error) => error.headline().to_owned(),
                Setback::InTheWay(waiters) => {
                    self.lessons.was_in_the_way = true;
                    self.lessons.contended.extend(waiters.relations);
                    self.watch.note_blockers(waiters.who);
                    "another transaction was waiting to change the same objects, and would have failed".to_owned()
                }
            };
            rolled_back?;
            let Some(pause) = self.patience.after_setback() else {
                return Err(self.out_of_patience(&cause));
            };
            if let Ok(stopped) = tokio::time::timeout(pause, stop.requested()).await {
                return Err(stopped);
            }
        }
    }

    fn out_of_patience(&self, cause: &str) -> Error {
        let mut blockers = self.watch.blockers();
        if blockers.is_empty() {
            blockers = "another session".to_owned();
        }
        let limit = self.login.context.options.lock_timeout;
        Error::new(
            ErrorKind::Failed,
            format!("blocked by {blockers} for {limit:?}: {cause}"),
        )
        .help(WAIT_LONGER)
    }

    async fn roll_back(&mut self) -> Result<()> {
        let rollback = async {
            self.connection
                .run(&self.logging.rollback())
                .await
                .map_err(|fault| fault_at(fault, "ROLLBACK"))
        };
        self.login.context.options.stop.cut_short(rollback).await?;
        self.is_open = false;
        Ok(())
    }

    async fn try_once(&mut self, outcome: &mut Outcome) -> Result<(), Setback> {
        let (login, connection) = (self.login, self.connection);
        let prepared = {
            let work = pin!(self.prepare(outcome));
            match select(pin!(login.context.options.stop.requested()), work).await {
                Either::Left((stopped, _)) => {
                    connection.cancel().await;
                    return Err(stopped.into());
                }
                Either::Right((prepared, _)) => prepared?,
            }
        };
        self.commit(&prepared, outcome).await
    }

    /// All that comes before COMMIT, and can be given up at any point.
    async fn prepare(&mut self, outcome: &mut Outcome) -> Result<Commit, Setback> {
        outcome.mark_batch(self.at, Status::NotTried);
        let start = self.begin().await?;
        if self.login.pool.claims_in_each_transaction()
            && !turn::claim(self.connection)
                .await
                .map_err(|fault| Setback::at(fault, "BEGIN"))?
        {
            return Err(Setback::NotItsTurn);
        }
        self.watched(start.process, self.change(&start, outcome))
            .await?;
        self.login.pool.check_turn().await?;
        match commit::look(self.connection, start.process)
            .await
            .map_err(|fault| Setback::at(fault, "COMMIT"))?
        {
            Outlook::Clear(commit) => Ok(commit),
            Outlook::InTheWay(waiters) => Err(Setback::InTheWay(waiters)),
        }
    }

    async fn begin(&mut self) -> Result<Start, Setback> {
        let failed = |fault| Setback::at(fault, "BEGIN");
        let mut opening = String::new();
        for line in &self.batch.opening {
            // The others are commands of psql.
            if !line.starts_with('\\') {
                opening += &format!("{line}\n");
            }
        }
        if self.needs_logging {
            self.logging = Logging::find(self.connection, &opening)
                .await
                .map_err(failed)?;
            self.needs_logging = false;
        }
        let wait = milliseconds(self.patience.left());
        let sql = format!(
            "{} SET LOCAL lock_timeout = {wait}; {START}; {SAFE_PATH}; {KEEPALIVES}",
            self.logging.unsampled(&opening)
        );
        let rows = self.connection.rows(&sql).await.map_err(failed)?;
        self.connection.take_warnings();
        let column = |index: usize| {
            rows.last()
                .and_then(|row| row.try_get(index).ok().flatten())
                .unwrap_or_default()
        };
        if let Ok(seconds) = column(3).parse()
            && let Ok(deadlock_timeout) = Duration::try_from_secs_f64(seconds)
        {
            self.patience.deadlock_timeout = deadlock_timeout;
        }
        let restore = format!(
            "SET LOCAL statement_timeout = {}; SELECT set_config('search_path', {}, true)",
            literal(column(2)),
            literal(column(1))
        );
        Ok(Start {
            process: column(0).parse().unwrap_or_default(),
            restore,
        })
    }

    /// Runs `work`, and cuts it short once another transaction waits for one of its rows: it could not commit then.
    async fn watched(
        &self,
        process: u32,
        work: impl Future<Output = Result<(), Setback>>,
    ) -> Result<(), Setback> {
        let mut work = pin!(work);
        let mut found = None;
        loop {
            let watching = pin!(
                self.watch
                    .until_in_the_way(process, self.patience.is_first_try())
            );
            match select(work.as_mut(), watching).await {
                Either::Left((result, _)) => {
                    return found.map_or(result, |waiters| Err(Setback::InTheWay(waiters)));
                }
                Either::Right((waiters, _)) => found = Some(waiters),
            }
            // A request that arrives between two statements is lost, and the next look sends another.
            self.connection.cancel().await;
        }
    }

    async fn change(&self, start: &Start, outcome: &mut Outcome) -> Result<(), Setback> {
        let locker = Locker {
            login: self.login,
            state: self.job.before,
            connection: self.connection,
            footprint: &self.footprint,
            lessons: &self.lessons,
            patience: &self.patience,
            watch: &self.watch,
        };
        let held = locker.lock().await?;
        let wait = if self.footprint.is_small {
            self.patience.wait(held.since.elapsed())
        } else {
            self.patience.shortest_wait()
        };
        let settings = format!(
            "SET LOCAL lock_timeout = {}; {}",
            milliseconds(wait),
            start.restore
        );
        self.connection
            .run(&settings)
            .await
            .map_err(|fault| Setback::at(fault, "BEGIN"))?;
        self.execute(outcome).await?;

        // Reading waits only for someone who has locked a whole catalog, which no migration does.
        let settings = format!(
            "SET LOCAL lock_timeout = {}",
            milliseconds(self.patience.left())
        );
        self.connection
            .run(&settings)
            .await
            .map_err(|fault| Setback::at(fault, "reading back"))?;
        let reading = proof::read_back(self.login, self.connection, self.job, self.at, outcome);
        self.connection
            .answered(reading)
            .await
            .map_err(|silence| silence.error("reading back"))??;
        // A superuser locks the catalogs as it commits, which keeps out more.
        if !self.login.facts.is_superuser {
            held.tighten(self.connection, &self.patience)
                .await
                .map_err(|fault| Setback::at(fault, "COMMIT"))?;
        }
        Ok(())
    }

    /// Until COMMIT, what has run counts as rolled back, since it will be if anything goes wrong.
    async fn execute(&self, outcome: &mut Outcome) -> Result<(), Setback> {
        let failed_last = self.failed_last.load(Relaxed);
        let mut unsent = 0;
        for (at, statement) in self.batch.statements.iter().enumerate() {
            if let Some(secret) = &statement.secret {
                self.pipeline(unsent..at, outcome).await?;
                outcome.mark(self.at, at, Status::RolledBack);
                let answer = self.logging.send(self.connection, secret).await;
                self.record(at, answer, outcome)?;
                unsent = at + 1;
            } else if at == failed_last {
                self.pipeline(unsent..at + 1, outcome).await?;
                unsent = at + 1;
            }
        }
        self.pipeline(unsent..self.batch.statements.len(), outcome)
            .await
    }

    /// Sends statements that hold no secret, and returns once all have succeeded.
    async fn pipeline(&self, places: Range<usize>, outcome: &mut Outcome) -> Result<(), Setback> {
        let send = |at: usize| {
            self.connection
                .batch_execute(&self.batch.statements[at].text)
        };
        let mut answers = stream::iter(places.clone()).map(send).buffered(IN_FLIGHT);
        for at in places {
            outcome.mark(self.at, at, Status::RolledBack);
            let answer = self
                .connection
                .ask(async { answers.next().await.unwrap_or(Ok(())) })
                .await;
            self.record(at, answer, outcome)?;
        }
        for warning in self.connection.take_warnings() {
            if matches!(warning.code().code(), "01006" | "01007") {
                let message = format!("the server passed over a statement: {}", warning.message());
                let help = "the transaction was rolled back; the login needs the privileges of that object's owner";
                return Err(Error::new(ErrorKind::Failed, message).help(help).into());
            }
        }
        Ok(())
    }

    fn record(
        &self,
        at: usize,
        answer: Result<(), Fault>,
        outcome: &mut Outcome,
    ) -> Result<(), Setback> {
        if let Err(fault) = answer {
            if matches!(&fault, Fault::Driver(error) if error.as_db_error().is_some()) {
                outcome.mark(self.at, at, Status::Failed);
            }
            self.failed_last.store(at, Relaxed);
            return Err(Setback::at(
                fault,
                &shortened(&self.batch.statements[at].text),
            ));
        }
        let count = |batches: &[Batch]| {
            batches
                .iter()
                .map(|batch| batch.statements.len())
                .sum::<usize>()
        };
        let batches = &self.job.script.batches;
        self.login.context.report(Event::Progress {
            done: count(&batches[..self.at]) + at + 1,
            total: count(batches),
        });
        Ok(())
    }

    async fn commit(&self, commit: &Commit, outcome: &mut Outcome) -> Result<(), Setback> {
        let lock_catalogs = self
            .footprint
            .lock_catalogs()
            .filter(|_| self.login.facts.is_superuser);
        outcome.mark_batch(self.at, Status::Unknown);
        let Err(fault) = commit
            .send(
                self.connection,
                lock_catalogs,
                self.patience.shortest_wait(),
            )
            .await
        else {
            outcome.mark_batch(self.at, Status::Done);
            return Ok(());
        };
        // Only an ordinary error says that the commit did not happen: after a fatal one, or none, it may have.
        if fault.is_refusal() {
            outcome.mark_batch(self.at, Status::RolledBack);
        }
        if Commit::gave_way(&fault) {
            return Err(Setback::InTheWay(Waiters::default()));
        }
        Err(Setback::at(fault, "COMMIT"))
    }
}
