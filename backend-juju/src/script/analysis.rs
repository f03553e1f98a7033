//! What the searches for hazards, refusals and warnings all start from.

use regrant_core::backend::{Action, Change, Difference, ObjectId, PrincipalId, State, Wanted};

use crate::effective::EffectiveLevels;
use crate::facts::Facts;
use crate::kinds::Level;

/// A plan, with everyone's effective levels before and after it.
pub(super) struct Analysis<'a> {
    pub facts: &'a Facts,
    pub before: &'a State,
    pub after: &'a State,
    pub changes: &'a [Change],
    pub wanted: &'a Wanted,
    pub levels_before: EffectiveLevels<'a>,
    pub levels_after: EffectiveLevels<'a>,
    /// Every lowering of a stored level, in the plan's order.
    pub demotions: Vec<Demotion>,
}

/// One principal's stored level on one object going down.
pub(super) struct Demotion {
    /// The index of its change in the plan.
    pub change: usize,
    pub principal: PrincipalId,
    pub object: ObjectId,
    pub from: Option<Level>,
    pub to: Option<Level>,
    /// Whether it is for an offboarding or an expiry, which nothing must hold up.
    pub is_overdue: bool,
}

impl<'a> Analysis<'a> {
    pub fn new(facts: &'a Facts, difference: &Difference<'a>) -> Self {
        Self {
            facts,
            before: difference.before,
            after: difference.after,
            changes: difference.changes,
            wanted: difference.wanted,
            levels_before: EffectiveLevels::new(difference.before, facts.flavour),
            levels_after: EffectiveLevels::new(difference.after, facts.flavour),
            demotions: demotions(difference.changes),
        }
    }
}

pub(super) fn demotions(changes: &[Change]) -> Vec<Demotion> {
    let mut demotions = Vec::new();
    for (index, change) in changes.iter().enumerate() {
        if change.narrows()
            && let Action::SetLevel { from, to, .. } = change.action
        {
            for &object in &change.objects {
                demotions.push(Demotion {
                    change: index,
                    principal: change.principal,
                    object,
                    from: from.highest(),
                    to,
                    is_overdue: change.cause.is_overdue(),
                });
            }
        }
    }
    demotions
}
