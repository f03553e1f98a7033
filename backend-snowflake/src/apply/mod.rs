//! Running a plan's steps without transactions.
//!
//! Phases run in turn, and the statements of each side by side. Snowflake can report success and
//! change nothing, so whatever gives access is read back before anything that takes access runs.
//! A plan that moves SELECT from one role to another thus grants, reads back, revokes, and reads
//! back again.

mod unfinished;

use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::{StreamExt, stream};
use regrant_core::backend::{Action, Change, Context, Job, Outcome, Snapshot, count};
use regrant_core::{Error, ErrorKind, Event, Result, Status};

use crate::connect::{CONCURRENCY, ExecuteError, Failure};
use crate::facts::Facts;
use crate::read::{self, ReadContext};
use crate::steps::{Phase, PhaseSteps, Statement, Step, Steps};

/// How many failed statements an error quotes. The record has them all.
const MOST_QUOTED: usize = 5;

/// An apply in progress.
pub(crate) struct Run<'a> {
    reading: ReadContext<'a>,
    context: &'a Context,
    job: &'a Job<'a>,
    facts: &'a Facts,
    steps: &'a Steps,
    /// For each change, how many of its steps have yet to succeed.
    steps_left: Vec<usize>,
    /// The indexes of the changes that are done and not yet read back.
    unproved: Vec<usize>,
    steps_done: usize,
    steps_in_all: usize,
}

/// What came of sending the step at `index` of a phase.
struct Answer {
    index: usize,
    result: Result<(), ExecuteError>,
}

struct FailedStep<'a> {
    index: usize,
    statement: &'a Statement,
    failure: Failure,
}

impl<'a> Run<'a> {
    /// The connection is that of `reading`, which also says how to read back.
    pub fn new(
        reading: ReadContext<'a>,
        context: &'a Context,
        job: &'a Job<'a>,
        facts: &'a Facts,
        steps: &'a Steps,
    ) -> Self {
        let mut steps_left = vec![0; job.changes.len()];
        let mut steps_in_all = 0;
        for phase in &steps.phases {
            steps_in_all += phase.steps.len();
            for step in &phase.steps {
                for &change in &step.changes {
                    steps_left[change] += 1;
                }
            }
        }
        Self {
            reading,
            context,
            job,
            facts,
            steps,
            steps_left,
            unproved: Vec::new(),
            steps_done: 0,
            steps_in_all,
        }
    }

    pub async fn run(mut self, outcome: &mut Outcome) -> Result<()> {
        let stepless = self.changes_without_steps();
        for (phase_index, phase) in self.steps.phases.iter().enumerate() {
            if self.needs_proof_before(phase) {
                self.prove(outcome).await?;
            }
            let failed = self.run_phase(phase_index, &phase.steps, outcome).await;
            if !failed.is_empty() {
                let is_worth_retrying = self.is_worth_retrying(&failed, outcome).await;
                return Err(self.error_for(&failed, is_worth_retrying));
            }
            self.context.options.stop.check()?;
        }
        self.unproved.extend(stepless);
        self.prove(outcome).await
    }

    /// The changes that come about through another change's statement, as by its CASCADE.
    fn changes_without_steps(&self) -> Vec<usize> {
        let mut changes = Vec::new();
        for (change, &left) in self.steps_left.iter().enumerate() {
            if left == 0 {
                changes.push(change);
            }
        }
        changes
    }

    /// Whether something that is done must be read back before the phase runs.
    fn needs_proof_before(&self, phase: &PhaseSteps) -> bool {
        let Some(&next) = phase.steps.iter().find_map(|step| step.changes.first()) else {
            return false;
        };
        let changes = self.job.changes;
        let mut done = self.unproved.iter().map(|&index| &changes[index]);
        if phase.phase == Phase::EndLogins {
            return done.any(|change| !change.narrows());
        }
        done.any(|change| must_be_proved_before(change, &changes[next]))
    }

    /// Runs one phase, and returns the steps that failed, in order. One statement's error leaves
    /// the rest of the phase to run. A server that does not answer ends it.
    async fn run_phase<'s>(
        &mut self,
        phase_index: usize,
        steps: &'s [Step],
        outcome: &mut Outcome,
    ) -> Vec<FailedStep<'s>> {
        let reading = self.reading;
        let is_cut_off = AtomicBool::new(false);
        let mut answers = stream::iter(0..steps.len())
            .map(|index| send(reading, steps, index, &is_cut_off))
            .buffer_unordered(CONCURRENCY);
        let mut failed = Vec::new();
        while let Some(answer) = answers.next().await {
            let Some(Answer { index, result }) = answer else {
                continue;
            };
            let step = &steps[index];
            match result {
                Ok(()) => {
                    outcome.mark(phase_index, index, Status::Done);
                    self.count_done(step);
                }
                Err(error) => {
                    outcome.mark(phase_index, index, status_after(&error, &step.statement));
                    if !error.failure.is_sql_error() {
                        is_cut_off.store(true, Ordering::Relaxed);
                    } else if step.changes.iter().all(|&change| self.is_attempt(change)) {
                        for &change in &step.changes {
                            self.give_up(change, &error.failure.to_string(), outcome);
                        }
                        continue;
                    }
                    failed.push(FailedStep {
                        index,
                        statement: &step.statement,
                        failure: error.failure,
                    });
                }
            }
        }
        failed.sort_by_key(|step| step.index);
        failed
    }

    fn count_done(&mut self, step: &Step) {
        for &change in &step.changes {
            self.steps_left[change] -= 1;
            if self.steps_left[change] == 0 {
                self.unproved.push(change);
            }
        }
        self.steps_done += 1;
        self.context.report(Event::Progress {
            done: self.steps_done,
            total: self.steps_in_all,
        });
    }

    /// Reads the account again, and checks that the unproved changes have taken effect.
    async fn prove(&mut self, outcome: &mut Outcome) -> Result<()> {
        let after = self
            .context
            .options
            .stop
            .cut_short(read_back(self.reading))
            .await?;
        let after = after.state();
        let unproved = std::mem::take(&mut self.unproved);
        self.check_masked_roles(&unproved, after, outcome);
        let Err(error) = outcome.prove(self.job, unproved, after) else {
            return Ok(());
        };
        let disproved = outcome.disproved();
        if !disproved.iter().all(|&index| self.is_attempt(index)) {
            return Err(error);
        }
        for index in disproved {
            self.give_up(index, "its REVOKE had no effect", outcome);
        }
        Ok(())
    }

    /// Reads back what was done before `failed`, and tells whether a fresh plan may fare better.
    async fn is_worth_retrying(
        &mut self,
        failed: &[FailedStep<'_>],
        outcome: &mut Outcome,
    ) -> bool {
        let is_server_answering = failed.iter().all(|step| step.failure.is_sql_error());
        if !is_server_answering {
            return false;
        }
        // A statement fails if one that it rests on had no effect, as a share's table does without
        // its schema.
        if !self.unproved.is_empty()
            && let Err(error) = self.prove(outcome).await
            && error.kind() == ErrorKind::Conflict
        {
            return true;
        }
        // What has vanished will be missing from a fresh plan too, and a future owner that is still
        // in the way will be revoked again.
        let mut steps = failed.iter();
        steps.all(|step| step.failure.is_missing() || step.statement.sets_future_owner())
    }

    /// The error that ends the apply. `failed` is not empty.
    fn error_for(&self, failed: &[FailedStep<'_>], is_worth_retrying: bool) -> Error {
        let kind = if is_worth_retrying {
            ErrorKind::Conflict
        } else {
            ErrorKind::Failed
        };
        let mut error = Error::new(kind, failed[0].describe()).caused_by(failed[0].failure.clone());
        for step in failed.iter().take(MOST_QUOTED).skip(1) {
            error = error.help(format!("also, {}", step.describe()));
        }
        error.help(format!(
            "{} done, {} failed, {} not tried; what was done stays, and once the cause is gone, \
             running again finishes the job",
            count(self.steps_done, "statement"),
            failed.len(),
            self.steps_in_all - self.steps_done - failed.len()
        ))
    }
}

impl FailedStep<'_> {
    fn describe(&self) -> String {
        format!("{} failed: {}", self.statement.print(), self.failure)
    }
}

/// Sends the step at `index`, unless the server has gone silent or the run was asked to stop.
async fn send(
    reading: ReadContext<'_>,
    steps: &[Step],
    index: usize,
    is_cut_off: &AtomicBool,
) -> Option<Answer> {
    if is_cut_off.load(Ordering::Relaxed) || reading.options.stop.check().is_err() {
        return None;
    }
    let sql = steps[index].statement.to_string();
    let result = reading.connection.execute(&sql).await;
    Some(Answer { index, result })
}

async fn read_back(reading: ReadContext<'_>) -> Result<Snapshot<Facts>> {
    let help = "this was while reading back; run again to finish and prove the job";
    read::read(reading).await.map_err(|error| error.help(help))
}

/// A statement has failed only if it is certain that none of it took effect.
fn status_after(error: &ExecuteError, statement: &Statement) -> Status {
    if error.may_have_run || error.failure.is_partly_executed() || statement.is_on_all() {
        Status::Unknown
    } else {
        Status::Failed
    }
}

/// What gives access must be proved before what takes it. A change of owner does both, so it comes
/// after the proof of grants and is itself proved before revokes.
fn must_be_proved_before(done: &Change, next: &Change) -> bool {
    if done.narrows() {
        return false;
    }
    next.narrows() || (is_change_of_owner(next) && !is_change_of_owner(done))
}

fn is_change_of_owner(change: &Change) -> bool {
    matches!(change.action, Action::Own { .. })
}
