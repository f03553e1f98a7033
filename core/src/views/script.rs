//! A plan as the statements that an apply would send.

use std::io::{self, Write};

use super::plan_text::verdict;
use crate::backend::{Batch, Script};
use crate::plan::TargetPlan;
use crate::run::Plan;
use crate::words::printable;

/// Writes every target's statements in the order in which they run. Secrets are left out, and all
/// else is a comment.
pub fn script(plan: &Plan, out: &mut dyn Write) -> io::Result<()> {
    for (index, target) in plan.targets().iter().enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        write_header(target, out)?;
        for batch in &target.script.batches {
            if !batch.statements.is_empty() {
                write_batch(&target.script, batch, out)?;
            }
        }
    }
    Ok(())
}

/// The target's name, and what a reader should know before running its statements.
fn write_header(target: &TargetPlan, out: &mut dyn Write) -> io::Result<()> {
    let script = &target.script;
    let description = &target.before().description;
    let heading = format!("{} ({description}){}", target.name(), verdict(target));
    write_comment(script, &heading, out)?;
    for hazard in target.hazards() {
        let text = format!("hazard {}: {}", hazard.name, hazard.message);
        write_comment(script, &text, out)?;
    }
    for why in target.incomplete() {
        write_comment(script, &format!("incomplete: {why}"), out)?;
    }
    for warning in target.warnings() {
        write_comment(script, &format!("warning: {warning}"), out)?;
    }
    for blind_spot in target.blind_spots() {
        write_comment(script, &format!("blind spot: {blind_spot}"), out)?;
    }
    Ok(())
}

fn write_batch(script: &Script, batch: &Batch, out: &mut dyn Write) -> io::Result<()> {
    if !batch.label.is_empty() {
        write_comment(script, &batch.label, out)?;
    }
    for line in &batch.opening {
        writeln!(out, "{line}")?;
    }
    for statement in &batch.statements {
        writeln!(out, "{}", statement.text)?;
    }
    for line in &batch.closing {
        writeln!(out, "{line}")?;
    }
    Ok(())
}

/// A line break in `text` is escaped, or what follows it would run as a statement.
fn write_comment(script: &Script, text: &str, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{} {}", script.comment.trim_end(), printable(text))
}
