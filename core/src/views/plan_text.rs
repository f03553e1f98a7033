//! A plan for people.

use std::collections::BTreeSet;
use std::io::{self, Write};

use anstyle::Style;
use indexmap::IndexMap;
use unicode_width::UnicodeWidthStr;

use super::plan_rows::{Row, rows};
use super::{BOLD, DIM, GREEN, RED, Text, YELLOW};
use crate::error::Error;
use crate::plan::TargetPlan;
use crate::run::Plan;
use crate::words::{count, printable, some_of};

/// A longer cell pushes the rest of its own row aside, and widens no other.
const WIDEST: [usize; 3] = [32, 40, 64];
/// How many names, warnings or blind spots a target shows when folded.
const SHOWN: usize = 10;

impl Text {
    /// Writes each target's changes, hazards and warnings, what was not judged, the effect on logins, and the totals.
    pub fn plan(self, plan: &Plan, out: &mut dyn Write) -> io::Result<()> {
        for target in plan.targets() {
            self.heading(&target.diff, out)?;
            writeln!(out, "{}", verdict(target))?;
            self.table(
                &rows(target, target.diff.changes(), self.is_verbose),
                "  ",
                out,
            )?;
            self.findings(target, out)?;
        }
        self.effects(plan, out)?;
        let bold = self.style(BOLD);
        writeln!(out, "\n{bold}{}{bold:#}", summary(plan))
    }

    /// "app (Product 17, database shop)", with no end of line.
    pub(super) fn heading(
        self,
        target: &crate::diff::TargetDiff,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let bold = self.style(BOLD);
        write!(
            out,
            "{bold}{}{bold:#} ({})",
            printable(&target.name),
            printable(&target.before.description)
        )
    }

    pub(super) fn table(self, rows: &[Row], indent: &str, out: &mut dyn Write) -> io::Result<()> {
        fn cells(row: &Row) -> [&str; 3] {
            [&row.principal, &row.what, &row.object]
        }
        let widths = [0, 1, 2].map(|column| {
            // A row with no object has that column's room for its words too.
            let rows = rows
                .iter()
                .filter(|row| column == 0 || !row.object.is_empty());
            rows.map(|row| cells(row)[column].width())
                .filter(|&width| width <= WIDEST[column])
                .max()
                .unwrap_or(0)
        });
        let has_reason_at = |row: &Row| widths[0] + 2 + row.what.width().min(WIDEST[1] + WIDEST[2]);
        let bare = rows
            .iter()
            .filter(|row| row.object.is_empty())
            .map(has_reason_at);
        let starts = [
            widths[0],
            widths[0] + widths[1] + 2,
            bare.fold(widths.iter().sum::<usize>() + 4, usize::max),
        ];
        let dim = self.style(DIM);
        for row in rows {
            let colour = self.style(match row.sign {
                '+' => GREEN,
                '-' => RED,
                _ => YELLOW,
            });
            write!(out, "{indent}{colour}{} ", row.sign)?;
            let mut column = 0;
            for (at, cell) in cells(row).into_iter().enumerate() {
                column += cell.width();
                let gap = match at {
                    1 if row.object.is_empty() => 0,
                    _ => starts[at].saturating_sub(column) + 2,
                };
                column += gap;
                write!(out, "{cell}{:gap$}", "")?;
                if at == 1 {
                    write!(out, "{colour:#}")?;
                }
            }
            writeln!(out, "{dim}{}{dim:#}", row.reason)?;
        }
        Ok(())
    }

    fn findings(self, target: &TargetPlan, out: &mut dyn Write) -> io::Result<()> {
        let red = self.style(RED.bold());
        for hazard in target.hazards() {
            writeln!(
                out,
                "    {red}! {}:{red:#} {}",
                hazard.name,
                printable(&hazard.message)
            )?;
        }
        self.notes(
            "incomplete",
            RED,
            &target.incomplete().map(str::to_owned).collect::<Vec<_>>(),
            out,
        )?;
        self.notes("warning", YELLOW, target.warnings(), out)?;
        self.notes("blind spot", YELLOW, target.blind_spots(), out)?;
        let mut by_reason: IndexMap<&str, Vec<&str>> = IndexMap::new();
        for unmanaged in target.unmanaged() {
            by_reason
                .entry(&unmanaged.reason)
                .or_default()
                .push(&unmanaged.principal);
        }
        // Superusers matter most, so they must not be among those that folding leaves out.
        by_reason.sort_by_cached_key(|reason, _| (*reason != "superuser", *reason));
        let line = |(reason, names): (&str, Vec<&str>)| {
            format!("{} ({reason})", some_of(names, self.shown()))
        };
        self.notes(
            "not judged",
            DIM,
            &by_reason.into_iter().map(line).collect::<Vec<_>>(),
            out,
        )
    }

    pub(super) fn notes(
        self,
        label: &str,
        style: Style,
        notes: &[String],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let style = self.style(style);
        for note in notes.iter().take(self.shown()) {
            writeln!(out, "  {style}{label}:{style:#} {}", printable(note))?;
        }
        match notes.len().saturating_sub(self.shown()) {
            0 => Ok(()),
            more => writeln!(
                out,
                "  {style}{label}:{style:#} and {more} more, which -v shows"
            ),
        }
    }

    fn shown(self) -> usize {
        if self.is_verbose { usize::MAX } else { SHOWN }
    }
}

/// What follows a target's heading.
pub(super) fn verdict(target: &TargetPlan) -> &'static str {
    match (
        target.is_in_sync() && target.breaches().is_empty(),
        target.is_empty(),
    ) {
        (true, _) => ": in sync",
        (false, true) => ": no changes",
        (false, false) => "",
    }
}

/// "Plan: 1 to grant, 1 to change, 212 to revoke. 1 hazard."
pub(super) fn summary(plan: &Plan) -> String {
    let totals = plan.totals();
    let mut summary = match plan.is_empty() {
        true => "No changes.".to_owned(),
        false => format!(
            "Plan: {} to grant, {} to change, {} to revoke.",
            totals.grant, totals.change, totals.revoke
        ),
    };
    let sum = |number: fn(&TargetPlan) -> usize| plan.targets().iter().map(number).sum::<usize>();
    let findings = [
        (
            plan.failures
                .iter()
                .map(Error::target)
                .collect::<BTreeSet<_>>()
                .len(),
            "failed target",
        ),
        (sum(|target| target.breaches().len()), "violation"),
        (sum(|target| target.hazards().len()), "hazard"),
        (sum(|target| target.warnings().len()), "warning"),
        (sum(|target| target.blind_spots().len()), "blind spot"),
    ];
    let found = findings.into_iter().filter(|&(number, _)| number > 0);
    summary.extend(found.map(|(number, word)| format!(" {}.", count(number, word))));
    if sum(|target| target.incomplete().count()) > 0 {
        summary += " Incomplete.";
    }
    summary
}
