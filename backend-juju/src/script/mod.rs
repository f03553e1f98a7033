//! From changes to calls and `juju` commands, with their hazards and what forbids them. Nothing here does I/O.

mod calls;
mod effective;
mod hazards;
mod refusals;
mod warnings;

use regrant_core::backend::{Action, Batch, Difference, ObjectId, PrincipalId, Script, Statement};

pub(crate) use self::calls::{Call, Edit, Step, calls};
use self::effective::Effective;
use crate::read::Estate;
use crate::section::Rules;

/// A plan, with what is needed to judge it.
struct Review<'a> {
    estate: &'a Estate,
    difference: &'a Difference<'a>,
    before: Effective<'a>,
    after: Effective<'a>,
}

/// One principal going down one ladder.
struct Demotion {
    principal: PrincipalId,
    object: ObjectId,
    from: Option<usize>,
    to: Option<usize>,
}

impl Review<'_> {
    fn demotions(&self) -> impl Iterator<Item = Demotion> {
        let levels =
            self.difference.changes.iter().filter(|change| change.narrows()).filter_map(|change| match change.action {
                Action::SetLevel { from, to, .. } => Some((change, from.highest(), to)),
                _ => None,
            });
        levels.flat_map(|(change, from, to)| {
            change.objects.iter().map(move |&object| Demotion { principal: change.principal, object, from, to })
        })
    }
}

/// `alias` is the controller's name in the Juju client, if that is known.
pub(crate) fn write(rules: &Rules, estate: &Estate, alias: Option<&str>, difference: &Difference<'_>) -> Script {
    let mut script = Script::new("#");
    match calls(estate.flavour(), difference.before, difference.changes) {
        Ok(calls) => {
            let statements = |call: &Call| {
                call.steps.iter().map(|step| Statement::new(step.command(alias), [step.change])).collect()
            };
            script.batches = calls.iter().map(|call| Batch::new(call.method, statements(call))).collect();
            // No revoke may follow a grant that failed.
            script.batches.iter_mut().take(1).for_each(|first| first.opening.push("set -e".to_owned()));
        }
        Err(cause) => script.refuse(cause, "this is a fault in regrant; please report it"),
    }
    let effective = |state| Effective::new(state, estate.flavour());
    let review =
        Review { estate, difference, before: effective(difference.before), after: effective(difference.after) };
    hazards::find(&review, &mut script);
    refusals::find(&review, &mut script);
    script.warnings = warnings::find(&review, rules);
    script
}
