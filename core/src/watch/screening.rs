//! Planning a whole run without the requests that would stop it.
//!
//! One refused change holds up its whole plan. Were a request's change left in, whoever may ask for
//! a role could keep the policy from being applied.

use jiff::Timestamp;

use super::RequestState;
use super::admission::Case;
use super::job::{Extent, Job};
use crate::error::{Error, ErrorKind, Result};
use crate::plan::TargetPlan;
use crate::policy::Policy;
use crate::run::{Consent, Plan};

/// The search for a plan with as many of the requests as can be granted.
pub(super) struct Screening<'j, 'a> {
    pub job: &'j Job<'a>,
    pub policy: &'j Policy,
    pub now: Timestamp,
    /// The roles whose passwords are to be set.
    pub rotated: Vec<String>,
}

impl Screening<'_, '_> {
    /// Reports each request that cannot be granted as denied, and takes it out of `cases`.
    pub async fn plan(&self, cases: &mut Vec<Case>) -> Result<Plan> {
        let mut first = self.plan_without_objections(cases).await;
        let is_held_up = match &first {
            Ok(plan) => self.check(plan).is_err(),
            Err(error) => may_be_due_to_a_request(error),
        };
        let seen = first.as_ref().ok().and_then(|plan| plan.targets().first());
        let (suspects, mut accepted): (Vec<Case>, Vec<Case>) =
            cases.iter().cloned().partition(|case| can_deny(case, seen));
        if !is_held_up || suspects.is_empty() {
            return first;
        }

        // The plan does not say whether a request is to blame, so it is tried without them, and
        // then with one more at a time.
        if let Ok(plan) = &mut first {
            plan.close_sessions();
        }
        let mut best = match self.checked_plan(&accepted).await {
            Ok(plan) => plan,
            Err(error) if may_be_due_to_a_request(&error) => return first,
            Err(error) => return Err(error),
        };
        for case in suspects {
            accepted.push(case.clone());
            match self.checked_plan(&accepted).await {
                Ok(plan) => best = plan,
                Err(error) if may_be_due_to_a_request(&error) => {
                    accepted.pop();
                    // The advice is for whoever writes the policy, and not for who has asked.
                    let causes = Vec::from_iter(error.entries().into_iter().map(|it| it.message));
                    let why = format!("it cannot be granted: {}", causes.join("; "));
                    self.deny(&case, why);
                }
                Err(error) => return Err(error),
            }
        }
        *cases = accepted;
        Ok(best)
    }

    /// Why a running request cannot be granted on the server that `plan` is for.
    pub fn objection(&self, case: &Case, plan: &TargetPlan) -> Option<String> {
        let membership = &case.membership;
        let (role, account) = (&membership.role, &membership.account);
        if let Err(why) = plan.diff.wanted.check_request(plan.before(), membership) {
            return Some(why);
        }

        let step = [account.clone(), role.clone()];
        for violation in plan.violations().filter(|violation| violation.new) {
            if violation.access.path.windows(2).any(|each| each == step) {
                let rule = violation.forbidden_by;
                return Some(format!("it would break the `forbid` rule at {rule}"));
            }
        }

        let mode = &self.job.assignment.mode;
        let rival = self.job.seat.find_rival(plan, mode, |theirs| {
            theirs.would_end_membership(role, account)
        })?;
        Some(format!(
            "{rival} is on the same server, and would take `{account}` out of `{role}` again"
        ))
    }

    /// Denies the requests that the plan itself speaks against.
    async fn plan_without_objections(&self, cases: &mut Vec<Case>) -> Result<Plan> {
        loop {
            let plan = self.plan_with(cases).await?;
            let Some(seen) = plan.targets().first() else {
                return Ok(plan);
            };
            let mut needs_new_plan = false;
            for case in std::mem::take(cases) {
                if can_deny(&case, Some(seen))
                    && let Some(why) = self.objection(&case, seen)
                {
                    self.deny(&case, why);
                    let wanted = &seen.diff.wanted;
                    needs_new_plan |= wanted.keeps_in_role(seen.before(), &case.membership);
                } else {
                    cases.push(case);
                }
            }
            if !needs_new_plan {
                return Ok(plan);
            }
        }
    }

    async fn plan_with(&self, cases: &[Case]) -> Result<Plan> {
        let rotated = &self.rotated;
        let extent = Extent::Whole { rotated };
        self.job.plan(self.policy, cases, extent, self.now).await
    }

    /// A plan that is not refused. It holds no connection, since another may be made beside it.
    async fn checked_plan(&self, cases: &[Case]) -> Result<Plan> {
        let mut plan = self.plan_with(cases).await?;
        plan.close_sessions();
        self.check(&plan)?;
        Ok(plan)
    }

    fn check(&self, plan: &Plan) -> Result<()> {
        let assignment = &self.job.assignment;
        if assignment.mode.enforces() {
            plan.check(&assignment.consent)
        } else {
            plan.check(&Consent::default().allow("all"))
        }
    }

    fn deny(&self, case: &Case, why: String) {
        let denied = case.request.status(RequestState::Denied, why);
        self.job.report_request(&denied);
    }
}

/// Whether leaving the request out of a plan takes away nothing that it was given.
fn can_deny(case: &Case, seen: Option<&TargetPlan>) -> bool {
    let is_missing = seen.is_some_and(|plan| !case.membership.is_held(plan.before()));
    case.is_new() || (case.ending.is_none() && is_missing)
}

fn may_be_due_to_a_request(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Input | ErrorKind::Refused)
}
