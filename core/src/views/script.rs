//! A plan as the statements that an apply would send.

use std::io::{self, Write};

use super::plan_text::verdict;
use crate::run::Plan;
use crate::words::printable;

/// Writes every target's statements in the order in which they run. Secrets are left out, and all else is a comment.
pub fn script(plan: &Plan, out: &mut dyn Write) -> io::Result<()> {
    for (at, target) in plan.targets().iter().enumerate() {
        let script = &target.script;
        let comment = |text: &str| format!("{} {}", script.comment.trim_end(), printable(text));
        let state = verdict(target);
        let heading = comment(&format!(
            "{} ({}){state}",
            target.name(),
            target.diff.before.description
        ));
        writeln!(out, "{}{heading}", if at == 0 { "" } else { "\n" })?;
        let hazards = script
            .hazards
            .iter()
            .map(|hazard| format!("hazard {}: {}", hazard.name, hazard.message));
        let incomplete = target.incomplete().map(|why| format!("incomplete: {why}"));
        let warnings = script
            .warnings
            .iter()
            .map(|warning| format!("warning: {warning}"));
        let blind_spots = script
            .blind_spots
            .iter()
            .map(|spot| format!("blind spot: {spot}"));
        for finding in hazards.chain(incomplete).chain(warnings).chain(blind_spots) {
            writeln!(out, "{}", comment(&finding))?;
        }
        for batch in script
            .batches
            .iter()
            .filter(|batch| !batch.statements.is_empty())
        {
            if !batch.label.is_empty() {
                writeln!(out, "{}", comment(&batch.label))?;
            }
            let statements = batch.statements.iter().map(|statement| &statement.text);
            for line in batch.opening.iter().chain(statements).chain(&batch.closing) {
                writeln!(out, "{line}")?;
            }
        }
    }
    Ok(())
}
