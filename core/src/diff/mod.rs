//! The one diff: from a state and what is wanted of it to changes, in an order that leaves no gap.
//!
//! [`objects`], [`principals`] and [`members`] each diff one sort of fact. [`companions`] and
//! [`sessions`] add what those changes bring with them, and [`order`] sorts them all.

mod chain;
mod companions;
mod cycles;
mod entries;
mod ladder;
mod members;
mod objects;
mod order;
mod principals;
mod sessions;
mod target;

use std::collections::{BTreeMap, BTreeSet};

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
    pub out_of_scope_grants: BTreeMap<PrincipalId, ObjectId>,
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

/// The blind spot of managed roles that hold something out of scope, given a sample for each.
pub(crate) fn out_of_scope<'a>(
    state: &State,
    grants: impl IntoIterator<Item = (&'a PrincipalId, &'a ObjectId)>,
) -> Option<String> {
    let mut samples = Vec::new();
    for (&holder, &object) in grants {
        samples.push(format!(
            "{} on {}",
            state.name(holder),
            state.describe_fully(object)
        ));
    }
    if samples.is_empty() {
        return None;
    }
    samples.sort();
    Some(format!(
        "managed roles hold access out of scope, such as {}",
        some_of(samples, 5)
    ))
}
