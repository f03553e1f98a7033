//! Running the calls: read, write, read back, one bulk call at a time.

use regrant_core::backend::{Context, Job, Outcome, Privileges, State};
use regrant_core::{Error, ErrorKind, Event, Result, Status};
use serde::de::IgnoredAny;

use crate::SHOWN;
use crate::connect::{CallError, Client, Facade, Flavour, Rejection};
use crate::kinds::{self, CLOUD, CONSUME, OFFER};
use crate::names::{self, EVERYONE, Name};
use crate::read::{self, Estate, Item, Reach, Results};
use crate::script::{Call, Edit, Step};

/// What the controller said of one step.
#[derive(Clone)]
enum Answer {
    Accepted,
    Rejected(Rejection),
    Lost(String),
}

pub(crate) struct Run<'a> {
    pub client: &'a Client,
    pub context: &'a Context,
    /// What the plan was made from.
    pub planned: &'a Estate,
    pub job: &'a Job<'a>,
}

impl Run<'_> {
    /// The calls are the script's batches, and their steps its statements.
    pub async fn apply(&self, calls: &[Call], outcome: &mut Outcome) -> Result<()> {
        let mut steps_left = vec![0_usize; self.job.changes.len()];
        calls
            .iter()
            .flat_map(|call| &call.steps)
            .for_each(|step| steps_left[step.change] += 1);
        let (mut done, total) = (0, steps_left.iter().sum());
        for (batch, call) in calls.iter().enumerate() {
            let reach = self.reach(call);
            if call.steps.iter().any(Step::takes) {
                // There is no compare-and-set, and a revoke that was planned on a level since lowered raises it.
                let fresh = self
                    .context
                    .options
                    .stop
                    .cut_short(read::read(self.client, &reach))
                    .await?;
                call.steps
                    .iter()
                    .try_for_each(|step| self.check_fresh(step, &fresh))?;
            }
            self.context.options.stop.check()?;
            outcome.mark_batch(batch, Status::Unknown);
            let answers = self.send(call).await?;
            answers
                .iter()
                .enumerate()
                .for_each(|(at, answer)| outcome.mark(batch, at, answer.status()));

            let (after, state) = self.read_back(call, &answers, &reach).await?;
            let (mut finished, mut failures) = (Vec::new(), Vec::new());
            for (at, (step, answer)) in call.steps.iter().zip(&answers).enumerate() {
                if is_done(step, &after) {
                    outcome.mark(batch, at, Status::Done);
                    steps_left[step.change] -= 1;
                    finished.extend((steps_left[step.change] == 0).then_some(step.change));
                } else {
                    // A request that got no answer may yet arrive.
                    outcome.mark(batch, at, answer.status().max(Status::Failed));
                    failures.push(self.failure(call, step, answer, &after));
                }
            }
            let proof = outcome.prove(self.job, finished, &state);
            failures.sort_by_key(|failure| failure.kind() == ErrorKind::Conflict);
            failures.dedup_by(|next, kept| next.headline() == kept.headline());
            Error::all(failures.into_iter().take(SHOWN)).and(proof)?;
            done += call.steps.len();
            self.context.report(Event::Progress { done, total });
        }
        Ok(())
    }

    /// What shows whether a call can run, and whether it has. A change may have begun in an earlier call, and its proof
    /// needs all of its objects.
    fn reach(&self, call: &Call) -> Reach {
        let mut changes: Vec<usize> = call.steps.iter().map(|step| step.change).collect();
        changes.dedup();
        let objects = changes
            .into_iter()
            .flat_map(|change| &self.job.changes[change].objects);
        Reach {
            // Leaving a group can stop relations to any offer.
            is_everything: call
                .steps
                .iter()
                .any(|step| matches!(step.edit, Edit::Leave { .. })),
            is_thorough: false,
            objects: objects
                .map(|&object| read::name_of(self.job.before, object))
                .collect(),
            principals: call
                .steps
                .iter()
                .map(|step| step.principal.clone())
                .collect(),
        }
    }

    fn check_fresh(&self, step: &Step, fresh: &Estate) -> Result<()> {
        let conflict = |message| Err(Error::new(ErrorKind::Conflict, message));
        if !is_as_planned(step, fresh) {
            return conflict(format!(
                "something has changed since the plan was made: {}",
                shown(step, fresh)
            ));
        }
        let may_suspend = |offer: &Name| match &step.edit {
            Edit::Move {
                object, to: kept, ..
            }
            | Edit::RemoveTuple { object, kept, .. } => object == offer && *kept < Some(CONSUME),
            edit => matches!(edit, Edit::Leave { .. }),
        };
        for (offer, found) in fresh.objects.iter().filter(|(offer, _)| may_suspend(offer)) {
            let known = self
                .planned
                .objects
                .get(offer)
                .and_then(|found| found.relations.as_deref())
                .unwrap_or_default();
            let mut new = found
                .relations
                .iter()
                .flatten()
                .filter(|relation| !known.contains(relation));
            if let Some(relation) = new.find(|relation| {
                relation.user == step.principal || fresh.flavour() == Flavour::Jaas
            }) {
                return conflict(format!(
                    "{} has made a relation to {offer} since the plan was made",
                    relation.user
                ));
            }
        }
        Ok(())
    }

    async fn send(&self, call: &Call) -> Result<Vec<Answer>> {
        let reply = self
            .client
            .once::<Results<Item<IgnoredAny>>>(call.facade, call.method, &call.params(self.planned))
            .await;
        let for_all = match reply {
            Ok(Results { results }) if results.len() == call.steps.len() => {
                return Ok(results
                    .into_iter()
                    .map(|item| item.error.map_or(Answer::Accepted, Answer::Rejected))
                    .collect());
            }
            // JAAS answers for the call as a whole.
            Ok(_) if call.facade == Facade::JIMM => Answer::Accepted,
            Ok(Results { results }) => Answer::Lost(format!(
                "{} results came for {} items",
                results.len(),
                call.steps.len()
            )),
            Err(CallError::Rejected(rejection)) => Answer::Rejected(rejection),
            Err(CallError::Lost(cause)) => Answer::Lost(cause),
            Err(CallError::Fatal(error)) => return Err(error),
        };
        Ok(vec![for_all; call.steps.len()])
    }

    async fn read_back(
        &self,
        call: &Call,
        answers: &[Answer],
        reach: &Reach,
    ) -> Result<(Estate, State)> {
        let mut after = read::read(self.client, reach).await?;
        for (step, answer) in call.steps.iter().zip(answers) {
            let Edit::Move { object, to, .. } = &step.edit else {
                continue;
            };
            let Some(found) = after.objects.get_mut(object) else {
                continue;
            };
            // Under a level that `everyone@external` has, the controller's word is all the proof that there is.
            let is_taken = matches!(answer, Answer::Accepted)
                || matches!(answer, Answer::Rejected(rejection) if rejection.is_duplicate());
            if is_taken
                && found
                    .inherited
                    .get(&step.principal)
                    .is_some_and(|shown| *to <= shown.highest())
            {
                found.inherited.remove(&step.principal);
                found
                    .levels
                    .extend(to.map(|to| (step.principal.clone(), Privileges::one(to))));
            }
        }
        let state = read::to_state(&after, reach);
        Ok((after, state))
    }

    /// A Conflict makes the core plan again from a fresh read, which is of no use against a refusal that would stand.
    fn failure(&self, call: &Call, step: &Step, answer: &Answer, after: &Estate) -> Error {
        let (command, flavour) = (step.command(None), after.flavour());
        let on = |kind| step.object().is_some_and(|object| object.kind == kind);
        match answer {
            Answer::Lost(cause) => Error::new(
                ErrorKind::Conflict,
                format!("{} was not answered: {cause}", call.method),
            ),
            Answer::Accepted => {
                let message = format!(
                    "the controller reported success for `{command}`, but {}",
                    shown(step, after)
                );
                if flavour == Flavour::Juju4
                    && on(CLOUD)
                    && step.takes()
                    && names::is_external(&step.principal)
                {
                    let help = format!(
                        "Juju 4 shows what {EVERYONE} has on a cloud as each external user's own; revoke that by hand, or list the user"
                    );
                    return Error::new(ErrorKind::Failed, message).help(help);
                }
                Error::new(ErrorKind::Conflict, message)
            }
            Answer::Rejected(rejection) => {
                // One tuple that someone else has changed fails a whole call to JAAS.
                let suspects = if flavour == Flavour::Jaas {
                    &call.steps
                } else {
                    std::slice::from_ref(step)
                };
                let is_race = rejection.is_passing()
                    || suspects.iter().any(|step| !is_as_planned(step, after));
                let kind = if is_race {
                    ErrorKind::Conflict
                } else {
                    ErrorKind::Failed
                };
                let error = Error::new(kind, format!("`{command}` failed: {}", rejection.message));
                match rejection.is_duplicate() && !is_race && on(OFFER) {
                    true => error.help("the controller holds a grant that it does not list; Juju 3 cuts an offer's users short at a removed user"),
                    false => error,
                }
            }
        }
    }
}

impl Answer {
    fn status(&self) -> Status {
        match self {
            Self::Accepted => Status::Done,
            Self::Rejected(_) => Status::Failed,
            Self::Lost(_) => Status::Unknown,
        }
    }
}

/// What the step's principal holds on its object, unless that has gone or can no longer be read.
fn held(step: &Step, estate: &Estate) -> Option<Privileges> {
    Some(
        estate
            .objects
            .get(step.object()?)
            .filter(|found| found.is_administered)?
            .held(&step.principal),
    )
}

fn is_member(step: &Step, set: &str, estate: &Estate) -> bool {
    estate.sets.get(set).is_some_and(|members| {
        members
            .as_ref()
            .is_none_or(|members| members.contains(&step.principal))
    })
}

fn is_as_planned(step: &Step, estate: &Estate) -> bool {
    let held = held(step, estate);
    match &step.edit {
        Edit::Move { from, .. } => held.is_some_and(|held| held.highest() == *from),
        Edit::AddTuple { level, .. } => {
            held.is_some_and(|held| !held.contains(Privileges::one(*level)))
        }
        Edit::RemoveTuple { level, kept, .. } => {
            held.is_some_and(|held| held.contains(Privileges::one(*level) | kinds::stored(*kept)))
        }
        Edit::Leave { set } => is_member(step, set, estate),
        Edit::Disable => !estate.is_disabled(&step.principal) && !estate.lacks(&step.principal),
    }
}

fn is_done(step: &Step, estate: &Estate) -> bool {
    let held = held(step, estate);
    match &step.edit {
        Edit::Move { object, to, .. } => {
            let is_unsure = estate
                .objects
                .get(object)
                .is_some_and(|found| found.inherited.contains_key(&step.principal));
            !is_unsure && held.is_some_and(|held| held.highest() == *to)
        }
        Edit::AddTuple { level, .. } => {
            held.is_some_and(|held| held.contains(Privileges::one(*level)))
        }
        Edit::RemoveTuple { level, .. } => {
            held.is_some_and(|held| !held.contains(Privileges::one(*level)))
        }
        Edit::Leave { set } => !is_member(step, set, estate),
        Edit::Disable => estate.is_disabled(&step.principal),
    }
}

/// How things stand with what a step is about, in words.
fn shown(step: &Step, estate: &Estate) -> String {
    let who = &step.principal;
    let is = |holds: bool| if holds { "is" } else { "is not" };
    match (&step.edit, step.object(), held(step, estate)) {
        (_, Some(object), Some(held)) => {
            format!(
                "{who} holds {} on {object}",
                kinds::level_name(object.kind, held.highest())
            )
        }
        (_, Some(object), None) => format!("{object} is gone"),
        (Edit::Leave { set }, ..) => format!("{who} {} in {set}", is(is_member(step, set, estate))),
        _ if estate.lacks(who) => format!("{who} is gone"),
        _ => format!("{who} {} disabled", is(estate.is_disabled(who))),
    }
}
