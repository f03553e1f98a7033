//! The job that plans a target's whole policy, and applies it if it may.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::admission::Case;
use super::digest::digest;
use super::job::{Extent, Job, Sighting, is_interruption};
use super::passwords::Rotation;
use super::screening::Screening;
use super::{Grant, Mode, RequestState, Run, Verdict};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Action, Cause, Change};
use crate::options::Removal;
use crate::plan::TargetPlan;
use crate::policy::Policy;
use crate::run::Plan;
use crate::words::{count, time_words};

/// What came of a whole run.
pub(super) struct WholeOutcome {
    pub run: Run,
    pub sighting: Option<Sighting>,
    /// Whether it has left something that a deadline job may be able to end.
    pub leaves_deadlines: bool,
    /// Whether leavers lost access after the plan was made.
    pub is_outdated: bool,
    /// Whether the server itself could not be reached, and not just a directory.
    pub is_server_down: bool,
}

/// A whole run that is under way.
struct WholeRun<'j, 'a> {
    job: &'j Job<'a>,
    policy: &'j Policy,
    now: Timestamp,
    cases: Vec<Case>,
    rotation: Rotation,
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
            _ => self.wait_for(self.round.with_people(&self.target)).await?,
        };
        let now = Timestamp::now();
        let mut whole = WholeRun {
            job: self,
            policy: &policy,
            now,
            cases: self.open_cases(&policy, now),
            rotation: Rotation::default(),
            plan: None,
            digest: None,
            applied: 0,
        };

        let (verdict, error) = match whole.converge().await {
            Ok(verdict) => (verdict, None),
            Err(Setback { error, .. }) if is_interruption(&error) => return Err(error),
            Err(Setback { verdict, error }) => (verdict, Some(error)),
        };
        self.seat.settle_in(self.announcement);
        whole.report_requests(error.as_ref());

        let is_server_down =
            verdict == Verdict::Unreachable && self.target_in(&policy).unread_cause().is_none();
        let has_converged = error.is_none()
            && whole.plan.as_ref().is_some_and(|plan| {
                plan.is_empty() || (whole.applied > 0 && is_all_that_can_be_done(plan))
            });
        let is_behind = self.assignment.mode.enforces() && !has_converged && !is_server_down;
        let is_outdated = is_behind && whole.may_leave_leavers() && whole.offboard().await;
        let has_endings = whole.cases.iter().any(|case| case.ending.is_some());
        Ok(WholeOutcome {
            sighting: whole.plan.as_ref().map(|plan| Sighting::of(plan, now)),
            leaves_deadlines: has_endings || (is_behind && whole.may_leave_expiries()),
            is_outdated,
            is_server_down,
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

impl<'j, 'a> WholeRun<'j, 'a> {
    async fn converge(&mut self) -> Result<Verdict, Setback> {
        let job = self.job;
        let mode = &job.assignment.mode;
        if *mode == Mode::Suspended {
            job.seat.withdraw_claim();
        }
        if let Some(error) = &job.round.load_error {
            return Err(Setback::with(Verdict::NotLoaded)(error.clone()));
        }
        if *mode == Mode::Suspended {
            return Ok(Verdict::Suspended);
        }

        let mut turn = job.turn().await?;
        let began_reading = Instant::now();
        let mut plan = self.first_plan().await?;
        let seen = self.keep(&plan)?;
        let mut agreed = job.seat.claim(&seen, mode);
        job.seat.settle_in(job.announcement);

        // A request adds no change for someone who is in the role already, rightly or not.
        let is_waiting = !seen.is_empty() || self.cases.iter().any(Case::is_new);
        let fleet = &job.seat.fleet;
        if (agreed.is_err() || (is_waiting && mode.enforces())) && fleet.has_newcomers() {
            // The newcomers need the turn.
            drop(turn);
            plan.close_sessions();
            job.wait_for(fleet.wait_for_newcomers(began_reading.elapsed()))
                .await?;
            turn = job.turn().await?;
            agreed = job.seat.claim(&seen, mode);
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

    async fn first_plan(&mut self) -> Result<Plan> {
        let job = self.job;
        let plan = self.screening().plan(&mut self.cases).await?;
        let Some(seen) = plan.targets().first() else {
            return Ok(plan);
        };
        let environment = &job.assignment.options.environment;
        let rotation = job.passwords.compare(&job.target, seen, environment);
        // Whoever applies in its place could not tell it that the password has been set.
        if rotation.roles().is_empty() || !job.assignment.mode.enforces() {
            return Ok(plan);
        }
        drop(plan);
        self.rotation = rotation;
        self.screening().plan(&mut self.cases).await
    }

    fn screening(&self) -> Screening<'j, 'a> {
        Screening {
            job: self.job,
            policy: self.policy,
            now: self.now,
            rotated: self.rotation.roles(),
        }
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
        job.begin_to_apply()?;
        self.grant_requests(confirmed.identity());
        if confirmed.is_empty() {
            return Ok(Verdict::of_plan(&confirmed, false));
        }
        drop(confirmed);

        let applied = job.apply(plan, &job.assignment.consent).await;
        self.applied = applied.changes;
        // Its consent has been checked, so a refusal now says that the server has moved.
        applied.result.map_err(Setback::with(Verdict::Failed))?;
        job.passwords
            .note_as_set(std::mem::take(&mut self.rotation));

        // An apply leaves out the objects that appear while it runs, so only a fresh read can say
        // that the target is in sync.
        self.plan = None;
        let extent = Extent::Whole { rotated: &[] };
        let fresh = job.plan(self.policy, &self.cases, extent, self.now).await?;
        let seen = self.keep(&fresh)?;
        let agreed = job.seat.claim(&seen, &job.assignment.mode);
        agreed.map_err(Setback::with(Verdict::Disputed))?;
        if !is_all_that_can_be_done(&seen) {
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
            case.membership.granted_on = Some(server.to_owned());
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
            (Some(error), _) => error.one_line(),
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
                    let until = time_words(request.ends());
                    let message = format!("{account} is in {role} until {until}");
                    request.status(RequestState::Active, message)
                }
                Some(plan) => match self.screening().objection(case, plan) {
                    Some(why) => request.status(RequestState::Denied, why),
                    None => request.status(RequestState::Waiting, &hold_up),
                },
                // Nothing new is known of it.
                None => continue,
            };
            self.job.report_request(&status);
        }
    }

    /// Whether expired access may be among what the run has not taken away.
    fn may_leave_expiries(&self) -> bool {
        let takes = |change: &Change| change.narrows() || matches!(change.cause, Cause::Expired(_));
        self.job.target.timetable.has_expired(self.now)
            && (self.plan.as_ref()).is_none_or(|plan| plan.diff.changes().iter().any(takes))
    }

    /// The same for the access of leavers.
    fn may_leave_leavers(&self) -> bool {
        let Some(plan) = &self.plan else {
            let has_leavers = self.policy.people.leavers().next().is_some();
            return has_leavers || self.job.target.timetable.has_logins;
        };
        let wanted = &plan.diff.wanted;
        let leavers = BTreeSet::from_iter(wanted.leavers());
        plan.diff.changes().iter().any(|change| {
            matches!(change.cause, Cause::Offboarded(_))
                || leavers.contains(&change.principal)
                || wanted.has_dropped_out(change.principal)
        })
    }

    /// Takes access from leavers, although the rest of the policy cannot be applied. Returns whether
    /// that changed anything.
    async fn offboard(&self) -> bool {
        let Self { job, policy, .. } = self;
        if job.target.timetable.has_logins {
            // One of them may dispute who has dropped out.
            let arrivals = job.seat.fleet.wait_for_newcomers(Duration::ZERO);
            if job.wait_for(arrivals).await.is_err() {
                return false;
            }
        }
        let Ok(_turn) = job.turn().await else {
            return false;
        };
        let removing = job.remove(Removal::Offboarded, policy, &self.cases, self.now);
        removing.await.run.applied > 0
    }
}

/// Whether a plan from right after an apply shows that apply to have lasted.
///
/// A leaver whose login could not be switched off may connect again, and so has their connections
/// ended by every plan.
fn is_all_that_can_be_done(plan: &TargetPlan) -> bool {
    let mut changes = plan.diff.changes().iter();
    let only_ends_sessions = changes.all(|change| change.action == Action::EndSessions);
    plan.is_empty() || (only_ends_sessions && plan.incomplete().next().is_some())
}
