//! The plan for one target.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use super::{Hazard, Item, Unmanaged, hazards, leavers, removals, unjudged, unlisted, warnings};
use crate::access::{Breach, Impact};
use crate::backend::{Difference, Script, Session};
use crate::diff::{Diff, diff};
use crate::error::{Error, Result};
use crate::model::{Action, Cause, Change, State};
use crate::options::Removal;
use crate::problems::Problems;
use crate::source::Sources;
use crate::wanted::Wanted;

/// What planning one target takes besides its state.
#[derive(Clone, Copy)]
pub(crate) struct Planner<'a> {
    pub name: &'a str,
    pub backend: &'static str,
    pub sources: &'a Arc<Sources>,
    pub session: &'a dyn Session,
    /// If not empty, all that the plan does.
    pub only: &'a [Removal],
}

impl Planner<'_> {
    /// Diffs `before`. `narrow` may then leave changes out.
    pub fn plan(
        self,
        mut before: State,
        narrow: impl FnOnce(&State, &mut Vec<Change>),
    ) -> Result<TargetPlan> {
        let problems = Problems::default();
        let mut wanted = self.session.wanted(&mut before, &problems);
        if !self.only.is_empty() {
            wanted.keep_only(self.only, &before);
        }
        let Diff {
            mut changes,
            unjudged,
            strays,
        } = diff(&before, &wanted, &problems);
        narrow(&before, &mut changes);
        let mut plan = self.unchanged(before, wanted);
        plan.set_changes(changes);

        removals::check_outweighed(&plan.difference(), &problems);
        let mut incomplete = Vec::new();
        for mistake in leavers::near_names(&plan.before, &plan.wanted, &problems) {
            // One leaver's misspelt name must not keep the others in.
            if self.only.is_empty() {
                problems.error(mistake);
            } else {
                incomplete.push(mistake.line(self.sources));
            }
        }
        let gathered = problems.take();
        if !gathered.errors.is_empty() && self.only.is_empty() {
            return Err(Error::from_problems(gathered, self.sources));
        }

        let mut script = self.session.script(&plan.difference());
        while !script.given_up.is_empty() {
            let mut changes = std::mem::take(&mut plan.changes);
            removals::leave_out(&mut changes, &script.given_up);
            plan.set_changes(changes);
            incomplete.extend(BTreeSet::from_iter(
                script.given_up.into_iter().map(|given_up| given_up.cause),
            ));
            script = self.session.script(&plan.difference());
        }

        let difference = plan.difference();
        let exceptions = hazards::future_exceptions(&difference, self.sources);
        script.hazards.splice(
            0..0,
            hazards::hazards(&difference)
                .into_iter()
                .chain(exceptions.hazards),
        );
        let of_policy = gathered
            .errors
            .iter()
            .chain(&gathered.warnings)
            .map(|problem| problem.line(self.sources));
        script.warnings.splice(
            0..0,
            of_policy
                .chain(exceptions.warnings)
                .chain(warnings::warnings(&difference)),
        );
        let mut blind_spots = plan.before.blind_spots.clone();
        blind_spots.extend(unjudged::out_of_scope(&plan.before, &strays));
        blind_spots.extend(unjudged::passed_over(&difference));
        blind_spots.extend(unjudged::skipped(&difference));
        script.blind_spots.splice(0..0, blind_spots);
        incomplete.extend(removals::unfinished(&difference, self.sources));
        script.incomplete.splice(0..0, incomplete);
        script
            .doubts
            .extend(unlisted(difference.after, difference.wanted, &unjudged));
        let unmanaged = unjudged::unmanaged(&difference, unjudged);
        Ok(TargetPlan {
            script,
            unmanaged,
            ..plan
        })
    }

    /// For a review of a target whose policy does not fit it: no changes, and what the other rules want.
    pub fn unplanned(self, mut before: State, error: &Error) -> TargetPlan {
        let wanted = self.session.wanted(&mut before, &Problems::default());
        TargetPlan {
            mistakes: error.mistakes(),
            ..self.unchanged(before, wanted)
        }
    }

    fn unchanged(self, before: State, wanted: Wanted) -> TargetPlan {
        TargetPlan {
            name: self.name.to_owned(),
            backend: self.backend,
            sources: self.sources.clone(),
            before,
            after: None,
            wanted,
            is_partial: !self.only.is_empty(),
            changes: Vec::new(),
            script: Script::default(),
            unmanaged: Vec::new(),
            mistakes: Vec::new(),
            impacts: OnceLock::new(),
            breaches: OnceLock::new(),
        }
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
    /// Whether it judges only some removals, and not the rest of the policy.
    pub(crate) is_partial: bool,
    pub(crate) changes: Vec<Change>,
    pub(crate) script: Script,
    pub(crate) unmanaged: Vec<Unmanaged>,
    /// For a review, the mistakes in the policy that left the changes unknown.
    pub(crate) mistakes: Vec<String>,
    pub(crate) impacts: OnceLock<Vec<Impact>>,
    pub(crate) breaches: OnceLock<Vec<Breach>>,
}

impl TargetPlan {
    fn set_changes(&mut self, changes: Vec<Change>) {
        self.after = None;
        if !changes.is_empty() {
            let mut after = self.before.clone();
            changes.iter().for_each(|change| after.apply(change));
            self.after = Some(after);
        }
        self.changes = changes;
    }

    fn difference(&self) -> Difference<'_> {
        Difference {
            before: &self.before,
            after: self.after(),
            changes: &self.changes,
            wanted: &self.wanted,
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

    /// Whether nothing would change, and nothing is [incomplete](Self::incomplete).
    pub fn is_in_sync(&self) -> bool {
        self.is_empty() && !self.is_partial && self.incomplete().next().is_none()
    }

    /// What the plan cannot vouch for, a sentence each: first the `forbid` rules and removals that it cannot finish or
    /// verify, and then what only keeps it from being in sync, such as roles that the policy does not list.
    pub fn incomplete(&self) -> impl Iterator<Item = &str> {
        self.script
            .incomplete
            .iter()
            .chain(&self.script.doubts)
            .map(String::as_str)
    }

    /// The changes in the order in which they run, one for each object.
    pub fn changes(&self) -> impl Iterator<Item = Item> {
        self.changes.iter().flat_map(|change| self.items(change))
    }

    /// What an apply would send, without secrets.
    pub fn statements(&self) -> impl Iterator<Item = &str> {
        self.script
            .batches
            .iter()
            .flat_map(|batch| &batch.statements)
            .map(|statement| statement.text.as_str())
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
        self.script
            .refusals
            .iter()
            .map(|refusal| refusal.clone().in_target(&self.name))
    }

    /// What all targets on one server have in common.
    pub(crate) fn server(&self) -> (&str, &str) {
        (
            self.backend,
            self.before.server.as_ref().unwrap_or(&self.before.identity),
        )
    }

    /// How many objects, memberships and roles someone loses something on.
    pub(crate) fn losses(&self) -> usize {
        let is_loss = |change: &&Change| {
            change.narrows()
                && change.cause != Cause::Repair
                && change.action != Action::EndSessions
        };
        let stated: usize = self
            .changes
            .iter()
            .filter(is_loss)
            .map(|change| change.objects.len().max(1))
            .sum();
        // A dropped role's memberships end with it, by no change of their own.
        let exists = |id| self.after().principal(id).exists;
        let ended = self
            .before
            .memberships
            .iter()
            .filter(|row| !row.is_fixed && !exists(row.role) && exists(row.member));
        let ended: BTreeSet<_> = ended.map(|row| (row.role, row.member)).collect();
        stated + ended.len() + self.script.further_losses
    }
}
