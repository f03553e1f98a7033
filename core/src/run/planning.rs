//! Planning every target of a policy, and the checks that need them all.

use tracing::instrument;

use super::plan::{Handover, Plan};
use super::read::{Next, Observed, Results, read_all_as_needed};
use crate::backend::{AnySession, Coverage};
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::plan::{Planner, TargetPlan, name_leavers_without_account, refuse_conflicting_targets};
use crate::policy::{NamedTarget, Policy};
use crate::secret::names_password;

/// One target's plan, with the session that it was read over if that is still open.
pub(super) struct Ready {
    pub plan: TargetPlan,
    pub session: Option<AnySession>,
}

impl Policy {
    /// Reads every target and plans it, and changes nothing.
    ///
    /// If any target fails, the error names them all, unless [`Options::keep_going`] is set. With
    /// no more targets than [`Options::jobs`], the logins stay open for [`Plan::apply`] until the
    /// plan is dropped.
    #[instrument(skip_all)]
    pub async fn plan(&self, options: &Options) -> Result<Plan> {
        let results = read_all_as_needed(self, options, Coverage::Policy, |target, observed| {
            self.plan_target(target, observed, options)
        });
        self.assemble(results.await, options)
    }

    fn plan_target(
        &self,
        target: &NamedTarget,
        observed: Observed,
        options: &Options,
    ) -> Result<Next<Ready>> {
        let planner = Planner {
            target,
            sources: &self.sources,
            snapshot: &observed.snapshot,
            options,
        };
        let comparison = planner.compare()?;
        // Most plans change nothing, and are spared reading what views and routines do. The
        // effects of a change can lead through them.
        let diff = &comparison.diff;
        if diff.before.dependencies.are_left_out && !diff.changes().is_empty() {
            return Ok(Next::ReadAgain(observed.session));
        }
        let plan = planner.render(comparison)?.plan;
        let can_stay_open = self.targets.len() <= options.jobs;
        Ok(Next::Done(Ready {
            plan,
            session: can_stay_open.then_some(observed.session),
        }))
    }

    /// Makes one plan of the targets' own.
    pub(super) fn assemble(&self, results: Results<Ready>, options: &Options) -> Result<Plan> {
        let is_stopped = results
            .failures
            .iter()
            .any(|failure| failure.kind() == ErrorKind::Stopped);
        let mut failures = Vec::new();
        let ready = if options.keep_going && !is_stopped && !results.done.is_empty() {
            failures = results.failures;
            results.done
        } else {
            results.require_all(options)?
        };

        let mut targets = Vec::new();
        let mut handover = Handover::default();
        for Ready { plan, session } in ready {
            if let Some(session) = session {
                handover.sessions.insert(plan.name().to_owned(), session);
            }
            targets.push(plan);
        }

        // The role may be on a target that failed.
        if failures.is_empty() {
            check_rotations(&targets, options)?;
        }
        refuse_conflicting_targets(&mut targets);
        name_leavers_without_account(&self.people, &mut targets);
        Ok(Plan {
            policy: self.clone(),
            options: options.clone(),
            targets,
            failures,
            handover,
        })
    }
}

/// A slip in a role's name must not pass for a rotated password.
fn check_rotations(targets: &[TargetPlan], options: &Options) -> Result<()> {
    let mut errors = Vec::new();
    for role in &options.rotate_passwords {
        if !targets.iter().any(|target| states_password(target, role)) {
            let message = format!("there is no password to rotate for `{role}`");
            errors.push(
                Error::new(ErrorKind::Input, message)
                    .help("name a managed role that has `password_env` or `password_file`"),
            );
        }
    }
    Error::all(errors)
}

fn states_password(target: &TargetPlan, role: &str) -> bool {
    let Some(id) = target.before().find_principal(role) else {
        return false;
    };
    match target.diff.wanted.attributes.get(&id) {
        Some(attributes) => attributes.keys().any(|key| names_password(key)),
        None => false,
    }
}
