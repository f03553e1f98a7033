//! The one diff: from a state and what is wanted of it to changes, in an order that leaves no gap.

mod chain;
mod entries;
mod ladder;
mod members;
mod objects;
mod principals;

use std::cmp::Reverse;
use std::collections::BTreeSet;

pub(crate) use self::members::why_leave;
use crate::model::{Action, Change, ObjectId, Place, PrincipalId, State};
use crate::problems::Problems;
use crate::wanted::Wanted;

#[derive(Default)]
pub(crate) struct Diff {
    pub changes: Vec<Change>,
    /// Undeclared principals that hold something in scope.
    pub unjudged: BTreeSet<PrincipalId>,
    /// For managed roles with access out of scope, an object on which they hold it.
    pub strays: Vec<(PrincipalId, ObjectId)>,
}

pub(crate) fn diff(state: &State, wanted: &Wanted, problems: &Problems) -> Diff {
    let mut diff = objects::diff(state, wanted, problems);
    diff.changes.extend(principals::diff(state, wanted));
    diff.changes.extend(members::diff(state, wanted, problems));
    diff.changes.sort_by_cached_key(|change| {
        let first = change.objects.first().copied();
        let role = match change.action {
            Action::Join { role, .. } | Action::Leave { role, .. } => state.name(role),
            _ => "",
        };
        let container = state.sort_key(first.and_then(|id| state.object(id).parent));
        let kind = first.map(|id| (state.object(id).is_future(), state.object(id).kind));
        let object = first.map(|id| {
            (
                state.object(id).name(),
                state.object(id).signature(),
                state.object(id).owner.map(|owner| state.name(owner)),
            )
        });
        (stage(state, change), kind, container, state.name(change.principal), role, object, change.action.clone())
    });
    diff
}

/// Whatever gives comes before whatever takes. A chain of options is taken from its far end, and columns before their
/// tables, whose revokes would clear them.
fn stage(state: &State, change: &Change) -> (u8, Reverse<u32>) {
    let place = change.objects.first().map(|&id| state.kind(id).place);
    let (stage, depth) = match change.action {
        Action::Create(_) => (0, 0),
        Action::Alter { .. } if !change.narrows() => (1, 0),
        Action::Join { after_leave: false, .. } => (2, 0),
        Action::Grant { after_owner: false, .. } => (3, 0),
        Action::Own { .. } => (4, 0),
        Action::Grant { .. } => (5, 0),
        Action::SetLevel { .. } if !change.narrows() => (6, 0),
        Action::Revoke { depth, .. } if place == Some(Place::Table) => (7, depth),
        // A grantor needs its way into a container for as long as it revokes what is in there.
        Action::Revoke { depth, .. } if place == Some(Place::Schema) => (8, depth),
        Action::Revoke { depth, .. } if place == Some(Place::Database) => (9, depth),
        Action::Revoke { depth, .. } => (10, depth),
        Action::SetLevel { .. } => (11, 0),
        Action::Leave { depth, .. } => (12, depth),
        Action::Join { .. } => (13, 0),
        Action::Alter { .. } => (14, 0),
        Action::Drop { .. } => (15, 0),
    };
    (stage, Reverse(depth))
}
