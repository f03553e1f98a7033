//! The job that plans a target's whole policy, and applies it if it may.

use std::collections::BTreeSet;

use jiff::Timestamp;
use tokio::time::Instant;

use super::admission::Case;
use super::digest::digest;
use super::job::{Job, Sighting, is_interruption};
use super::{Grant, Mode, RequestState, Run, Verdict};
use crate::error::{Error, ErrorKind, Result};
use crate::options::Removal;
use crate::plan::TargetPlan;
use crate::policy::Policy;
use crate::run::Plan;
use crate::words::count;

/// What came of a whole run.
pub(super) struct WholeOutcome {
    pub run: Run,
    pub sighting: Option<Sighting>,
    /// Whether it has left something that a deadline job may be able to end.
    pub leaves_deadlines: bool,
    /// Whether leavers lost access after the plan was made.
    pub is_outdated: bool,
}

/// A whole run that is under way.
struct WholeRun<'j, 'a> {
    job: &'j Job<'a>,
    policy: &'j Policy,
    now: Timestamp,
    cases: Vec<Case>,
    plan: Option<TargetPlan>,
    digest: Option<String>,
    applied: usize,
}

/// Why a run ends early.
struct Setback {
    verdict: Verdict,
    error: Error,
}

impl Setback {
    fn with(verdict: Verdict) -> impl Fn(Error) -> Self {
        move |error| Self { verdict, error }
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        let verdict = Verdict::of_error(&error);
        Self { verdict, error }
    }
}

impl Job<'_> {
    /// Fails only if it is interrupted.
    pub async fn run_whole(&self) -> Result<WholeOutcome> {
        let started = Instant::now();
        let policy = match self.assignment.mode {
            Mode::Suspended => self.round.loaded.policy.clone().into(),
            _ => self.wait_for(self.round.with_people()).await?,
        };
        let now = Timestamp::now();
        let mut whole = WholeRun {
            job: self,
            policy: &policy,
            now,
            cases: self.open_cases(&policy, now),
            plan: None,
            digest: None,
            applied: 0,
        };

        let (verdict, error) = match whole.converge().await {
            Ok(verdict) => (verdict, None),
            Err(Setback { error, .. }) if is_interruption(&error) => return Err(error),
            Err(Setback { verdict, error }) => (verdict, Some(error)),
        };
        self.seat.settle_in();
        whole.report_requests(error.as_ref());

        let has_converged = error.is_none() && whole.plan.as_ref().is_some_and(|it| it.is_empty());
        let is_behind = self.assignment.mode.enforces() && !has_converged;
        let is_outdated = is_behind && whole.offboard().await;
        let has_expired = self
            .target
            .timetable
            .expiries
            .range(..=now)
            .next()
            .is_some();
        let has_endings = whole.cases.iter().any(|case| case.ending.is_some());
        Ok(WholeOutcome {
            sighting: whole.plan.as_ref().map(|plan| Sighting::of(plan, now)),
            leaves_deadlines: has_endings || (is_behind && has_expired),
            is_outdated,
            run: Run {
                target: self.target.name.clone(),
                verdict,
                plan: whole.plan,
                digest: whole.digest,
                applied: whole.applied,
                error,
                took: started.elapsed(),
            },
        })
    }
}

impl WholeRun<'_, '_> {
    async fn converge(&mut self) -> Result<Verdict, Setback> {
        let job = self.job;
        let mode = &job.assignment.mode;
        if let Some(error) = &job.round.load_error {
            return Err(Setback::with(Verdict::NotLoaded)(error.clone()));
        }
        if *mode == Mode::Suspended {
            job.seat.withdraw_claim();
            return Ok(Verdict::Suspended);
        }

        let mut turn = job.turn().await?;
        let began_reading = Instant::now();
        let mut plan = self.plan_without_impossible_requests().await?;
        let seen = self.keep(&plan)?;
        let mut agreed = job.seat.claim(&seen, mode.enforces());
        job.seat.settle_in();

        let has_new_requests = mode.enforces() && self.cases.iter().any(Case::is_new);
        let is_waiting = !seen.is_empty() || has_new_requests;
        let fleet = &job.seat.fleet;
        if (agreed.is_err() || (is_waiting && mode.enforces())) && fleet.has_newcomers() {
            // The newcomers need the turn.
            drop(turn);
            plan.close_sessions();
            job.wait_for(fleet.wait_for_newcomers(began_reading.elapsed()))
                .await?;
            turn = job.turn().await?;
            agreed = job.seat.claim(&seen, mode.enforces());
        }
        agreed.map_err(Setback::with(Verdict::Disputed))?;

        if mode.enforces() {
            let consented = plan.check(&job.assignment.consent);
            consented.map_err(Setback::with(Verdict::Refused))?;
        }
        if !is_waiting || !self.may_apply(&seen)? {
            return Ok(Verdict::of_plan(&seen, is_waiting));
        }
        let verdict = self.apply(plan, seen).await;
        drop(turn);
        verdict
    }

    /// Denies each new request that the server cannot hold, or that would break a `forbid` rule.
    /// The whole plan would be refused for the latter.
    async fn plan_without_impossible_requests(&mut self) -> Result<Plan> {
        loop {
            let plan = self.plan().await?;
            let mut needs_new_plan = false;
            for target in plan.targets() {
                self.cases.retain(|case| {
                    let Some(why) = objection(case, target).filter(|_| case.is_new()) else {
                        return true;
                    };
                    let denied = case.request.status(RequestState::Denied, why);
                    self.job.report_request(&denied);
                    let wanted = &target.diff.wanted;
                    needs_new_plan |= wanted.keeps_in_role(target.before(), &case.membership);
                    false
                });
            }
            if !needs_new_plan {
                return Ok(plan);
            }
        }
    }

    async fn plan(&self) -> Result<Plan> {
        let Self { job, policy, .. } = self;
        job.plan(policy, &self.cases, None, self.now).await
    }

    /// Makes the target's part of `plan` the run's latest.
    fn keep(&mut self, plan: &Plan) -> Result<TargetPlan> {
        self.plan = plan.targets().first().cloned();
        let latest = self.plan.clone();
        latest.ok_or_else(|| Error::new(ErrorKind::Failed, "the plan lacks its target"))
    }

    fn may_apply(&mut self, plan: &TargetPlan) -> Result<bool> {
        let nothing = BTreeSet::new();
        let approved = match &self.job.assignment.mode {
            Mode::Apply => return Ok(true),
            Mode::Approve(approved) => approved,
            Mode::Observe | Mode::Suspended => &nothing,
        };
        let digest = digest(self.policy, plan, &self.cases)?;
        let is_approved = approved.contains(&digest);
        self.digest = (!is_approved).then_some(digest);
        Ok(is_approved)
    }

    async fn apply(&mut self, plan: Plan, confirmed: TargetPlan) -> Result<Verdict, Setback> {
        let job = self.job;
        job.interrupt.check()?;
        self.grant_requests(confirmed.identity());
        if confirmed.is_empty() {
            return Ok(Verdict::of_plan(&confirmed, false));
        }
        drop(confirmed);

        let applied = job.apply(plan, &job.assignment.consent).await;
        self.applied = applied.changes;
        // Its consent has been checked, so a refusal now says that the server has moved.
        applied.result.map_err(Setback::with(Verdict::Failed))?;

        // An apply leaves out the objects that appear while it runs, so only a fresh read can say
        // that the target is in sync.
        self.plan = None;
        let fresh = self.plan().await?;
        let seen = self.keep(&fresh)?;
        let agreed = job.seat.claim(&seen, true);
        agreed.map_err(Setback::with(Verdict::Disputed))?;
        if !seen.is_empty() {
            let changes = count(seen.changes().count(), "change");
            let message = format!("right after the apply, the plan has {changes} again");
            let help =
                "the next run takes them up; if this lasts, see what else changes the server";
            return Err(Error::new(ErrorKind::Failed, message).help(help).into());
        }
        Ok(Verdict::of_plan(&seen, false))
    }

    /// The host hears of each grant first, since an apply that fails may have made it all the same.
    fn grant_requests(&mut self, server: &str) {
        for case in self.cases.iter_mut().filter(|case| case.is_new()) {
            case.membership.is_granted = true;
            case.request.grant = Some(Grant {
                server: server.to_owned(),
                role: case.membership.role.clone(),
                account: case.membership.account.clone(),
            });
            let status = case
                .request
                .status(RequestState::Waiting, "it is being granted");
            self.job.report_request(&status);
        }
    }

    /// Those that are over are left to the deadline job, which alone can say that they have ended.
    fn report_requests(&self, error: Option<&Error>) {
        let hold_up = match (error, &self.job.assignment.mode) {
            (Some(error), _) => error.lines().join("; "),
            (None, Mode::Approve(_)) => "the plan that grants it is not approved yet".to_owned(),
            (None, Mode::Suspended) => "the policy is suspended".to_owned(),
            (None, _) => "the policy is only observed, so nothing is granted".to_owned(),
        };
        for case in self.cases.iter().filter(|case| case.ending.is_none()) {
            let (request, membership) = (&case.request, &case.membership);
            let status = match &self.plan {
                _ if case.is_new() => request.status(RequestState::Waiting, &hold_up),
                Some(plan) if membership.is_held(plan.before()) => {
                    let (role, account) = (&membership.role, &membership.account);
                    let until = request.ends().strftime("%Y-%m-%d %H:%M:%S UTC");
                    let message = format!("{account} is in {role} until {until}");
                    request.status(RequestState::Active, message)
                }
                Some(plan) => match objection(case, plan) {
                    Some(why) => request.status(RequestState::Denied, why),
                    None => request.status(RequestState::Waiting, &hold_up),
                },
                // Nothing new is known of it.
                None => continue,
            };
            self.job.report_request(&status);
        }
    }

    /// Takes access from leavers, although the rest of the policy cannot be applied. Returns whether
    /// that changed anything.
    async fn offboard(&self) -> bool {
        let Self { job, policy, .. } = self;
        let has_leavers = policy.people.leavers().next().is_some();
        if !has_leavers && !job.target.timetable.has_logins {
            return false;
        }
        let Ok(_turn) = job.turn().await else {
            return false;
        };
        let removing = job.remove(Removal::Offboarded, policy, &self.cases, self.now);
        removing.await.run.applied > 0
    }
}

/// Why a running request cannot be granted on the server that `plan` is for.
fn objection(case: &Case, plan: &TargetPlan) -> Option<String> {
    let membership = &case.membership;
    if let Err(why) = plan.diff.wanted.check_request(plan.before(), membership) {
        return Some(why);
    }
    let mut new_violations = plan.violations().filter(|violation| violation.new);
    let violation = new_violations.find(|violation| {
        let step = [membership.account.clone(), membership.role.clone()];
        violation.access.path.windows(2).any(|each| each == step)
    })?;
    Some(format!(
        "it would break the `forbid` rule at {}",
        violation.forbidden_by
    ))
}
