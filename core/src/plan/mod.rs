//! Plans: what would change, and what a person should know first.

mod hazards;
mod item;
mod leavers;
mod mass_revoke;
mod removals;
mod rivals;
mod saved;
mod target;
mod unjudged;
mod unlisted;
mod warnings;

use std::sync::atomic::AtomicBool;

use serde::Serialize;

pub use self::hazards::Hazard;
pub use self::item::{Item, Operation};
pub(crate) use self::leavers::name_leavers_without_account;
pub(crate) use self::mass_revoke::MASS_REVOKE;
pub(crate) use self::rivals::refuse_rivals;
pub(crate) use self::saved::Lazy;
pub use self::saved::SavedPlan;
pub(crate) use self::target::Planner;
pub use self::target::TargetPlan;
pub(crate) use self::unjudged::out_of_scope;
pub(crate) use self::unlisted::unlisted;
use crate::error::{Error, ErrorEntry, Result};
use crate::options::Options;
use crate::policy::Policy;
use crate::run::Login;

/// The version of the JSON that plans, records and answers are written as.
pub(crate) const FORMAT_VERSION: u32 = 1;
/// How many examples a message gives.
const SHOWN: usize = 5;

/// A principal with access that the policy does not judge.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Unmanaged {
    /// Its name.
    pub principal: String,
    /// What it has.
    pub reason: String,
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

/// The plan for every target of a policy. It serializes as a saved plan. With no more targets than
/// [`Options::jobs`], it keeps its logins open for [`Plan::apply`].
pub struct Plan {
    pub(crate) policy: Policy,
    pub(crate) options: Options,
    pub(crate) targets: Vec<TargetPlan>,
    /// One for each of `targets`.
    pub(crate) logins: Vec<Login>,
    /// Why the run goes on without some targets.
    pub(crate) failures: Vec<Error>,
    /// Whether a saved plan has been found to be the same.
    pub(crate) is_reviewed: AtomicBool,
}

impl Plan {
    /// Each target's plan, in the order of the policy.
    pub fn targets(&self) -> &[TargetPlan] {
        &self.targets
    }

    /// Whether nothing would change.
    pub fn is_empty(&self) -> bool {
        self.targets.iter().all(TargetPlan::is_empty)
    }

    /// Whether nothing would change on any target, and all can be vouched for.
    pub fn is_in_sync(&self) -> bool {
        self.failures.is_empty() && self.targets.iter().all(TargetPlan::is_in_sync)
    }

    /// Whether a `forbid` rule, an offboarding, an expiry or a stated removal cannot be finished or verified.
    pub fn is_incomplete(&self) -> bool {
        self.targets
            .iter()
            .any(|target| !target.script.incomplete.is_empty())
    }

    /// How much would change.
    pub fn totals(&self) -> Totals {
        let mut totals = Totals::default();
        for change in self.targets.iter().flat_map(|target| &target.changes) {
            *match Operation::of(change).sign(change) {
                '+' => &mut totals.grant,
                '-' => &mut totals.revoke,
                _ => &mut totals.change,
            } += change.objects.len().max(1);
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

    /// With [`Options::keep_going`], moves the targets that a check refused to the [failures](Self::failures), so that
    /// the others can go on. Without it, does nothing.
    pub fn set_aside(&mut self, checked: Result<()>) {
        let (Err(error), true) = (checked, self.options.keep_going) else {
            return;
        };
        for failure in error.parts() {
            let Some(name) = failure.target() else {
                continue;
            };
            if let Some(at) = self.targets.iter().position(|target| target.name == name) {
                self.targets.remove(at);
                self.logins.remove(at);
            }
            self.failures.push(failure);
        }
    }

    /// The failures and refusals, as a document lists them.
    pub(crate) fn errors(&self) -> Vec<ErrorEntry> {
        let refusals = self.targets.iter().flat_map(TargetPlan::refusals);
        self.failures
            .iter()
            .cloned()
            .chain(refusals)
            .flat_map(|error| error.entries())
            .collect()
    }
}

impl std::fmt::Debug for Plan {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Plan")
            .field("totals", &self.totals())
            .finish_non_exhaustive()
    }
}
