//! From changes to calls and `juju` commands, with their hazards and what forbids them. Nothing
//! here does I/O.
//!
//! The typed [`Call`]s come first, and are what an apply runs. The script is their picture: a batch
//! for each call, and a command for each of its steps.

mod analysis;
mod calls;
mod command;
mod escalations;
mod in_passing;
mod model_admins;
mod refusals;
mod removals;
mod ssh_keys;
mod step;
mod suspensions;
mod users;
mod warnings;

use std::collections::BTreeSet;

use regrant_core::Options;
use regrant_core::backend::{Batch, Difference, Rendered, Script, SecretSource, Statement};

use self::analysis::Analysis;
pub(crate) use self::calls::Call;
use self::calls::plan_calls;
pub(crate) use self::step::{Edit, Method, Request, Step};
pub(crate) use self::suspensions::Stakes;
pub(crate) use self::users::password;
use crate::facts::Facts;
use crate::section::TargetPolicy;

/// Turns a plan's changes into calls, and into the script that shows them.
pub(crate) fn render(
    policy: &TargetPolicy,
    facts: &Facts,
    difference: &Difference<'_>,
    options: &Options,
) -> Rendered<Vec<Call>> {
    let mut script = Script::new("#");
    let stakes = Stakes::of(facts.flavour, difference.before, difference.changes);
    let calls = match plan_calls(
        facts.flavour,
        difference.before,
        difference.changes,
        &stakes,
        &policy.passwords(),
    ) {
        Ok(calls) => calls,
        Err(cause) => {
            script.refuse(cause, "this is a fault in regrant; please report it");
            Vec::new()
        }
    };
    script.batches = to_batches(&calls, facts);

    let analysis = Analysis::new(facts, difference);
    suspensions::report(&analysis, &stakes, &mut script);
    escalations::report(&analysis, &mut script);
    in_passing::report(&analysis, &mut script);
    refusals::report(&analysis, &mut script);
    removals::report(&analysis, &policy.rules, options, &mut script);
    users::report(&analysis, &calls, options, &mut script);
    ssh_keys::report(&analysis, &mut script);
    warnings::report(&analysis, &mut script);
    Rendered {
        script,
        steps: calls,
    }
}

fn to_batches(calls: &[Call], facts: &Facts) -> Vec<Batch> {
    let alias = facts.alias.as_deref();
    let mut batches = Vec::new();
    for call in calls {
        let mut statements = Vec::new();
        let mut comments = BTreeSet::new();
        for step in &call.steps {
            comments.extend(step.password().and_then(SecretSource::script_comment));
            statements.push(Statement::new(step.command(facts, alias), [step.change]));
        }
        let mut batch = Batch::new(call.method.name(), statements);
        for comment in comments {
            batch.opening.push(format!("# {comment}"));
        }
        batches.push(batch);
    }
    // No revoke may follow a grant that failed.
    if let Some(first) = batches.first_mut() {
        first.opening.push("set -e".to_owned());
    }
    batches
}
