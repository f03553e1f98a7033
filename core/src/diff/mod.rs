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
mod target;

use std::collections::BTreeSet;

pub(crate) use self::members::why_leave;
pub use self::sessions::Lapse;
pub use self::target::Difference;
pub(crate) use self::target::TargetDiff;
use crate::model::{Change, ObjectId, PrincipalId, State};
use crate::problems::Problems;
use crate::wanted::Wanted;
use crate::words::some_of;

#[derive(Default)]
pub(crate) struct Diff {
    pub changes: Vec<Change>,
    pub unjudged: Unjudged,
}

/// The access that a diff came upon and had no authority over.
#[derive(Clone, Default)]
pub(crate) struct Unjudged {
    /// Undeclared principals that hold something in scope.
    pub undeclared_holders: BTreeSet<PrincipalId>,
    /// One sample for each managed role that has access out of scope.
    pub out_of_scope_grants: Vec<(PrincipalId, ObjectId)>,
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

pub(crate) fn out_of_scope(state: &State, strays: &[(PrincipalId, ObjectId)]) -> Option<String> {
    let mut samples: Vec<_> = strays
        .iter()
        .map(|&(who, object)| format!("{} on {}", state.name(who), state.describe_fully(object)))
        .collect();
    samples.sort();
    (!samples.is_empty()).then(|| {
        format!(
            "managed roles hold access out of scope, such as {}",
            some_of(samples, 5)
        )
    })
}
