//! Applying a plan, and trying again from a fresh read when the system moved under it.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use rustc_hash::FxHashSet;

use super::record::Attempt;
use super::{Consent, Record, TargetRecord, in_order};
use crate::backend::{Job, Outcome, Session};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Action, Change, State};
use crate::options::{Context, Event};
use crate::plan::{Item, Plan, TargetPlan};
use crate::words::count;

const MOST_RETRIES: usize = 6;

impl Plan {
    /// Applies the plan and reads back what it changed. A refusal changes nothing. Any later failure leaves the other
    /// targets running, and its error has the [`Error::record`].
    pub async fn apply(self, consent: &Consent) -> Result<Record> {
        self.check(consent)?;
        let jobs = self.sessions.first().map_or(1, |(_, context)| context.options.jobs);
        let tasks = self
            .targets
            .into_iter()
            .zip(self.sessions)
            .map(|(plan, (session, context))| apply_target(plan, session, context, consent));
        let record = Record::new(in_order(tasks.collect(), jobs).await);
        match Error::all(record.targets().iter().filter_map(|target| target.error().cloned())) {
            Ok(()) => Ok(record),
            Err(error) => Err(error.with_record(record)),
        }
    }
}

async fn apply_target(
    plan: TargetPlan,
    mut session: Box<dyn Session>,
    context: Context,
    consent: &Consent,
) -> TargetRecord {
    context.report(Event::Applying);
    let pauses =
        ExponentialBuilder::new().with_min_delay(Duration::from_millis(20)).with_max_times(MOST_RETRIES).with_jitter();
    let mut pauses = pauses.build();
    let (first, mut result) = attempt(plan, &mut *session, &context).await;
    let mut record = TargetRecord::new(first);
    while let Some(conflict) = result.as_ref().err().filter(|error| error.kind() == ErrorKind::Conflict) {
        // What a fresh read did not mend is no race.
        let Some(pause) = pauses.next().filter(|_| record.disproofs() < 2) else {
            result = Err(conflict.clone().into_failure());
            break;
        };
        context.report(Event::Notice(format!("{}; reading again", conflict.headline())));
        let reading = async {
            tokio::time::sleep(pause).await;
            session.read().await
        };
        let state = context.options.stop.cut_short(reading).await;
        result = match state.and_then(|state| replan(&mut record, &*session, state, consent)) {
            Ok(plan) => {
                let (next, result) = attempt(plan, &mut *session, &context).await;
                record.add(next);
                result
            }
            Err(error) => Err(error),
        };
    }
    context.report(Event::Finished);
    record.finish(result.err().map(|error| error.in_target(&context.target)))
}

async fn attempt(plan: TargetPlan, session: &mut dyn Session, context: &Context) -> (Attempt, Result<()>) {
    let job = Job { before: &plan.before, changes: &plan.changes, script: &plan.script };
    let mut outcome = Outcome::new(&job);
    let result = match context.options.stop.check() {
        _ if plan.is_empty() => Ok(()),
        Ok(()) => session.apply(&job, &mut outcome).await,
        stopped => stopped,
    };
    let attempt = Attempt::new(plan, outcome);
    let unproved = || Error::new(ErrorKind::Failed, "the backend did not prove every change");
    let result = result.and_then(|()| attempt.is_proved().then_some(()).ok_or_else(unproved));
    (attempt, result)
}

/// A plan from a fresh read that does no more than the confirmed one. Objects that are new wait for the next run.
fn replan(record: &mut TargetRecord, session: &dyn Session, state: State, consent: &Consent) -> Result<TargetPlan> {
    let confirmed = record.confirmed();
    let mut postponed = 0;
    let leave_out_new = |state: &State, changes: &mut Vec<Change>| {
        changes.retain_mut(|change| {
            let before = change.objects.len();
            change.objects.retain(|&id| confirmed.before.twin(state, id).is_some());
            postponed += before - change.objects.len();
            before == 0 || !change.objects.is_empty()
        });
    };
    let plan = TargetPlan::new(confirmed.name(), confirmed.backend, &confirmed.sources, session, state, leave_out_new)?;
    let stale = |cause: String| {
        Error::new(ErrorKind::Refused, format!("the system changed during the apply: {cause}"))
            .help("plan and apply again")
    };
    if plan.identity() != confirmed.identity() {
        return Err(stale("another server answers now".to_owned()));
    }
    let agreed: FxHashSet<_> = effects(confirmed).collect();
    if let Some((item, _)) = effects(&plan).find(|effect| !agreed.contains(effect)) {
        return Err(stale(format!(
            "a change for {} on {} {} was not confirmed",
            item.principal, item.kind, item.object
        )));
    }
    Error::all(consent.objections(&plan))?;
    let pending: FxHashSet<_> = effects(&plan).map(|(atom, _)| atom).collect();
    record.settle(|tried, change| {
        change.objects.iter().all(|&id| plan.before.twin(&tried.before, id).is_some())
            && !tried.items(change).flat_map(atoms).any(|atom| pending.contains(&atom))
    });
    if postponed > 0 {
        record.note(format!(
            "{} on objects that appeared during the run wait for the next one",
            count(postponed, "change")
        ));
    }
    Ok(plan)
}

/// The atoms of a plan, each with whether it is a demotion: consent to raise someone to a level is none to lower them.
fn effects(plan: &TargetPlan) -> impl Iterator<Item = (Item, bool)> {
    plan.changes.iter().flat_map(|change| {
        let demotes = matches!(change.action, Action::SetLevel { .. }) && change.narrows();
        plan.items(change).flat_map(atoms).map(move |atom| (atom, demotes))
    })
}

/// The smallest parts of a change, with only what decides whether someone agreed to them.
fn atoms(item: Item) -> Vec<Item> {
    use crate::plan::Operation::{AlterRole, CreateRole};
    let bare = Item { privileges: Vec::new(), from: None, rule: None, reason: "", ..item.clone() };
    let mut atoms: Vec<_> =
        item.privileges.iter().map(|&privilege| Item { privileges: vec![privilege], ..bare.clone() }).collect();
    if item.action == CreateRole {
        // Another apply may have created the role, and not yet have set everything.
        let alter = |(key, value): (&String, &String)| Item {
            action: AlterRole,
            attribute: Some(key.clone()),
            to: Some(value.clone()),
            attributes: Default::default(),
            ..bare.clone()
        };
        atoms.extend(item.attributes.iter().map(alter));
    }
    atoms.extend(item.privileges.is_empty().then_some(bare));
    atoms
}
