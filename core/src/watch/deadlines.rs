//! The job that ends access on time: the requests that are over, and then what has expired.
//!
//! Each is a run of its own, so that a hazard or a refusal in one holds up no other.

use jiff::Timestamp;

use super::admission::{Case, ClosedCase};
use super::job::{Job, Removed, Sighting};
use super::{Request, RequestState, RequestStatus};
use crate::error::{ErrorKind, Result};
use crate::options::Removal;
use crate::policy::Policy;

/// What came of a deadline job.
#[derive(Default)]
pub(super) struct DeadlineOutcome {
    pub sighting: Option<Sighting>,
    pub has_changed_something: bool,
    /// How many requests are over, and not known to have ended.
    pub open_endings: usize,
    pub closed_cases: Vec<ClosedCase>,
    pub has_failed: bool,
    /// `None` if the job has not tried the server.
    pub is_server_down: Option<bool>,
}

impl DeadlineOutcome {
    fn add(&mut self, removed: &Removed) {
        self.has_changed_something |= removed.run.applied > 0;
        self.is_server_down = Some(is_unreachable(removed));
    }
}

impl Job<'_> {
    /// Fails only if it is interrupted.
    pub async fn meet_deadlines(&self) -> Result<DeadlineOutcome> {
        let people = self.round.with_people_soon(&self.target);
        let policy = self.wait_for(people).await?;
        let _turn = self.turn().await?;
        let now = Timestamp::now();
        let cases = self.open_cases(&policy, now);

        let mut outcome = DeadlineOutcome::default();
        self.end_requests(&policy, &cases, now, &mut outcome).await;

        if self.target.timetable.has_expired(now) && self.assignment.mode.enforces() {
            let removed = self.remove(Removal::Expired, &policy, &cases, now).await;
            // Without its directories, this run fails before it tries the server.
            if self.target_in(&policy).unread.is_none() {
                outcome.add(&removed);
            }
            outcome.sighting = removed.plan.as_ref().map(|plan| Sighting::of(plan, now));
            if removed.is_held_up() {
                let is_any_left = outcome.sighting.is_none_or(|it| it.overdue > 0);
                outcome.has_failed |= is_any_left || removed.run.error.is_some();
            } else if let Some(sighting) = &mut outcome.sighting {
                sighting.overdue = 0;
            }
        }
        self.stop.check()?;
        Ok(outcome)
    }

    async fn end_requests(
        &self,
        policy: &Policy,
        cases: &[Case],
        now: Timestamp,
        outcome: &mut DeadlineOutcome,
    ) {
        let (over, running): (Vec<Case>, Vec<Case>) = cases
            .iter()
            .cloned()
            .partition(|case| case.ending.is_some());
        if over.is_empty() {
            return;
        }
        // With no record of a grant, the membership may be one that an unread group gives.
        let are_groups_known = self.target_in(policy).unread.is_none();
        let may_end = |case: &&Case| are_groups_known || case.request.grant.is_some();

        let all = Vec::from_iter(running.iter().chain(over.iter().filter(may_end)).cloned());
        let together = self.remove(Removal::Requested, policy, &all, now).await;
        outcome.add(&together);
        let must_go_singly = together.is_held_up() && over.len() > 1 && !is_unreachable(&together);

        for case in &over {
            let status = if !may_end(&case) {
                status_without_groups(case, &together)
            } else if must_go_singly {
                let one = Vec::from_iter(running.iter().chain([case]).cloned());
                let alone = self.remove(Removal::Requested, policy, &one, now).await;
                outcome.add(&alone);
                status_of(case, what_became_of(case, &alone))
            } else {
                status_of(case, what_became_of(case, &together))
            };
            self.report_request(&status);
            if status.state == RequestState::Ended {
                let made = case.request.made;
                outcome.closed_cases.push(ClosedCase { made, status });
            } else {
                outcome.open_endings += 1;
                outcome.has_failed = true;
            }
        }
    }
}

fn is_unreachable(removed: &Removed) -> bool {
    let error = removed.run.error.as_ref();
    error.is_some_and(|error| error.kind() == ErrorKind::Connection)
}

/// The status of a request that has no grant, and that was left out of `removed`.
fn status_without_groups(case: &Case, removed: &Removed) -> RequestStatus {
    let membership = &case.membership;
    let fate = match &removed.plan {
        None => what_became_of(case, removed),
        Some(plan) if membership.is_held(plan.before()) => Err(format!(
            "only a directory that has not been read can tell whether {} stays in {}",
            membership.account, membership.role
        )),
        Some(_) => Ok("it was never granted".to_owned()),
    };
    status_of(case, fate)
}

fn status_of(case: &Case, fate: Result<String, String>) -> RequestStatus {
    let ending = case.ending.as_deref().unwrap_or_default();
    let request = &case.request;
    match fate {
        Ok(result) => request.status(RequestState::Ended, format!("{ending}, and {result}")),
        Err(obstacle) => request.status(RequestState::Ending, format!("{ending}, but {obstacle}")),
    }
}

/// How a request has ended, or why it cannot be said to have.
fn what_became_of(case: &Case, removed: &Removed) -> Result<String, String> {
    let Case {
        request: Request { grant, .. },
        membership,
        ..
    } = case;
    let (role, account) = (&membership.role, &membership.account);
    if let Some(error) = &removed.run.error {
        return Err(error.one_line());
    }
    if let Some(unfinished) = removed.run.incomplete.first() {
        return Err(unfinished.clone());
    }
    let Some(plan) = &removed.plan else {
        return Err("the server was not read".to_owned());
    };
    if let Some(grant) = grant
        && grant.server != plan.identity()
    {
        return Err(format!(
            "it was granted on {}, and the target now leads to {}; take {account} out of {role} \
             on the first by hand",
            grant.server,
            plan.identity()
        ));
    }

    if plan.diff.wanted.keeps_in_role(plan.before(), membership) {
        Ok(format!(
            "{account} stays in {role} by the policy or another request"
        ))
    } else if membership.is_held(plan.after()) {
        Err(format!(
            "this login or this policy cannot take {account} out of {role}"
        ))
    } else if grant.is_none() && !membership.is_held(plan.before()) {
        Ok("it was never granted".to_owned())
    } else {
        Ok(format!("{account} has left {role}"))
    }
}
