//! A plan for people.

use std::collections::BTreeSet;
use std::io::{self, Write};

use indexmap::IndexMap;

use super::blind_spots::BlindSpots;
use super::plan_rows::rows;
use super::{BOLD, DIM, MOST_NOTES, RED, Text, YELLOW};
use crate::error::Error;
use crate::plan::TargetPlan;
use crate::run::Plan;
use crate::words::{count, printable, some_of};

impl Text {
    /// Writes each target's changes, hazards and warnings, what was not judged, the effect on
    /// logins, and the totals.
    pub fn plan(self, plan: &Plan, out: &mut dyn Write) -> io::Result<()> {
        let blind_spots = BlindSpots::of_plans(plan.targets());
        for target in plan.targets() {
            let diff = &target.diff;
            self.heading(diff, out)?;
            writeln!(out, "{}", verdict(target))?;
            self.table(&rows(diff, diff.changes(), self.detail), "  ", out)?;
            self.findings(target, &blind_spots, out)?;
        }
        self.shared_blind_spots(&blind_spots, out)?;
        self.effects(plan, out)?;
        let bold = self.style(BOLD);
        writeln!(out, "\n{bold}{}{bold:#}", summary(plan))
    }

    fn findings(
        self,
        target: &TargetPlan,
        blind_spots: &BlindSpots<'_>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let red = self.style(RED.bold());
        for hazard in target.hazards() {
            let message = printable(&hazard.message);
            writeln!(out, "    {red}! {}:{red:#} {message}", hazard.name)?;
        }
        self.notes("incomplete", RED, &Vec::from_iter(target.incomplete()), out)?;
        self.notes("warning", YELLOW, target.warnings(), out)?;
        self.own_blind_spots(blind_spots, target.name(), out)?;
        self.notes("not judged", DIM, &self.unmanaged_notes(target), out)
    }

    /// "admin, postgres (superuser)", one for each reason.
    fn unmanaged_notes(self, target: &TargetPlan) -> Vec<String> {
        let mut by_reason: IndexMap<&str, Vec<&str>> = IndexMap::new();
        for unmanaged in target.unmanaged() {
            let names = by_reason.entry(&unmanaged.reason).or_default();
            names.push(&unmanaged.principal);
        }
        // Superusers matter most, so they must not be among those that folding leaves out.
        by_reason.sort_by_cached_key(|&reason, _| (reason != "superuser", reason));

        let mut notes = Vec::new();
        for (reason, names) in by_reason {
            let names = some_of(names, self.detail.limit(MOST_NOTES));
            notes.push(format!("{names} ({reason})"));
        }
        notes
    }
}

/// What follows a target's heading.
pub(super) fn verdict(target: &TargetPlan) -> &'static str {
    if target.is_in_sync() && target.breaches().is_empty() {
        ": in sync"
    } else if target.is_empty() {
        ": no changes"
    } else {
        ""
    }
}

/// "Plan: 1 to grant, 1 to change, 212 to revoke. 1 hazard."
pub(super) fn summary(plan: &Plan) -> String {
    let mut summary = if plan.is_empty() {
        "No changes.".to_owned()
    } else {
        let totals = plan.totals();
        format!(
            "Plan: {} to grant, {} to change, {} to revoke.",
            totals.grant, totals.change, totals.revoke
        )
    };

    let mut violations = 0;
    let mut hazards = 0;
    let mut warnings = 0;
    let mut is_incomplete = false;
    for target in plan.targets() {
        violations += target.breaches().len();
        hazards += target.hazards().len();
        warnings += target.warnings().len();
        is_incomplete |= target.incomplete().next().is_some();
    }
    let blind_spots = BlindSpots::of_plans(plan.targets()).count();
    // One target can fail with several errors.
    let failed: BTreeSet<_> = plan.failures.iter().map(Error::target).collect();

    add_count(&mut summary, failed.len(), "failed target");
    add_count(&mut summary, violations, "violation");
    add_count(&mut summary, hazards, "hazard");
    add_count(&mut summary, warnings, "warning");
    add_count(&mut summary, blind_spots, "blind spot");
    if is_incomplete {
        summary += " Incomplete.";
    }
    summary
}

fn add_count(summary: &mut String, number: usize, singular: &str) {
    if number > 0 {
        *summary += &format!(" {}.", count(number, singular));
    }
}
