//! Running the calls, one at a time: read, write, read back.
//!
//! Juju has no transactions and no compare-and-set. So a call that takes access away is sent only
//! after a fresh read shows what the plan expected. And since an answer may be lost or untrue, it
//! is the read afterwards that decides whether a step is done.

mod checks;
mod failure;
mod send;

use std::collections::BTreeSet;

use regrant_core::backend::{Context, Job, Outcome, Privileges};
use regrant_core::{Error, ErrorKind, Event, Result, Status};

use self::send::Answer;
use crate::MAX_EXAMPLES;
use crate::connect::Client;
use crate::facts::Facts;
use crate::read::{self, Selection};
use crate::script::{Call, Edit, Step};
use crate::state::{self, object_name};

/// Runs `calls`, which were planned from the facts in `planned`, and stops at the first that fails.
///
/// The calls are the script's batches, and their steps are its statements.
pub(crate) async fn run(
    client: &Client,
    context: &Context,
    job: &Job<'_>,
    planned: &Facts,
    calls: &[Call],
    outcome: &mut Outcome,
) -> Result<()> {
    let mut steps_left = vec![0; job.changes.len()];
    for call in calls {
        for step in &call.steps {
            steps_left[step.change] += 1;
        }
    }
    let total = steps_left.iter().sum();

    let mut runner = Runner {
        client,
        context,
        job,
        planned,
        outcome,
        steps_left,
    };
    let mut done = 0;
    for (batch, call) in calls.iter().enumerate() {
        runner.run_call(batch, call).await?;
        done += call.steps.len();
        context.report(Event::Progress { done, total });
    }
    Ok(())
}

struct Runner<'a> {
    client: &'a Client,
    context: &'a Context,
    job: &'a Job<'a>,
    /// What the plan was made from.
    planned: &'a Facts,
    outcome: &'a mut Outcome,
    /// For each of the plan's changes, how many of its steps are not done yet.
    steps_left: Vec<usize>,
}

impl Runner<'_> {
    async fn run_call(&mut self, batch: usize, call: &Call) -> Result<()> {
        let selection = self.selection_for(call);
        let stop = &self.context.options.stop;
        // A revoke sets the level below the one that it names. If someone has lowered the level
        // further since the plan was made, the revoke would raise it.
        if call.steps.iter().any(Step::narrows) {
            let fresh = stop.cut_short(read::facts(self.client, &selection)).await?;
            for step in &call.steps {
                checks::check_safe_to_send(step, self.planned, &fresh)?;
            }
        }

        stop.check()?;
        self.outcome.mark_batch(batch, Status::Unknown);
        let answers = send::send(self.client, call, self.planned).await?;
        for (index, answer) in answers.iter().enumerate() {
            self.outcome.mark(batch, index, answer.status());
        }

        let mut after = read::facts(self.client, &selection).await?;
        for (step, answer) in call.steps.iter().zip(&answers) {
            trust_answer_where_hidden(step, answer, &mut after);
        }
        self.verify(batch, call, &answers, &after, &selection)
    }

    /// What to read in order to see whether a call can run, and whether it has.
    fn selection_for(&self, call: &Call) -> Selection {
        let mut selection = Selection::default();
        let mut changes = BTreeSet::new();
        for step in &call.steps {
            changes.insert(step.change);
            selection.principals.insert(step.principal.clone());
            // Leaving a group can suspend relations to any offer.
            selection.includes_all_objects |= matches!(step.edit, Edit::LeaveGroup { .. });
        }
        // A change may have begun in an earlier call, and its proof needs all of its objects.
        for change in changes {
            for &object in &self.job.changes[change].objects {
                selection
                    .objects
                    .insert(object_name(self.job.before, object));
            }
        }
        selection
    }

    /// Marks each step by what the read-back shows, and proves the changes that are now complete.
    fn verify(
        &mut self,
        batch: usize,
        call: &Call,
        answers: &[Answer],
        after: &Facts,
        selection: &Selection,
    ) -> Result<()> {
        let mut completed_changes = Vec::new();
        let mut failures = Vec::new();
        for (index, step) in call.steps.iter().enumerate() {
            if checks::is_done(step, after) {
                self.outcome.mark(batch, index, Status::Done);
                self.steps_left[step.change] -= 1;
                if self.steps_left[step.change] == 0 {
                    completed_changes.push(step.change);
                }
                continue;
            }
            let answer = &answers[index];
            let status = match answer {
                Answer::Accepted | Answer::Rejected(_) => Status::Failed,
                // A request that got no answer may yet arrive.
                Answer::Missing(_) => Status::Unknown,
            };
            self.outcome.mark(batch, index, status);
            failures.push(failure::explain(call, step, answer, after));
        }

        let state = state::from_facts(after, &selection.principals);
        let proof = self.outcome.prove(self.job, completed_changes, &state);
        // The first error decides whether the core tries again, so the final ones go first.
        failures.sort_by_key(|failure| failure.kind() == ErrorKind::Conflict);
        failures.dedup_by(|next, kept| next.headline() == kept.headline());
        failures.truncate(MAX_EXAMPLES);
        Error::all(failures)?;
        proof
    }
}

/// Puts a step's result into `after`, if the server accepted it and no read could show it.
///
/// Juju 4 shows an external user with the level of `everyone@external` if theirs is no higher.
/// Below that level, the controller's word is all the proof that there is.
fn trust_answer_where_hidden(step: &Step, answer: &Answer, after: &mut Facts) {
    let took_effect = match answer {
        Answer::Accepted => true,
        Answer::Rejected(rejection) => rejection.is_duplicate(),
        Answer::Missing(_) => false,
    };
    if took_effect
        && let Edit::SetLevel { object, to, .. } = &step.edit
        && let Some(object) = after.objects.get_mut(object)
        && let Some(shown) = object.maybe_inherited.get(&step.principal)
        && *to <= shown.highest()
    {
        object.maybe_inherited.remove(&step.principal);
        if let Some(level) = *to {
            object
                .levels
                .insert(step.principal.clone(), Privileges::one(level));
        }
    }
}
