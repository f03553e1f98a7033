//! Committing what only gives access in batches, where one transaction would be slow or impossible.
//!
//! That leaves no gap. If the run dies between two batches, some have been given what the policy
//! gives them, nobody has lost anything, and the next apply does the rest. What takes away follows
//! in a transaction of its own.

use std::cell::OnceCell;

use regrant_core::backend::{Action, Change, Difference};

use super::group::StepGroup;
use super::lock_table::{Cost, Fit};

/// Decides which groups are committed ahead of the others.
pub(super) struct Batcher<'a> {
    difference: &'a Difference<'a>,
    budget: usize,
    /// It takes the plan's effects to find out, so that is done only once it matters.
    is_safe: OnceCell<bool>,
}

impl<'a> Batcher<'a> {
    pub fn new(difference: &'a Difference<'a>, budget: usize) -> Self {
        Self {
            difference,
            budget,
            is_safe: OnceCell::new(),
        }
    }

    /// How many of the first `groups` go in batches. They are to run in a database with `catalog`
    /// objects.
    pub fn count(&self, groups: &[StepGroup], catalog: usize) -> usize {
        let cost = |groups| Fit::of(groups, self.budget).cost(catalog);
        let of_all = cost(groups);
        if of_all == Cost::Cheap {
            return 0;
        }
        let changes = self.difference.changes;
        let is_giving =
            |group: &&StepGroup| group.changes().all(|index| only_gives(&changes[index]));
        let (giving, rest) = groups.split_at(groups.iter().take_while(is_giving).count());
        // A few grants before a great many revokes are not what is slow.
        let would_help = cost(giving) > Cost::Cheap || cost(rest) < of_all;
        if would_help && self.is_safe() {
            giving.len()
        } else {
            0
        }
    }

    /// Whether nobody has more in between than both before and after.
    fn is_safe(&self) -> bool {
        *self.is_safe.get_or_init(|| {
            let changes = self.difference.changes;
            let last = changes.iter().rposition(only_gives);
            !last.is_some_and(|last| self.difference.gives_in_passing(last + 1))
        })
    }
}

/// A change of owner also takes from the old one, and some changes have to wait for a removal.
fn only_gives(change: &Change) -> bool {
    match change.action {
        Action::Create(_) => true,
        Action::Alter { .. } => !change.narrows(),
        Action::Join { after_leave, .. } => !after_leave,
        Action::Grant { after_owner, .. } => !after_owner,
        _ => false,
    }
}
