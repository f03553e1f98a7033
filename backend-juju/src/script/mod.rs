//! From changes to calls and `juju` commands, with their hazards and what forbids them. Nothing here does I/O.

mod calls;
mod effective;
mod hazards;
mod powers;
mod refusals;
mod removals;
mod warnings;

use regrant_core::backend::{Action, Batch, Difference, ObjectId, PrincipalId, Script, Statement};

pub(crate) use self::calls::{Call, Edit, Step, calls};
pub(crate) use self::effective::Effective;
use crate::read::Estate;
use crate::section::Listing;

/// A plan, with what is needed to judge it.
struct Review<'a> {
    estate: &'a Estate,
    difference: &'a Difference<'a>,
    before: Effective<'a>,
    after: Effective<'a>,
}

/// One principal going down one ladder.
struct Demotion {
    /// The place of its change in the plan.
    place: usize,
    principal: PrincipalId,
    object: ObjectId,
    from: Option<usize>,
    to: Option<usize>,
}

impl Review<'_> {
    fn demotions(&self) -> impl Iterator<Item = Demotion> {
        let mut demotions = Vec::new();
        for (place, change) in self
            .difference
            .changes
            .iter()
            .enumerate()
            .filter(|(_, change)| change.narrows())
        {
            let Action::SetLevel { from, to, .. } = change.action else {
                continue;
            };
            for &object in &change.objects {
                demotions.push(Demotion {
                    place,
                    principal: change.principal,
                    object,
                    from: from.highest(),
                    to,
                });
            }
        }
        demotions.into_iter()
    }
}

/// `alias` is the controller's name in the Juju client, if that is known.
pub(crate) fn write(
    listings: &[Listing],
    estate: &Estate,
    alias: Option<&str>,
    difference: &Difference<'_>,
) -> Script {
    let mut script = Script::new("#");
    match calls(estate.flavour(), difference.before, difference.changes) {
        Ok(calls) => {
            let statements = |call: &Call| {
                call.steps
                    .iter()
                    .map(|step| Statement::new(step.command(alias), [step.change]))
                    .collect()
            };
            script.batches = calls
                .iter()
                .map(|call| Batch::new(call.method, statements(call)))
                .collect();
            // No revoke may follow a grant that failed.
            script
                .batches
                .iter_mut()
                .take(1)
                .for_each(|first| first.opening.push("set -e".to_owned()));
        }
        Err(cause) => script.refuse(cause, "this is a fault in regrant; please report it"),
    }
    let effective = |state| Effective::new(state, estate.flavour());
    let review = Review {
        estate,
        difference,
        before: effective(difference.before),
        after: effective(difference.after),
    };
    hazards::find(&review, &mut script);
    powers::find(&review, &mut script);
    refusals::find(&review, &mut script);
    removals::find(&review, listings, &mut script);
    script.warnings.extend(warnings::find(&review));
    script
}
