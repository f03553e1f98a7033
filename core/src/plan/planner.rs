//! From a snapshot to the plan for one target. Nothing here does I/O.
//!
//! It takes two stages. [`Planner::compare`] resolves and diffs, which is all that a question about
//! access needs. [`Planner::render`] then has the backend write its steps, and adds the hazards and
//! notes that every system has.

use std::collections::BTreeSet;
use std::sync::Arc;

use tracing::{debug, debug_span};

use super::{
    TargetPlan, given_up, hazards, inherited, leavers, outweighed, unfinished, unjudged, warnings,
};
use crate::access;
use crate::backend::{AnySnapshot, AnySteps, Resolution, Script};
use crate::diff::{self, TargetDiff, Unjudged};
use crate::error::{Error, Result};
use crate::model::{Change, State};
use crate::options::{Options, Removal};
use crate::policy::NamedTarget;
use crate::problems::Problems;
use crate::source::Sources;

/// All that one target's plan depends on.
#[derive(Clone, Copy)]
pub(crate) struct Planner<'a> {
    pub target: &'a NamedTarget,
    pub sources: &'a Arc<Sources>,
    pub snapshot: &'a AnySnapshot,
    pub options: &'a Options,
}

/// A policy, resolved against a snapshot and diffed.
#[derive(Clone)]
pub(crate) struct Comparison {
    pub diff: Arc<TargetDiff>,
    /// Why the policy does not fit the server. `diff` then has no changes.
    pub misfit: Option<Error>,
    unjudged: Unjudged,
    warnings: Vec<String>,
    incomplete: Vec<String>,
}

impl Comparison {
    /// The same for a question about access, whose answer a routine may belie.
    pub fn for_review(mut self) -> Self {
        if self.diff.wanted.forbidden.is_empty() {
            name_opaque_routines(&mut Arc::make_mut(&mut self.diff).before);
        }
        self
    }
}

fn name_opaque_routines(state: &mut State) {
    let blind_spot = access::opaque_routines(state);
    state.blind_spots.extend(blind_spot);
}

/// A target's plan, with the steps that carry it out.
pub(crate) struct Planned {
    pub plan: TargetPlan,
    pub steps: AnySteps,
}

impl Planner<'_> {
    /// The whole plan.
    pub fn plan(self) -> Result<Planned> {
        self.render(self.compare()?)
    }

    pub fn compare(self) -> Result<Comparison> {
        self.compare_some(|_, _| {})
    }

    /// Like [`Self::compare`], but `narrow` may leave changes out.
    pub fn compare_some(self, narrow: impl FnOnce(&State, &mut Vec<Change>)) -> Result<Comparison> {
        let problems = Problems::default();
        problems.set_lineage(self.target.lineage.clone());
        let Resolution { baseline, wanted } = self.resolve(&problems)?;

        let _span = debug_span!("diff").entered();
        let mut found = diff::diff(&baseline, &wanted, &problems);
        narrow(&baseline, &mut found.changes);
        debug!(changes = found.changes.len(), "diffed");
        let mut diff = TargetDiff::new(&self.target.name, self.sources, baseline, wanted);
        diff.provenance = self.target.provenance.clone();
        diff.requested = self.target.requested.clone();
        if !diff.wanted.forbidden.is_empty() {
            name_opaque_routines(&mut diff.before);
        }
        diff.set_changes(found.changes);

        outweighed::check(&diff.difference(), &problems);
        inherited::check_revokes(&diff.difference(), &problems);
        let mut incomplete = Vec::from_iter(self.unread_directory());
        for mistake in leavers::near_names(&diff.before, &diff.wanted, &problems) {
            // When only removals are made, one leaver's misspelt name must not keep the others in.
            if self.is_partial() {
                incomplete.push(mistake.line(self.sources));
            } else {
                problems.error(mistake);
            }
        }

        let gathered = problems.take();
        let mut warnings = Vec::new();
        let mut misfit = None;
        if gathered.errors.is_empty() || self.is_partial() {
            for problem in gathered.errors.iter().chain(&gathered.warnings) {
                warnings.push(problem.line(self.sources));
            }
        } else {
            let error = Error::from_problems(gathered, self.sources);
            diff.set_changes(Vec::new());
            diff.mistakes = error.mistake_lines();
            misfit = Some(error);
        }
        Ok(Comparison {
            diff: Arc::new(diff),
            misfit,
            unjudged: found.unjudged,
            warnings,
            incomplete,
        })
    }

    /// Fails if the policy does not fit the server.
    pub fn render(self, comparison: Comparison) -> Result<Planned> {
        let Comparison {
            mut diff,
            misfit,
            unjudged,
            warnings,
            mut incomplete,
        } = comparison;
        if let Some(error) = misfit {
            return Err(error);
        }

        let _span = debug_span!("render").entered();
        let backend = self.target.target.erased();
        let mut rendered = backend.render(self.snapshot, &diff.difference(), self.options)?;
        let mut abandoned_expiries = Vec::new();
        while !rendered.script.given_up.is_empty() {
            let parts = rendered.script.given_up;
            abandoned_expiries.extend(given_up::expiries(diff.changes(), &parts));
            let changes = given_up::leave_out(&diff.difference(), &parts);
            Arc::make_mut(&mut diff).set_changes(changes);
            let causes: BTreeSet<String> = parts.into_iter().map(|part| part.cause).collect();
            incomplete.extend(causes);
            rendered = backend.render(self.snapshot, &diff.difference(), self.options)?;
        }

        let mut script = rendered.script;
        add_findings(&mut script, &diff, &unjudged);
        prepend(&mut script.warnings, warnings);
        prepend(&mut script.incomplete, incomplete);
        let unmanaged = unjudged::unmanaged(&diff.difference(), unjudged.undeclared_holders);

        let mut plan = self.without_script(diff);
        plan.script = script;
        plan.unmanaged = unmanaged;
        plan.abandoned_expiries = abandoned_expiries;
        Ok(Planned {
            plan,
            steps: rendered.steps,
        })
    }

    /// A plan that has no statements and no findings, as a review shows a policy that does not fit.
    pub fn without_script(self, diff: Arc<TargetDiff>) -> TargetPlan {
        let mut plan = TargetPlan::new(self.target.backend, diff);
        plan.is_partial = self.is_partial();
        plan
    }

    fn resolve(self, problems: &Problems) -> Result<Resolution> {
        let _span = debug_span!("resolve").entered();
        let backend = self.target.target.erased();
        let mut resolution = backend.resolve(self.snapshot, self.options, problems)?;
        let Resolution { baseline, wanted } = &mut resolution;
        wanted.add_requests(baseline, &self.target.requested);
        if self.options.only.contains(&Removal::Requested) {
            wanted.suspect_sessions(baseline, &self.target.requested);
        }
        if self.is_partial() {
            if self.target.spares_dropouts {
                wanted.logins = None;
            }
            wanted.keep_only(&self.options.only, baseline);
        }
        Ok(resolution)
    }

    /// A run that only offboards goes on without a directory that fails.
    fn unread_directory(self) -> Option<String> {
        if !self.options.only.contains(&Removal::Offboarded) {
            return None;
        }
        let cause = self.target.unread_cause()?;
        Some(format!(
            "only those whom `people` offboards are judged, and not who has left a directory: {}",
            cause.headline()
        ))
    }

    /// Whether the run makes only some removals, so that the other rules need not fit the server.
    fn is_partial(self) -> bool {
        !self.options.only.is_empty()
    }
}

/// Puts what the core finds in any system before what the backend has found.
fn add_findings(script: &mut Script, diff: &TargetDiff, unjudged: &Unjudged) {
    let difference = diff.difference();
    let exceptions = hazards::future_exceptions(&difference, &diff.sources);

    let mut hazards = hazards::hazards(&difference);
    hazards.extend(exceptions.hazards);
    prepend(&mut script.hazards, hazards);

    let mut warnings = exceptions.warnings;
    warnings.extend(warnings::warnings(&difference));
    prepend(&mut script.warnings, warnings);

    let mut blind_spots = diff.before.blind_spots.clone();
    if diff.changes().is_empty() && diff.wanted.forbidden.is_empty() {
        let of_dependencies = &diff.before.dependencies.blind_spots;
        blind_spots.retain(|blind_spot| !of_dependencies.contains(blind_spot));
    }
    blind_spots.extend(diff::out_of_scope(
        &diff.before,
        &unjudged.out_of_scope_grants,
    ));
    blind_spots.extend(unjudged::passed_over(&difference));
    blind_spots.extend(unjudged::skipped(&difference));
    prepend(&mut script.blind_spots, blind_spots);

    prepend(
        &mut script.incomplete,
        unfinished::find(&difference, &diff.sources),
    );
    script.incomplete.extend(access::unverifiable_rules(diff));
    script
        .incomplete
        .extend(inherited::beyond_scope(&difference));
    script
        .incomplete
        .extend(inherited::future_owners_beyond_scope(&difference));
    script.doubts.extend(super::unlisted(
        difference.after,
        difference.wanted,
        &unjudged.undeclared_holders,
    ));
}

fn prepend<T>(list: &mut Vec<T>, first: Vec<T>) {
    list.splice(0..0, first);
}
