//! Running the calls, one at a time: read, write, read back.
//!
//! Juju has no transactions and no compare-and-set. So a call that takes access away is sent only
//! after a fresh read shows what the plan expected. And since an answer may be lost or untrue, it
//! is the read afterwards that decides whether a step is done.
//!
//! A read lists all the users of an object, however few a call changed. So calls that only give,
//! by the same method, are read back together for as long as the controller accepts every step.

mod checks;
mod failure;
mod returned;
mod send;

use std::collections::BTreeSet;

use regrant_core::backend::{Context, Job, Outcome, Privileges, State};
use regrant_core::{Error, ErrorKind, Event, Result, Status};

pub(crate) use self::returned::check_returned_grants;
use self::send::Answer;
use crate::MAX_EXAMPLES;
use crate::connect::Client;
use crate::facts::Facts;
use crate::flavour::Flavour;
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
        returned_users: BTreeSet::new(),
        unverified: Vec::new(),
    };
    let mut done = 0;
    for (batch, call) in calls.iter().enumerate() {
        runner.send(batch, call).await?;
        if !runner.can_wait_for(calls.get(batch + 1)) {
            runner.read_back().await?;
        }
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
    /// The users who were created or enabled so far, and may have grants that the plan did not see.
    returned_users: BTreeSet<String>,
    /// The calls that have been sent, and not yet read back.
    unverified: Vec<Sent<'a>>,
}

/// A call, with the controller's answer to each of its steps.
struct Sent<'a> {
    batch: usize,
    call: &'a Call,
    answers: Vec<Answer>,
}

impl<'a> Runner<'a> {
    async fn send(&mut self, batch: usize, call: &'a Call) -> Result<()> {
        let stop = &self.context.options.stop;
        // A revoke sets the level below the one that it names. If someone has lowered the level
        // further since the plan was made, the revoke would raise it.
        if call.narrows() {
            let fresh = stop.cut_short(self.read_before(call)).await?;
            for step in &call.steps {
                checks::check_safe_to_send(step, self.planned, &fresh)?;
            }
        }

        stop.check()?;
        let environment = &self.context.options.environment;
        self.outcome.mark_batch(batch, Status::Unknown);
        let answers = send::send(self.client, call, self.planned, environment).await?;
        for (index, answer) in answers.iter().enumerate() {
            self.outcome.mark(batch, index, answer.status());
        }
        self.unverified.push(Sent {
            batch,
            call,
            answers,
        });
        Ok(())
    }

    /// Whether the last call can be read back together with the `next`.
    fn can_wait_for(&self, next: Option<&Call>) -> bool {
        let (Some(last), Some(next)) = (self.unverified.last(), next) else {
            return false;
        };
        let mut answers = last.answers.iter();
        answers.all(|answer| matches!(answer, Answer::Accepted))
            && last.call.method == next.method
            && !last.call.narrows()
            && !next.narrows()
            && self.context.options.stop.check().is_ok()
    }

    async fn read_back(&mut self) -> Result<()> {
        let sent = std::mem::take(&mut self.unverified);
        let selection = self.selection_for(sent.iter().flat_map(|sent| &sent.call.steps));
        let mut after = read::facts(self.client, &selection).await?;
        for Sent { call, answers, .. } in &sent {
            for (step, answer) in call.steps.iter().zip(answers) {
                trust_answer_where_hidden(step, answer, &mut after);
            }
        }
        self.verify(&sent, &after, &selection)
    }

    /// Reads what the call changes, and the live relations that it could stop.
    async fn read_before(&self, call: &Call) -> Result<Facts> {
        let at_stake =
            BTreeSet::from_iter(call.steps.iter().flat_map(|step| &step.offers_at_stake));
        let mut selection = self.selection_for(&call.steps);
        for offer in &at_stake {
            selection.add_object(offer);
        }
        let mut fresh = read::facts(self.client, &selection).await?;
        if fresh.flavour == Flavour::Jaas {
            read::add_relations(self.client, at_stake, &mut fresh).await?;
        }
        Ok(fresh)
    }

    /// What to read in order to see whether some steps can run, and whether they have.
    fn selection_for<'s>(&self, steps: impl IntoIterator<Item = &'s Step>) -> Selection {
        let mut selection = Selection::empty(self.planned.flavour);
        let mut changes = BTreeSet::new();
        for step in steps {
            changes.insert(step.change);
            selection.principals.insert(step.principal.clone());
            selection.principals.extend(step.group().map(String::from));
        }
        // A change may have begun in an earlier call, and its proof needs all of its objects.
        for change in changes {
            for &object in &self.job.changes[change].objects {
                let name = object_name(self.job.before, object);
                let planned = self.planned.objects.get(&name);
                selection.detects_truncation |= planned.is_some_and(|object| object.is_truncated);
                selection.add_object(&name);
            }
        }
        selection
    }

    /// Marks each step by what the read-back shows, and proves the changes that are now complete.
    fn verify(&mut self, sent: &[Sent<'_>], after: &Facts, selection: &Selection) -> Result<()> {
        let mut state = state::from_facts(after, &selection.principals);
        let mut completed_changes = Vec::new();
        let mut failures = Vec::new();
        for &Sent {
            batch,
            call,
            ref answers,
        } in sent
        {
            for (index, (step, answer)) in call.steps.iter().zip(answers).enumerate() {
                if checks::is_done(step, answer, after) {
                    self.outcome.mark(batch, index, Status::Done);
                    self.note_done(step, &mut state);
                    if self.steps_left[step.change] == 0 {
                        completed_changes.push(step.change);
                    }
                    continue;
                }
                let status = match answer {
                    Answer::Accepted | Answer::Rejected(_) => Status::Failed,
                    // A request that got no answer may yet arrive.
                    Answer::Missing(_) => Status::Unknown,
                };
                self.outcome.mark(batch, index, status);
                let has_returned = self.returned_users.contains(&step.principal);
                let cause = self.job.changes[step.change].cause;
                match failure::reason_to_go_on(step, cause, answer, has_returned, after) {
                    Some(reason) => self.outcome.give_up(step.change, reason),
                    None => failures.push(failure::explain(call, step, answer, after)),
                }
            }
        }

        let proof = self.outcome.prove(self.job, completed_changes, &state);
        // The first error decides whether the core tries again, so the final ones go first.
        failures.sort_by_key(|failure| failure.kind() == ErrorKind::Conflict);
        failures.dedup_by(|next, kept| next.headline() == kept.headline());
        failures.truncate(MAX_EXAMPLES);
        Error::all(failures)?;
        proof
    }

    /// `after` is the state that was read back.
    fn note_done(&mut self, step: &Step, after: &mut State) {
        self.steps_left[step.change] -= 1;
        if step.brings_user_back() {
            self.returned_users.insert(step.principal.clone());
        }
        // No call shows a password, so the controller's word has to do.
        if let Some(source) = step.password() {
            let user = after.intern(&step.principal);
            after.principal_mut(user).set(source.key(), source.label());
            self.outcome.cannot_prove(step.change);
        }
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
