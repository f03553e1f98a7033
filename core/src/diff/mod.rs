//! The one diff: from a state and what is wanted of it to changes, in an order that leaves no gap.

mod chain;
mod companions;
mod entries;
mod ladder;
mod members;
mod objects;
mod order;
mod principals;
mod sessions;

use std::collections::BTreeSet;

pub(crate) use self::members::why_leave;
pub use self::sessions::Lapse;
use crate::model::{Change, ObjectId, PrincipalId, State};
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
    diff.changes
        .extend(companions::of(state, wanted, &diff.changes));
    diff.changes.extend(sessions::diff(state, wanted));
    order::sort(state, &mut diff.changes);
    diff
}
