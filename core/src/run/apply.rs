//! Applying a plan: in its turn, from a fresh read, and again when the system moved under it.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

use super::record::Attempt;
use super::replan::{Scrutiny, replan};
use super::{Consent, Login, Record, TargetRecord, in_order};
use crate::backend::{Job, Outcome, Session};
use crate::error::{Error, ErrorKind, Result};
use crate::options::{Context, Event};
use crate::plan::{Plan, TargetPlan};

const MOST_RETRIES: usize = 6;

impl Plan {
    /// Applies the plan and reads back what it changed. Each target is first read again, and goes on only if its
    /// changes and their effects are still those of this plan.
    ///
    /// A refusal by [`Plan::check`] changes nothing. Any later failure leaves the other targets running, and its error
    /// has the [`Error::record`].
    pub async fn apply(mut self, consent: &Consent) -> Result<Record> {
        self.set_aside(self.check(consent));
        self.check(consent)?;
        let mut scrutinies = Vec::new();
        for plan in &self.targets {
            let mut changing = self
                .targets
                .iter()
                .filter(|other| other.name != plan.name && !other.is_empty());
            let shares_server = changing.any(|other| other.server() == plan.server());
            scrutinies.push(if shares_server {
                Scrutiny::WhatIsKept
            } else {
                Scrutiny::EveryEffect
            });
        }
        let mut tasks = Vec::new();
        for ((plan, login), scrutiny) in self.targets.into_iter().zip(self.logins).zip(scrutinies) {
            tasks.push(apply_target(plan, login, consent, scrutiny));
        }
        let record = Record::new(in_order(tasks, self.options.jobs).await, self.failures);
        match Error::all(record.errors().cloned()) {
            Ok(()) => Ok(record),
            Err(error) => Err(error.with_record(record)),
        }
    }
}

async fn apply_target(
    plan: TargetPlan,
    login: Login,
    consent: &Consent,
    scrutiny: Scrutiny,
) -> TargetRecord {
    let context = login.context.clone();
    context.report(Event::Applying);
    let mut record = TargetRecord::new(plan);
    let result = if record.confirmed().is_empty() {
        Ok(())
    } else {
        converge(&mut record, login, consent, scrutiny).await
    };
    context.report(Event::Finished);
    record.finish(result.err().map(|error| error.in_target(&context.target)))
}

async fn converge(
    record: &mut TargetRecord,
    login: Login,
    consent: &Consent,
    scrutiny: Scrutiny,
) -> Result<()> {
    let Login {
        target,
        context,
        session,
    } = login;
    let stop = &context.options.stop;
    let mut session = match session {
        Some(session) => session,
        None => {
            stop.cut_short(target.target.connect(context.clone()))
                .await?
        }
    };
    stop.check()?;
    session.take_turn().await?;
    let pauses = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(20))
        .with_max_times(MOST_RETRIES)
        .with_jitter();
    let mut pauses = pauses.build();
    loop {
        // Even a plan of a moment ago may have been overtaken, by an apply that had its turn in between.
        let state = stop.cut_short(session.read()).await?;
        let plan = replan(record, &*session, state, &context, consent, scrutiny)?;
        let (attempt, result) = attempt(plan, &mut *session, &context).await;
        record.add(attempt);
        let conflict = match result {
            Err(error) if error.kind() == ErrorKind::Conflict => error,
            other => return other,
        };
        // What a fresh read did not mend is no race.
        let Some(pause) = pauses.next().filter(|_| record.disproofs() < 2) else {
            return Err(conflict.into_failure());
        };
        context.report(Event::Notice(format!(
            "{}; reading again",
            conflict.headline()
        )));
        let pausing = async {
            tokio::time::sleep(pause).await;
            Ok(())
        };
        stop.cut_short(pausing).await?;
    }
}

async fn attempt(
    plan: TargetPlan,
    session: &mut dyn Session,
    context: &Context,
) -> (Attempt, Result<()>) {
    let job = Job {
        before: &plan.before,
        changes: &plan.changes,
        script: &plan.script,
    };
    let mut outcome = Outcome::new(&job);
    let result = match context.options.stop.check() {
        _ if plan.is_empty() => Ok(()),
        Ok(()) => session.apply(&job, &mut outcome).await,
        stopped => stopped,
    };
    let attempt = Attempt::new(plan, outcome);
    let unproved = || Error::new(ErrorKind::Failed, "the backend did not prove every change");
    let result = result.and_then(|()| attempt.is_finished().then_some(()).ok_or_else(unproved));
    (attempt, result)
}
