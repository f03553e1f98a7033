//! The end of an apply for people: what was proved, or else what became of each change.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::plan_rows::rows;
use super::{BOLD, DIM, RED, Text, YELLOW};
use crate::backend::Status;
use crate::error::ErrorKind;
use crate::run::{Record, TargetRecord};
use crate::words::{count, printable, time_words};

/// How many objects, memberships and roles ended in each way.
type StatusCounts = BTreeMap<Status, usize>;

impl Text {
    /// Writes what each target's apply came to. Why one failed is in the apply's error, and is not
    /// repeated.
    pub fn record(self, record: &Record, out: &mut dyn Write) -> io::Result<()> {
        let mut totals = StatusCounts::new();
        for target in record.targets() {
            let counts = count_by_status(target);
            self.target_record(target, &counts, out)?;
            for (status, number) in counts {
                *totals.entry(status).or_default() += number;
            }
        }
        let mut summary = if record.errors().next().is_some() {
            failure_summary(&totals)
        } else {
            success_summary(&totals)
        };
        if record.is_incomplete() {
            summary += " Not all could be finished or verified.";
        }
        let bold = self.style(BOLD);
        let dim = self.style(DIM);
        let finished = time_words(record.finished);
        // The start of the hash tells versions apart. The record's JSON has all of it.
        let policy = &record.policy_sha256()[..12];
        writeln!(out, "\n{dim}Finished {finished}, policy {policy}{dim:#}")?;
        writeln!(out, "{bold}{summary}{bold:#}")
    }

    fn target_record(
        self,
        target: &TargetRecord,
        counts: &StatusCounts,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        self.heading(&target.confirmed().diff, out)?;
        writeln!(out, ": {}", verdict(target, counts))?;
        if target.error().is_some() {
            for (&status, number) in counts {
                let name = status_name(status);
                writeln!(out, "  {number} {name}{}:", status_explanation(status))?;
                self.changes_with_status(target, status, out)?;
            }
        }
        self.notes("incomplete", RED, target.incomplete(), out)?;
        self.notes("note", YELLOW, target.notes(), out)
    }

    fn changes_with_status(
        self,
        target: &TargetRecord,
        status: Status,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let mut changes = target.grouped_changes();
        changes.retain(|recorded| recorded.status == status);
        // Each retry has a plan of its own, whose ids mean nothing in another.
        for attempt in changes.chunk_by(|a, b| std::ptr::eq(a.plan, b.plan)) {
            let changes = attempt.iter().map(|recorded| recorded.change);
            let rows = rows(&attempt[0].plan.diff, changes, self.detail);
            self.table(&rows, "    ", out)?;
        }
        Ok(())
    }
}

fn count_by_status(target: &TargetRecord) -> StatusCounts {
    let mut counts = StatusCounts::new();
    for recorded in target.grouped_changes() {
        *counts.entry(recorded.status).or_default() += recorded.change.objects.len().max(1);
    }
    counts
}

/// What follows a target's heading.
fn verdict(target: &TargetRecord, counts: &StatusCounts) -> String {
    if let Some(error) = target.error() {
        return match error.kind() {
            ErrorKind::Stopped => "stopped".to_owned(),
            _ => "failed".to_owned(),
        };
    }
    if counts.is_empty() {
        let plan = target.confirmed();
        let is_in_sync =
            !plan.is_partial && plan.incomplete().next().is_none() && plan.breaches().is_empty();
        let verdict = if is_in_sync { "in sync" } else { "no changes" };
        return verdict.to_owned();
    }
    let changes = count(counts.values().sum(), "change");
    match target.login() {
        Some(login) => format!("{changes} applied as {}", printable(login)),
        None => format!("{changes} applied"),
    }
}

fn success_summary(totals: &StatusCounts) -> String {
    let total = totals.values().sum();
    let changes = count(total, "change");
    let Some(unread) = totals.get(&Status::Done) else {
        return format!("Applied: {changes}, proved by reading back.");
    };
    let proved = total - unread;
    format!(
        "Applied: {changes}: {proved} proved by reading back, {unread} that this login cannot read."
    )
}

fn failure_summary(totals: &StatusCounts) -> String {
    if totals.is_empty() {
        return "Failed: nothing was changed.".to_owned();
    }
    let mut parts = Vec::new();
    for (&status, number) in totals {
        parts.push(format!("{number} {}", status_name(status)));
    }
    format!("Failed: {}.", parts.join(", "))
}

fn status_name(status: Status) -> &'static str {
    match status {
        Status::Proved => "proved",
        Status::Done => "done",
        Status::NotTried => "not tried",
        Status::RolledBack => "rolled back",
        Status::Failed => "failed",
        Status::Unknown => "unknown",
    }
}

fn status_explanation(status: Status) -> &'static str {
    match status {
        Status::Done => " (accepted, but not read back)",
        Status::Unknown => " (a new plan shows how they stand)",
        Status::Proved | Status::NotTried | Status::RolledBack | Status::Failed => "",
    }
}
