//! The plan for all targets of a policy.

use std::collections::HashMap;
use std::fmt;
use std::sync::atomic::AtomicBool;

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use crate::backend::AnySession;
use crate::error::{Error, ErrorEntry, Result};
use crate::json::FORMAT_VERSION;
use crate::options::Options;
use crate::plan::{Sign, TargetPlan};
use crate::policy::Policy;

/// The plan for every target of a policy. It serializes as a saved plan.
///
/// A plan is data, and is the same whether it was made from live systems or from
/// [`Snapshots`](crate::Snapshots). No statement in it is ever run: [`Plan::apply`] plans again
/// from a fresh read, and goes on only if that is still this plan.
///
/// ```no_run
/// # use regrant_core::{Consent, Options, Policy};
/// # async fn example(policy: Policy) -> regrant_core::Result<()> {
/// let plan = policy.plan(&Options::default()).await?;
/// for target in plan.targets() {
///     for hazard in target.hazards() {
///         println!("{}: {}", target.name(), hazard.message);
///     }
/// }
/// if !plan.is_empty() {
///     plan.apply(&Consent::default().allow("drop-role")).await?;
/// }
/// # Ok(())
/// # }
/// ```
pub struct Plan {
    pub(crate) policy: Policy,
    pub(crate) options: Options,
    pub(crate) targets: Vec<TargetPlan>,
    /// Why the run goes on without some targets. Each names its target.
    pub(crate) failures: Vec<Error>,
    pub(super) handover: Handover,
}

/// What an apply takes over from the run that planned, and that is no part of the plan itself.
#[derive(Default)]
pub(super) struct Handover {
    /// The sessions that are still open, by target, since a second login can be slow or need a
    /// second factor. With more targets than [`Options::jobs`], none is kept.
    pub sessions: HashMap<String, AnySession>,
    /// Whether a saved plan has been found to be the same.
    pub is_reviewed: AtomicBool,
}

/// What became of planning one target.
#[derive(Debug)]
#[non_exhaustive]
pub struct TargetResult<'a> {
    /// The target's name.
    pub name: &'a str,
    /// Its plan, or why it has none.
    pub plan: Result<&'a TargetPlan>,
}

/// How many objects, memberships and roles a plan touches in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// Roles that are created, and memberships and privileges that are given.
    pub grant: usize,
    /// Attributes, options, owners and levels that change.
    pub change: usize,
    /// Roles that are dropped, and memberships and privileges that are taken.
    pub revoke: usize,
}

impl Plan {
    /// The plan of each target that has one, in the order of the policy.
    pub fn targets(&self) -> &[TargetPlan] {
        &self.targets
    }

    /// A result for every target of the policy, in its order. Only with [`Options::keep_going`]
    /// can one be an error.
    pub fn results(&self) -> Vec<TargetResult<'_>> {
        let mut results = Vec::new();
        for name in self.policy.targets() {
            let failures = self
                .failures
                .iter()
                .filter(|failure| failure.target() == Some(name));
            if let Err(error) = Error::all(failures.cloned()) {
                results.push(TargetResult {
                    name,
                    plan: Err(error),
                });
            } else if let Some(target) = self.targets.iter().find(|target| target.name() == name) {
                results.push(TargetResult {
                    name,
                    plan: Ok(target),
                });
            }
        }
        results
    }

    /// Whether nothing would change.
    pub fn is_empty(&self) -> bool {
        self.targets.iter().all(TargetPlan::is_empty)
    }

    /// Whether nothing would change on any target, and all can be vouched for.
    pub fn is_in_sync(&self) -> bool {
        self.failures.is_empty() && self.targets.iter().all(TargetPlan::is_in_sync)
    }

    /// Whether a `forbid` rule, an offboarding, an expiry or a stated removal cannot be finished or
    /// verified.
    pub fn is_incomplete(&self) -> bool {
        self.targets
            .iter()
            .any(|target| !target.script.incomplete.is_empty())
    }

    /// Whether a `forbid` rule is broken once the plan is applied.
    pub fn has_violations(&self) -> bool {
        self.targets
            .iter()
            .any(|target| !target.breaches().is_empty())
    }

    /// How much would change.
    pub fn totals(&self) -> Totals {
        let mut totals = Totals::default();
        for target in &self.targets {
            for change in target.diff.changes() {
                let touched = change.objects.len().max(1);
                match Sign::of(change) {
                    Sign::Gives => totals.grant += touched,
                    Sign::Alters => totals.change += touched,
                    Sign::Takes => totals.revoke += touched,
                }
            }
        }
        totals
    }

    /// Why no consent can make this plan run: its login lacks authority, or would lock itself out.
    pub fn refusals(&self) -> Result<()> {
        Error::all(self.targets.iter().flat_map(TargetPlan::refusals))
    }

    /// Why some targets are not in the plan. Only with [`Options::keep_going`] can there be any.
    pub fn failures(&self) -> Result<()> {
        Error::all(self.failures.iter().cloned())
    }

    /// With [`Options::keep_going`], moves the targets that a check refused to the
    /// [failures](Self::failures), so that the others can go on. Without it, does nothing.
    pub fn set_aside(&mut self, checked: Result<()>) {
        let Err(error) = checked else {
            return;
        };
        if !self.options.keep_going {
            return;
        }
        for failure in error.parts() {
            let Some(name) = failure.target() else {
                continue;
            };
            self.targets.retain(|target| target.name() != name);
            self.handover.sessions.remove(name);
            self.failures.push(failure);
        }
    }

    /// Logs out, before a wait. An apply then logs in again.
    pub(crate) fn close_sessions(&mut self) {
        self.handover.sessions.clear();
    }

    /// The failures and refusals, as a document lists them.
    pub(crate) fn errors(&self) -> Vec<ErrorEntry> {
        let mut errors = self.failures.clone();
        errors.extend(self.targets.iter().flat_map(TargetPlan::refusals));
        errors.iter().flat_map(Error::entries).collect()
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Plan")
            .field("totals", &self.totals())
            .finish_non_exhaustive()
    }
}

impl Serialize for Plan {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut plan = serializer.serialize_struct("Plan", 5)?;
        plan.serialize_field("format_version", &FORMAT_VERSION)?;
        plan.serialize_field("errors", &self.errors())?;
        if !self.options.only.is_empty() {
            plan.serialize_field("only", &self.options.only)?;
        }
        plan.serialize_field("targets", &self.targets)?;
        if !self.policy.rosters.is_empty() {
            plan.serialize_field("directories", &self.policy.rosters)?;
        }
        plan.end()
    }
}
