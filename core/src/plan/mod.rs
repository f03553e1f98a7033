//! Plans: what would change, and what a person should know first.

mod hazards;
mod item;
mod rivals;
mod saved;
mod unjudged;
mod warnings;

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use serde::Serialize;

pub use self::item::{Item, Operation};
pub(crate) use self::rivals::refuse_rivals;
pub(crate) use self::saved::Lazy;
pub use self::saved::SavedPlan;
pub(crate) use self::unjudged::out_of_scope;
use crate::access::{Breach, Impact};
use crate::backend::{Difference, Script, Session};
use crate::diff::{Diff, diff};
use crate::error::{Error, Result};
use crate::model::{Action, Cause, Change, State};
use crate::options::Context;
use crate::policy::Policy;
use crate::problems::Problems;
use crate::source::Sources;
use crate::wanted::Wanted;

/// The version of the JSON that plans, records and answers are written as.
pub(crate) const FORMAT_VERSION: u32 = 1;
/// How many examples a message gives.
const SHOWN: usize = 5;

/// A step that does more than it seems to, and needs consent by name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Hazard {
    /// What [`Consent::allow`](crate::Consent::allow) takes, such as `drop-role`.
    pub name: &'static str,
    /// What would happen.
    pub message: String,
}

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

/// The plan for every target of a policy. It keeps its logins open for [`Plan::apply`], and serializes as a saved plan.
pub struct Plan {
    pub(crate) policy: Policy,
    pub(crate) targets: Vec<TargetPlan>,
    pub(crate) sessions: Vec<(Box<dyn Session>, Context)>,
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
}

impl std::fmt::Debug for Plan {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Plan").field("totals", &self.totals()).finish_non_exhaustive()
    }
}

/// The plan for one target.
pub struct TargetPlan {
    pub(crate) name: String,
    pub(crate) backend: &'static str,
    pub(crate) sources: Arc<Sources>,
    pub(crate) before: State,
    /// `None` if nothing changes.
    after: Option<State>,
    pub(crate) wanted: Wanted,
    pub(crate) changes: Vec<Change>,
    pub(crate) script: Script,
    pub(crate) unmanaged: Vec<Unmanaged>,
    /// For a review, the mistakes in the policy that left the changes unknown.
    pub(crate) mistakes: Vec<String>,
    pub(crate) impacts: OnceLock<Vec<Impact>>,
    pub(crate) breaches: OnceLock<Vec<Breach>>,
}

impl TargetPlan {
    /// Diffs `before`. `narrow` may then leave changes out.
    pub(crate) fn new(
        name: &str,
        backend: &'static str,
        sources: &Arc<Sources>,
        session: &dyn Session,
        mut before: State,
        narrow: impl FnOnce(&State, &mut Vec<Change>),
    ) -> Result<Self> {
        let problems = Problems::default();
        let wanted = session.wanted(&mut before, &problems);
        let Diff { mut changes, unjudged, strays } = diff(&before, &wanted, &problems);
        narrow(&before, &mut changes);
        let after = (!changes.is_empty()).then(|| {
            let mut after = before.clone();
            changes.iter().for_each(|change| after.apply(change));
            after
        });
        let difference = Difference {
            before: &before,
            after: after.as_ref().unwrap_or(&before),
            changes: &changes,
            wanted: &wanted,
        };
        warnings::check_defaults(&difference, &problems);
        warnings::check_leavers(&difference, &problems);
        let gathered = problems.take();
        if !gathered.errors.is_empty() {
            return Err(Error::from_problems(gathered, sources));
        }
        let mut script = session.script(&difference);
        script.hazards.splice(0..0, hazards::hazards(&difference));
        script.warnings.splice(
            0..0,
            gathered.warnings.iter().map(|problem| problem.line(sources)).chain(warnings::warnings(&difference)),
        );
        let unjudged_access =
            unjudged::out_of_scope(&before, &strays).into_iter().chain(unjudged::passed_over(&difference));
        script.blind_spots.splice(0..0, before.blind_spots.iter().cloned().chain(unjudged_access));
        let unmanaged = unjudged::unmanaged(&difference, unjudged);
        Ok(Self {
            name: name.to_owned(),
            backend,
            sources: sources.clone(),
            before,
            after,
            wanted,
            changes,
            script,
            unmanaged,
            mistakes: Vec::new(),
            impacts: OnceLock::new(),
            breaches: OnceLock::new(),
        })
    }

    /// For a review of a target whose policy does not fit it: no changes, and what the other rules want.
    pub(crate) fn unplanned(
        name: &str,
        backend: &'static str,
        sources: &Arc<Sources>,
        session: &dyn Session,
        mut before: State,
        error: &Error,
    ) -> Self {
        let wanted = session.wanted(&mut before, &Problems::default());
        Self {
            name: name.to_owned(),
            backend,
            sources: sources.clone(),
            before,
            after: None,
            wanted,
            changes: Vec::new(),
            script: Script::default(),
            unmanaged: Vec::new(),
            mistakes: error.mistakes(),
            impacts: OnceLock::new(),
            breaches: OnceLock::new(),
        }
    }

    /// The target's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The policy key of its system.
    pub fn backend(&self) -> &str {
        self.backend
    }

    /// What tells this server from any other.
    pub fn identity(&self) -> &str {
        &self.before.identity
    }

    /// Whether nothing would change.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// The changes in the order in which they run, one for each object.
    pub fn changes(&self) -> impl Iterator<Item = Item> {
        self.changes.iter().flat_map(|change| self.items(change))
    }

    /// What an apply would send, without secrets.
    pub fn statements(&self) -> impl Iterator<Item = &str> {
        self.script.batches.iter().flat_map(|batch| &batch.statements).map(|statement| statement.text.as_str())
    }

    /// The steps that need consent by name.
    pub fn hazards(&self) -> &[Hazard] {
        &self.script.hazards
    }

    /// What will not work as meant.
    pub fn warnings(&self) -> &[String] {
        &self.script.warnings
    }

    /// What could not be read, or has no words in a policy.
    pub fn blind_spots(&self) -> &[String] {
        &self.script.blind_spots
    }

    /// Who has access that the policy does not judge.
    pub fn unmanaged(&self) -> &[Unmanaged] {
        &self.unmanaged
    }

    /// The system as it will be.
    pub(crate) fn after(&self) -> &State {
        self.after.as_ref().unwrap_or(&self.before)
    }

    pub(crate) fn refusals(&self) -> impl Iterator<Item = Error> {
        self.script.refusals.iter().map(|refusal| refusal.clone().in_target(&self.name))
    }

    /// How many objects, memberships and roles someone loses something on.
    pub(crate) fn losses(&self) -> usize {
        let is_loss = |change: &&Change| {
            change.narrows() && change.cause != Cause::Repair && !matches!(change.action, Action::Own { .. })
        };
        let stated: usize = self.changes.iter().filter(is_loss).map(|change| change.objects.len().max(1)).sum();
        // A dropped role's memberships end with it, by no change of their own.
        let exists = |id| self.after().principal(id).exists;
        let ended =
            self.before.memberships.iter().filter(|row| !row.is_fixed && !exists(row.role) && exists(row.member));
        let ended: BTreeSet<_> = ended.map(|row| (row.role, row.member)).collect();
        stated + ended.len() + self.script.further_losses
    }
}
