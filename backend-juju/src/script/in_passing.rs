//! Access that someone has during an apply, and neither before nor after: the hazard `widens`.
//!
//! Whatever gives runs before whatever takes. So if a plan puts Bob in a JAAS group and also demotes
//! that group, he has its old level in between, and keeps it if the run dies there. The same goes
//! for someone who leaves a group that gains a level. The other order could leave a gap.

use std::collections::BTreeSet;

use regrant_core::backend::{Action, Change, ObjectId, PrincipalId, Script, State, some_of};

use super::analysis::Analysis;
use crate::MAX_EXAMPLES;
use crate::effective::EffectiveLevels;
use crate::state::object_name;
use crate::{kinds, names};

/// Adds the hazard to `script`, if anyone would have such access.
pub(super) fn report(analysis: &Analysis<'_>, script: &mut Script) {
    let Analysis {
        before, changes, ..
    } = analysis;
    let suspects = [Direction::Gives, Direction::Takes].map(|way| Crossing::of(analysis, way));
    if suspects
        .iter()
        .all(|each| each.members.is_empty() || each.objects.is_empty())
    {
        return;
    }
    let mut midway = State::clone(before);
    let runs_early =
        |change: &&Change| !change.narrows() || analysis.wanted.is_offboarded(change.principal);
    midway.apply(changes.iter().filter(runs_early));
    let levels_midway = EffectiveLevels::new(&midway, analysis.facts.flavour);

    let mut found = BTreeSet::new();
    for Crossing { members, objects } in suspects {
        for &member in &members {
            for &object in &objects {
                let level = levels_midway.level(member, object);
                if level > analysis.levels_before.level(member, object)
                    && level > analysis.levels_after.level(member, object)
                {
                    let name = object_name(before, object);
                    let level = kinds::level_name(name.kind, level);
                    found.insert(format!("{} has {level} on {name}", before.name(member)));
                }
            }
        }
    }
    if !found.is_empty() {
        let message = format!(
            "while the apply runs, {}; to avoid that, first apply what takes away",
            some_of(&found, MAX_EXAMPLES)
        );
        script.hazard_about("widens", found, message);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Gives,
    Takes,
}

/// Those whose memberships go one way, and the objects on which a group's access goes the other.
struct Crossing {
    members: BTreeSet<PrincipalId>,
    objects: BTreeSet<ObjectId>,
}

impl Crossing {
    fn of(analysis: &Analysis<'_>, memberships: Direction) -> Self {
        let state = analysis.before;
        let mut members = BTreeSet::new();
        let mut objects = BTreeSet::new();
        for change in analysis.changes {
            let is_membership = matches!(change.action, Action::Join { .. } | Action::Leave { .. });
            if change.narrows() == (memberships == Direction::Takes) {
                members.extend(is_membership.then_some(change.principal));
            } else if names::is_group(state.name(change.principal)) {
                objects.extend(&change.objects);
                // A group that joins or leaves another may gain or lose anything.
                if is_membership {
                    objects.extend(state.objects().map(|(id, _)| id));
                }
            }
        }
        Self { members, objects }
    }
}
