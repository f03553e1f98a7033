//! The end of an apply for people: what was proved, or else what became of each change.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::plan_rows::rows;
use super::{BOLD, RED, Text, YELLOW};
use crate::backend::Status;
use crate::error::ErrorKind;
use crate::run::{Record, TargetRecord};
use crate::words::{count, printable};

impl Text {
    /// Writes what each target's apply came to. Why one failed is in the apply's error, and is not repeated.
    pub fn record(self, record: &Record, out: &mut dyn Write) -> io::Result<()> {
        let mut totals = BTreeMap::new();
        for target in record.targets() {
            let tally = tally(target);
            self.target_record(target, &tally, out)?;
            tally
                .into_iter()
                .for_each(|(status, number)| *totals.entry(status).or_insert(0) += number);
        }
        let all: usize = totals.values().sum();
        let mut summary = if record.errors().next().is_some() {
            let parts = totals
                .iter()
                .map(|(&status, number)| format!("{number} {}", words(status).0));
            let parts = parts.collect::<Vec<_>>().join(", ");
            format!(
                "Failed: {}.",
                if parts.is_empty() {
                    "nothing was changed"
                } else {
                    &parts
                }
            )
        } else if let Some(unread) = totals.get(&Status::Done) {
            format!(
                "Applied: {}: {} proved by reading back, {unread} that this login cannot read.",
                count(all, "change"),
                all - unread
            )
        } else {
            format!("Applied: {}, proved by reading back.", count(all, "change"))
        };
        if record.is_incomplete() {
            summary += " Not all could be finished or verified.";
        }
        let bold = self.style(BOLD);
        writeln!(out, "\n{bold}{summary}{bold:#}")
    }

    fn target_record(
        self,
        target: &TargetRecord,
        tally: &Tally,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        self.heading(&target.confirmed().diff, out)?;
        let login = target
            .login()
            .map(|login| format!(" as {}", printable(login)))
            .unwrap_or_default();
        match target.error().map(|error| error.kind()) {
            None if tally.is_empty() => {
                let plan = target.confirmed();
                let is_in_sync = !plan.is_partial
                    && plan.incomplete().next().is_none()
                    && plan.breaches().is_empty();
                writeln!(
                    out,
                    ": {}",
                    if is_in_sync { "in sync" } else { "no changes" }
                )?
            }
            None => writeln!(
                out,
                ": {} applied{login}",
                count(tally.values().sum(), "change")
            )?,
            Some(kind) => {
                writeln!(
                    out,
                    ": {}",
                    if kind == ErrorKind::Stopped {
                        "stopped"
                    } else {
                        "failed"
                    }
                )?;
                for (&status, number) in tally {
                    let (name, meaning) = words(status);
                    writeln!(out, "  {number} {name}{meaning}:")?;
                    let changes: Vec<_> = target
                        .grouped_changes()
                        .into_iter()
                        .filter(|recorded| recorded.status == status)
                        .collect();
                    // Each retry has a plan of its own, whose ids mean nothing in another.
                    for attempt in changes.chunk_by(|a, b| std::ptr::eq(a.plan, b.plan)) {
                        let changes = attempt.iter().map(|recorded| recorded.change);
                        self.table(
                            &rows(attempt[0].plan, changes, self.is_verbose),
                            "    ",
                            out,
                        )?;
                    }
                }
            }
        }
        self.notes("incomplete", RED, target.incomplete(), out)?;
        self.notes("note", YELLOW, target.notes(), out)
    }
}

/// How many objects, memberships and roles ended in each way.
type Tally = BTreeMap<Status, usize>;

fn tally(target: &TargetRecord) -> Tally {
    let mut tally = Tally::new();
    for recorded in target.grouped_changes() {
        *tally.entry(recorded.status).or_default() += recorded.change.objects.len().max(1);
    }
    tally
}

fn words(status: Status) -> (&'static str, &'static str) {
    match status {
        Status::Proved => ("proved", ""),
        Status::Done => ("done", " (accepted, but not read back)"),
        Status::NotTried => ("not tried", ""),
        Status::RolledBack => ("rolled back", ""),
        Status::Failed => ("failed", ""),
        Status::Unknown => ("unknown", " (a new plan shows how they stand)"),
    }
}
