//! The one diff: from a state and what is wanted of it to changes, in an order that leaves no gap.
//!
//! [`objects`], [`principals`] and [`members`] each diff one sort of fact. [`companions`] and
//! [`sessions`] add what those changes bring with them, and [`order`] sorts them all.

mod chain;
mod companions;
mod cycles;
mod dropouts;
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
use crate::wanted::{Management, Wanted};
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

/// A grant on a whole database gives access in scope, even if the scope has only some of it.
fn add_holders_partly_in_scope(state: &State, wanted: &Wanted, unjudged: &mut Unjudged) {
    for &id in &wanted.partly_in_scope {
        for entry in state.entries(id) {
            let is_undeclared = matches!(
                wanted.management(entry.grantee),
                Management::Unmanaged | Management::OtherTeams
            );
            if is_undeclared && Some(entry.grantee) != state.object(id).creator() {
                unjudged.undeclared_holders.insert(entry.grantee);
            }
        }
    }
}

pub(crate) fn diff(state: &State, wanted: &Wanted, problems: &Problems) -> Diff {
    let mut diff = objects::diff(state, wanted, problems);
    add_holders_partly_in_scope(state, wanted, &mut diff.unjudged);
    diff.changes.extend(principals::diff(state, wanted));
    diff.changes.extend(members::diff(state, wanted, problems));
    diff.changes
        .extend(companions::of(state, wanted, &diff.changes));
    diff.changes.extend(sessions::diff(state, wanted));
    dropouts::offboard(wanted, &mut diff.changes);
    order::sort(state, wanted, &mut diff.changes);
    diff
}

impl Wanted {
    /// The changes that a full plan would make to `baseline`, with any mistakes passed over. It is
    /// for a backend that can tell only from these what else it has to read.
    pub fn preview(&self, baseline: &State) -> Vec<Change> {
        diff(baseline, self, &Problems::default()).changes
    }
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
