//! Applying a plan: in its turn, from a fresh read, and again when the system moved under it.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use tracing::{Instrument, debug, debug_span, info_span, instrument};

use super::read::{connect, in_order, read};
use super::record::Attempt;
use super::replan::{Scrutiny, replan};
use super::{Consent, Plan, Record, TargetRecord};
use crate::backend::{AnySession, AnySnapshot, Job, Outcome, ReadRequest};
use crate::error::{Error, ErrorKind, Result};
use crate::options::{Context, Event};
use crate::plan::{Planned, Planner, TargetPlan};
use crate::policy::{NamedTarget, Policy};

const MOST_RETRIES: usize = 6;

impl Plan {
    /// Applies the plan and reads back what it changed. Each target is first read again, and goes
    /// on only if its changes and their effects are still those of this plan.
    ///
    /// A refusal by [`Plan::check`] changes nothing. Any later failure leaves the other targets
    /// running, and its error has the [`Error::record`].
    #[instrument(skip_all)]
    pub async fn apply(mut self, consent: &Consent) -> Result<Record> {
        self.set_aside(self.check(consent));
        self.check(consent)?;

        let mut tasks = Vec::new();
        for target in &self.policy.targets {
            let Some(plan) = self.targets.iter().find(|plan| plan.name() == target.name) else {
                continue;
            };
            let applier = Applier {
                policy: &self.policy,
                target,
                context: Context::new(&self.options, &target.name),
                consent,
                scrutiny: scrutiny(plan, &self.targets),
                record: TargetRecord::new(plan.clone()),
            };
            let task = applier.run(self.handover.sessions.remove(&target.name));
            tasks.push(task.instrument(info_span!("target", name = target.name)));
        }
        // The records have taken the plans over.
        drop(self.targets);

        let targets = in_order(tasks, self.options.jobs).await;
        let record = Record::new(&self.policy, targets, self.failures);
        match Error::all(record.errors().cloned()) {
            Ok(()) => Ok(record),
            Err(error) => Err(error.with_record(record)),
        }
    }
}

/// Another target's changes on the same server shift this one's effects.
fn scrutiny(plan: &TargetPlan, all: &[TargetPlan]) -> Scrutiny {
    if all
        .iter()
        .any(|other| !other.is_empty() && other.shares_server_with(plan))
    {
        Scrutiny::WhatIsKept
    } else {
        Scrutiny::EveryEffect
    }
}

/// The apply on one target.
struct Applier<'a> {
    policy: &'a Policy,
    target: &'a NamedTarget,
    context: Context,
    consent: &'a Consent,
    scrutiny: Scrutiny,
    record: TargetRecord,
}

impl Applier<'_> {
    async fn run(mut self, session: Option<AnySession>) -> TargetRecord {
        self.context.report(Event::Applying);
        if !self.record.confirmed().is_empty()
            && let Err(error) = self.converge(session).await
        {
            self.record.fail(error.in_target(&self.target.name));
        }
        self.context.report(Event::Finished);
        self.record
    }

    async fn converge(&mut self, session: Option<AnySession>) -> Result<()> {
        let stop = self.context.options.stop.clone();
        let mut session = match session {
            Some(session) => session,
            None => {
                stop.cut_short(connect(&self.target.target, &self.context))
                    .await?
            }
        };
        stop.check()?;
        session
            .take_turn()
            .instrument(debug_span!("take_turn"))
            .await?;

        let mut pauses = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(20))
            .with_max_times(MOST_RETRIES)
            .with_jitter()
            .build();
        let request = ReadRequest {
            needs_dependencies: true,
            ..ReadRequest::default()
        };
        loop {
            // Even a plan of a moment ago may have been overtaken, by an apply that had its turn
            // in between.
            let snapshot = stop.cut_short(read(&mut session, &request)).await?;
            let planner = Planner {
                target: self.target,
                sources: &self.policy.sources,
                snapshot: &snapshot,
                options: &self.context.options,
            };
            let planned = replan(&mut self.record, planner, self.consent, self.scrutiny)?;

            let conflict = match self.attempt(&mut session, snapshot, planned).await {
                Err(error) if error.kind() == ErrorKind::Conflict => error,
                other => return other,
            };
            // A mismatch that a fresh read did not mend is no race.
            let pause = match pauses.next() {
                Some(pause) if self.record.disproofs() < 2 => pause,
                _ => return Err(conflict.into_failure()),
            };
            debug!(?pause, "the system changed under the apply");
            self.context.report(Event::Notice(format!(
                "{}; reading again",
                conflict.headline()
            )));
            stop.cut_short(sleep(pause)).await?;
        }
    }

    /// Runs one fresh plan, and records what became of it.
    async fn attempt(
        &mut self,
        session: &mut AnySession,
        snapshot: AnySnapshot,
        planned: Planned,
    ) -> Result<()> {
        let Planned { plan, steps } = planned;
        let job = Job {
            before: plan.before(),
            changes: plan.diff.changes(),
        };
        let mut outcome = Outcome::new(&plan.script, job.changes);

        let mut result = Ok(());
        if !plan.is_empty() {
            result = self.context.options.stop.check();
            if result.is_ok() {
                let running = session.apply(&job, &snapshot, &steps, &mut outcome);
                result = running.instrument(debug_span!("run")).await;
            }
        }

        let attempt = Attempt::new(plan, outcome);
        if result.is_ok() && !attempt.is_finished() {
            result = Err(Error::new(
                ErrorKind::Failed,
                "the backend did not prove every change",
            ));
        }
        self.record.add(attempt);
        result
    }
}

async fn sleep(pause: Duration) -> Result<()> {
    tokio::time::sleep(pause).await;
    Ok(())
}
