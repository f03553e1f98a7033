//! From changes to steps, with their hazards and what forbids them. Nothing here talks to a server.

mod hazards;
mod on_all;
mod powers;
mod refusals;
mod shadows;
mod statements;
mod users;
mod widens;

use regrant_core::backend::{Batch, Difference, Rendered, Script, Statement};

use crate::authority::Authority;
use crate::built_in;
use crate::facts::Facts;
use crate::section::Account;
use crate::steps::{Printed, Steps};

/// How many examples a message gives.
const MOST_EXAMPLES: usize = 5;

/// The steps that an apply runs, and the script that people review.
pub(crate) fn render(
    account: &Account,
    facts: &Facts,
    difference: &Difference<'_>,
) -> Rendered<Steps> {
    let authority = Authority::new(difference.before, facts);
    let steps = statements::steps_for(difference, account, facts, &authority);

    let mut script = print(&steps);
    if let Some(caveat) = &facts.for_login_caveat {
        script.blind_spots.push(caveat.clone());
    }
    let kept = built_in::roles_kept_by_imports(difference.after, difference.wanted);
    script.warnings.extend(kept);
    shadows::find(difference, facts, &mut script);
    hazards::find(difference, facts, &mut script);
    powers::find(difference, &mut script);
    widens::find(difference, &mut script);
    refusals::find(difference, facts, &authority, &mut script);
    users::find(difference, facts, &mut script);
    Rendered { script, steps }
}

/// A script with a batch for each phase and a line for each step.
fn print(steps: &Steps) -> Script {
    let mut script = Script::new("--");
    let mut has_comments = false;
    for phase in &steps.phases {
        let mut lines = Vec::with_capacity(phase.steps.len());
        for step in &phase.steps {
            let printed = step.statement.print();
            has_comments |= matches!(printed, Printed::Comment(_));
            lines.push(Statement::new(format!("{printed};"), step.changes.clone()));
        }
        script.batches.push(Batch::new(phase.phase.label(), lines));
    }
    if has_comments {
        let warning = "a statement that holds a control character is printed as a comment, so \
                       only `apply` runs it";
        script.warnings.push(warning.to_owned());
    }
    script
}
