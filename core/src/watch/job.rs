//! What the two kinds of job share: planning one target, applying, and making one kind of removal.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::Timestamp;
use tokio::sync::SemaphorePermit;

use super::admission::{self, Case, ClosedCase, Ruling};
use super::fleet::{Id, Lane, Seat};
use super::passwords::KnownPasswords;
use super::round::Round;
use super::{Assignment, Host, RemovalRun, Report, RequestStatus, Waker};
use crate::error::{Error, ErrorKind, Result};
use crate::model::Cause;
use crate::options::{Removal, Stop, system_time};
use crate::plan::TargetPlan;
use crate::policy::{NamedTarget, Policy};
use crate::run::{Consent, Plan};

/// One job on one target.
pub(super) struct Job<'a> {
    pub host: &'a dyn Host,
    pub assignment: Arc<Assignment>,
    pub waker: Waker,
    /// How many wakes there had been when the host was asked for the assignment.
    pub wakes_seen: u64,
    pub closed_cases: Vec<ClosedCase>,
    pub passwords: KnownPasswords,
    pub round: Arc<Round<'a>>,
    /// As the round loaded it, with its directories unread.
    pub target: NamedTarget,
    pub seat: Arc<Seat>,
    /// The seat's announcement of a new policy, if the job is the answer to one.
    pub announcement: Option<Id>,
    pub lane: Lane,
    /// Ends the job at any point but during an apply.
    pub interrupt: Stop,
    /// Set once a whole run has begun to apply.
    pub is_applying: Arc<AtomicBool>,
    /// Ends an apply too, when the whole watch stops.
    pub stop: Stop,
}

/// How much of a target's policy a plan covers.
#[derive(Clone, Copy)]
pub(super) enum Extent<'r> {
    /// All of it. The `rotated` roles also get their passwords set.
    Whole {
        rotated: &'r [String],
    },
    Only(Removal),
}

/// What a plan showed of the policy's expiries.
#[derive(Clone, Copy)]
pub(super) struct Sighting {
    /// The moment at which they were judged.
    pub at: Timestamp,
    /// How many had not been carried out.
    pub overdue: usize,
}

impl Sighting {
    pub fn of(plan: &TargetPlan, at: Timestamp) -> Self {
        let mut overdue = BTreeSet::new();
        for change in plan.diff.changes().iter().chain(&plan.abandoned_expiries) {
            if let Cause::Expired(entry) = change.cause
                && plan.diff.request_behind(change).is_none()
            {
                overdue.insert((entry, change.principal));
            }
        }
        Self {
            at,
            overdue: overdue.len(),
        }
    }
}

/// What an apply did.
pub(super) struct Applied {
    /// How many changes it may have made.
    pub changes: usize,
    pub incomplete: Vec<String>,
    pub result: Result<()>,
}

/// A run that makes one kind of removal.
pub(super) struct Removed {
    pub run: RemovalRun,
    /// The plan, if it got that far.
    pub plan: Option<TargetPlan>,
}

impl Removed {
    /// Whether it has failed, or left something that it was to take away.
    pub fn is_held_up(&self) -> bool {
        self.run.error.is_some() || !self.run.incomplete.is_empty()
    }
}

impl Job<'_> {
    pub fn report(&self, report: Report<'_>) {
        self.host.report(&self.assignment, report);
    }

    pub fn report_request(&self, status: &RequestStatus) {
        self.report(Report::Request(status));
    }

    /// Fails only if the job is interrupted.
    pub async fn wait_for<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        self.interrupt.cut_short(async { Ok(work.await) }).await
    }

    /// Fails as an interruption if the job must change nothing more. The loop takes wakes in at its
    /// own pace, so the last word before a change is the host's.
    pub fn check_is_current(&self) -> Result<()> {
        if self.waker.count() != self.wakes_seen {
            let latest = self.host.assignment();
            if latest.outdates(&self.assignment, &self.target.name) {
                self.interrupt.request();
            }
        }
        self.interrupt.check()
    }

    /// From here on, a new assignment lets the run verify its changes and report them.
    pub fn begin_to_apply(&self) -> Result<()> {
        self.check_is_current()?;
        self.is_applying.store(true, Ordering::Relaxed);
        Ok(())
    }

    pub async fn turn(&self) -> Result<Option<SemaphorePermit<'_>>> {
        self.wait_for(self.seat.fleet.turn(self.lane)).await
    }

    /// This target as `policy` has it, which is the round's with more people.
    pub fn target_in<'p>(&'p self, policy: &'p Policy) -> &'p NamedTarget {
        policy.target(&self.target.name).unwrap_or(&self.target)
    }

    /// Judges the target's requests, and reports those that need no look at the server.
    pub fn open_cases(&self, policy: &Policy, now: Timestamp) -> Vec<Case> {
        let target = self.target_in(policy);
        let mut cases = Vec::new();
        for request in self.assignment.requests_on(&target.name) {
            // To end it once more would cut the connections that have been opened since.
            if let Some(closed) = self.closed_cases.iter().find(|it| it.is_about(request)) {
                self.report_request(&closed.status);
                continue;
            }
            match admission::rule(request, target, &self.assignment.mode, now) {
                Ruling::Open(case) => cases.push(*case),
                Ruling::Settled(status) => self.report_request(&status),
            }
        }
        cases
    }

    /// Plans the target as of `now`, with the memberships of `cases`.
    pub async fn plan(
        &self,
        policy: &Policy,
        cases: &[Case],
        extent: Extent<'_>,
        now: Timestamp,
    ) -> Result<Plan> {
        let mut target = self.target_in(policy).clone();
        target.requested = cases.iter().map(|case| case.membership.clone()).collect();
        let mut options = self.assignment.options.clone();
        options.now = system_time(now);
        options.only.clear();
        options.rotate_passwords.clear();
        match extent {
            Extent::Whole { rotated } => options.rotate_passwords.extend_from_slice(rotated),
            Extent::Only(removal) => options.only.push(removal),
        }
        options.keep_going = false;
        options.stop = self.stop.clone();
        let policy = policy.with_sole_target(target);
        self.interrupt.cut_short(policy.plan(&options)).await
    }

    /// Applies `plan`, and reports its record.
    pub async fn apply(&self, plan: Plan, consent: &Consent) -> Applied {
        let is_empty = plan.is_empty();
        let result = plan.apply(consent).await;
        let record = match &result {
            Ok(record) => Some(record),
            Err(error) => error.record(),
        };
        if let Some(record) = record.filter(|_| !is_empty) {
            self.report(Report::Applied(record));
        }

        let mut changes = 0;
        let mut incomplete = Vec::new();
        for target in record.iter().flat_map(|record| record.targets()) {
            incomplete.extend_from_slice(target.incomplete());
            for recorded in target.grouped_changes() {
                if recorded.status.left_a_trace() {
                    changes += recorded.change.objects.len().max(1);
                }
            }
        }
        Applied {
            changes,
            incomplete,
            result: result.map(drop),
        }
    }

    /// Makes one kind of removal, whatever else is wrong, and reports it. The caller has the turn.
    pub async fn remove(
        &self,
        removal: Removal,
        policy: &Policy,
        cases: &[Case],
        now: Timestamp,
    ) -> Removed {
        // A request that is not granted yet must not keep anyone in a role, and one that cannot be
        // ended must hold up no other kind of removal.
        let counts = |case: &&Case| match case.ending {
            Some(_) => removal == Removal::Requested,
            None => !case.is_new(),
        };
        let cases = Vec::from_iter(cases.iter().filter(counts).cloned());
        let mut run = RemovalRun {
            target: self.target.name.clone(),
            removal,
            applied: 0,
            incomplete: Vec::new(),
            error: None,
        };
        let mut seen = None;
        let planned = match removal {
            Removal::Offboarded => self.plan_offboarding(policy, &cases, now, &mut run).await,
            _ => self.plan(policy, &cases, Extent::Only(removal), now).await,
        };
        match planned {
            Ok(plan) => {
                seen = plan.targets().first().cloned();
                // The limit guards against a mistaken policy, and must not keep a leaver in.
                let consent = self.assignment.consent.clone().max_revokes(usize::MAX);
                let applied = self.apply(plan, &consent).await;
                run.applied = applied.changes;
                run.incomplete.extend(applied.incomplete);
                run.error = applied.result.err();
            }
            Err(error) => run.error = Some(error),
        }
        if !run.error.as_ref().is_some_and(is_interruption) {
            self.report(Report::Removed(&run));
        }
        Removed { run, plan: seen }
    }

    /// Two targets that share the role of `logins` each take the other's people for dropouts. Only
    /// those whom the policy offboards by name then lose their access, and `run` says so.
    async fn plan_offboarding(
        &self,
        policy: &Policy,
        cases: &[Case],
        now: Timestamp,
        run: &mut RemovalRun,
    ) -> Result<Plan> {
        let only = Extent::Only(Removal::Offboarded);
        let mut plan = self.plan(policy, cases, only, now).await?;
        let rival = plan.targets().first().and_then(|ours| {
            let mode = &self.assignment.mode;
            self.seat
                .find_rival(ours, mode, |theirs| theirs.loses_logins_to(&ours.diff))
        });
        if let Some(rival) = rival {
            drop(plan);
            run.incomplete.push(format!(
                "nobody drops out of `logins` while {rival}, on the same server, disputes them"
            ));
            let mut target = self.target_in(policy).clone();
            target.spares_dropouts = true;
            let policy = policy.with_sole_target(target);
            plan = self.plan(&policy, cases, only, now).await?;
        }
        self.check_is_current()?;
        Ok(plan)
    }
}

pub(super) fn is_interruption(error: &Error) -> bool {
    error.kind() == ErrorKind::Stopped
}
