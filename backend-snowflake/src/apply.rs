//! Running a script without transactions.
//!
//! Phases run in turn, and the statements of each side by side. Snowflake can report success and change nothing, so
//! whatever gives access is read back before anything that takes access runs.

use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::{StreamExt, TryFutureExt, stream};
use regrant_core::backend::{Action, Change, Job, Outcome, Statement, count};
use regrant_core::{Error, ErrorKind, Event, Result, Status};

use crate::connect::{CONCURRENCY, Failure};
use crate::kinds::ACCOUNT;
use crate::read;
use crate::script::sql_of;
use crate::session::Login;

/// How many failed statements an error quotes. The record has them all.
const MOST_QUOTED: usize = 5;
/// The errors after which part of a statement may have taken effect.
const PARTLY_EXECUTED: &[&str] = &["003011", "003012", "003935"];

struct Run<'a> {
    login: &'a Login,
    job: &'a Job<'a>,
    /// For each change, how many of its statements have yet to succeed.
    waiting: Vec<usize>,
    /// The changes that are done and not yet read back.
    unproved: Vec<usize>,
    done: usize,
    total: usize,
}

pub(crate) async fn apply(login: &Login, job: &Job<'_>, outcome: &mut Outcome) -> Result<()> {
    let mut run = Run {
        login,
        job,
        waiting: vec![0; job.changes.len()],
        unproved: Vec::new(),
        done: 0,
        total: 0,
    };
    for statement in job
        .script
        .batches
        .iter()
        .flat_map(|batch| &batch.statements)
    {
        statement
            .changes
            .iter()
            .for_each(|&place| run.waiting[place] += 1);
        run.total += 1;
    }
    // These go with another change's statement.
    let carried: Vec<usize> = (0..job.changes.len())
        .filter(|&place| run.waiting[place] == 0)
        .collect();
    for (at, batch) in job.script.batches.iter().enumerate() {
        let first = batch
            .statements
            .iter()
            .flat_map(|statement| &statement.changes)
            .next()
            .map(|&place| &job.changes[place]);
        if first.is_some_and(|next| {
            run.unproved
                .iter()
                .any(|&place| must_be_proved_before(&job.changes[place], next))
        }) {
            run.prove(outcome).await?;
        }
        let failures = run.batch(at, outcome).await;
        if !failures.is_empty() {
            // The failure is what matters, and the record shows whether this read succeeded.
            if !run.unproved.is_empty()
                && failures.iter().all(|(_, failure)| failure.code().is_some())
            {
                run.prove(outcome).await.ok();
            }
            return Err(run.report(&failures));
        }
        login.context.options.stop.check()?;
    }
    run.unproved.extend(carried);
    run.prove(outcome).await
}

/// A change of owner both gives and takes.
fn must_be_proved_before(done: &Change, next: &Change) -> bool {
    let is_transfer = |change: &Change| matches!(change.action, Action::Own { .. });
    !done.narrows() && (next.narrows() || (is_transfer(next) && !is_transfer(done)))
}

impl<'a> Run<'a> {
    /// One statement's error leaves the rest of its phase to run. A server that does not answer ends it.
    async fn batch(
        &mut self,
        batch: usize,
        outcome: &mut Outcome,
    ) -> Vec<(&'a Statement, Failure)> {
        let (login, statements) = (self.login, &self.job.script.batches[batch].statements);
        let is_cut_off = &AtomicBool::new(false);
        let send = |at: usize| async move {
            if is_cut_off.load(Ordering::Relaxed) || login.context.options.stop.check().is_err() {
                return (at, None);
            }
            (
                at,
                Some(login.connection.execute(sql_of(&statements[at])).await),
            )
        };
        let mut answers = stream::iter(0..statements.len())
            .map(send)
            .buffer_unordered(CONCURRENCY);
        let mut failures = Vec::new();
        while let Some((at, answer)) = answers.next().await {
            match answer {
                None => {}
                Some(Ok(())) => {
                    outcome.mark(batch, at, Status::Done);
                    self.count_done(&statements[at]);
                }
                Some(Err((failure, may_have_run))) => {
                    let is_partial = failure
                        .code()
                        .is_some_and(|code| PARTLY_EXECUTED.contains(&code))
                        || statements[at].text.contains(" ON ALL ");
                    outcome.mark(
                        batch,
                        at,
                        if may_have_run || is_partial {
                            Status::Unknown
                        } else {
                            Status::Failed
                        },
                    );
                    is_cut_off.fetch_or(failure.code().is_none(), Ordering::Relaxed);
                    failures.push((at, failure));
                }
            }
        }
        failures.sort_by_key(|(at, _)| *at);
        failures
            .into_iter()
            .map(|(at, failure)| (&statements[at], failure))
            .collect()
    }

    fn count_done(&mut self, statement: &Statement) {
        for &place in &statement.changes {
            self.waiting[place] -= 1;
            self.unproved
                .extend((self.waiting[place] == 0).then_some(place));
        }
        self.done += 1;
        self.login.context.report(Event::Progress {
            done: self.done,
            total: self.total,
        });
    }

    async fn prove(&mut self, outcome: &mut Outcome) -> Result<()> {
        let explain = |error: Error| {
            error.help("this was while reading back; run again to finish and prove the job")
        };
        let reading = read::read(self.login).map_err(explain);
        let (after, _) = self.login.context.options.stop.cut_short(reading).await?;
        let is_on_account = |&place: &usize| {
            let change = &self.job.changes[place];
            change.narrows()
                && change
                    .objects
                    .iter()
                    .any(|&id| self.job.before.object(id).kind == ACCOUNT)
        };
        let revokes_on_account = self.unproved.iter().any(is_on_account);
        outcome.prove(self.job, self.unproved.drain(..), &after).map_err(|error| match revokes_on_account {
            true => error.help("Snowflake ignores a revoke of an account privilege that another system role gave; apply as ACCOUNTADMIN"),
            false => error,
        })
    }

    fn report(&self, failures: &[(&Statement, Failure)]) -> Error {
        // What vanished since the read will be missing from a fresh plan too.
        let kind = if failures.iter().all(|(_, failure)| failure.is_missing()) {
            ErrorKind::Conflict
        } else {
            ErrorKind::Failed
        };
        let mut lines = failures
            .iter()
            .take(MOST_QUOTED)
            .map(|(statement, failure)| {
                format!("{} failed: {failure}", statement.text.trim_end_matches(';'))
            });
        let error = Error::new(kind, lines.next().unwrap_or_default());
        let (done, failed) = (self.done, failures.len());
        let tally = format!(
            "{} done, {failed} failed, {} not tried",
            count(done, "statement"),
            self.total - done - failed
        );
        lines
            .fold(error, |error, line| error.help(format!("also, {line}")))
            .help(format!("{tally}; what was done stays, and once the cause is gone, running again finishes the job"))
    }
}
