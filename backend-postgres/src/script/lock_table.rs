//! Keeping each transaction within the room that the server's lock table has for it.
//!
//! From version 18, a GRANT keeps a lock on each object that it names. Take a budget of 10,000
//! locks, and a grant on all 9,000 tables of schema `a` and all 4,000 of schema `b`. Written as
//! `ON ALL TABLES IN SCHEMA a`, the first part keeps no locks, and the other 4,000 fit. Where no
//! such rewriting helps, as with 13,000 changes of owner, the work is split into transactions.

use std::collections::BTreeMap;

use regrant_core::backend::{Difference, ObjectId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::group::StepGroup;
use super::steps::Step;

/// What [`name_whole_schemas`] did.
pub(super) struct Rewrite {
    /// How many schemas are named whole.
    pub schemas: usize,
    /// How many locks the groups would have taken otherwise.
    pub locks_before: usize,
}

/// How many locks it saves to name one schema whole.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Saving {
    locks: usize,
    schema: ObjectId,
}

/// The locks that some groups take.
struct LockDemand {
    /// Those that no rewriting saves.
    unavoidable: usize,
    /// The rest, with the greatest saving last.
    savings: Vec<Saving>,
}

impl LockDemand {
    fn of(groups: &[StepGroup]) -> Self {
        let mut always_locked: FxHashSet<ObjectId> = FxHashSet::default();
        let mut by_schema: BTreeMap<ObjectId, FxHashSet<ObjectId>> = BTreeMap::new();
        let mut other_locks = 0;
        for group in groups {
            let locked = match &group.whole_schema_form {
                Some(form) => by_schema.entry(form.schema).or_default(),
                None => &mut always_locked,
            };
            locked.extend(&group.locked_objects);
            other_locks += group.other_locks;
        }
        let mut savings = Vec::new();
        for (schema, locked) in by_schema {
            let locks = locked.difference(&always_locked).count();
            savings.push(Saving { locks, schema });
        }
        savings.sort();
        Self {
            unavoidable: always_locked.len() + other_locks,
            savings,
        }
    }

    fn total(&self) -> usize {
        let avoidable: usize = self.savings.iter().map(|saving| saving.locks).sum();
        self.unavoidable + avoidable
    }

    /// The fewest schemas that have to be named whole. There are none if that would not be enough.
    fn schemas_to_fit(&self, budget: usize) -> FxHashSet<ObjectId> {
        let mut schemas = FxHashSet::default();
        if self.unavoidable > budget {
            return schemas;
        }
        let mut needed = self.total();
        for saving in self.savings.iter().rev() {
            if needed <= budget {
                break;
            }
            needed -= saving.locks;
            schemas.insert(saving.schema);
        }
        schemas
    }
}

/// Rewrites groups to their `ALL ... IN SCHEMA` form until the rest fit in the lock table.
///
/// That form scans the whole catalog, so it is used for as few schemas as will do, and not at all
/// if it cannot keep the work in one transaction.
pub(super) fn name_whole_schemas(groups: &mut Vec<StepGroup>, budget: usize) -> Rewrite {
    let demand = LockDemand::of(groups);
    let schemas = demand.schemas_to_fit(budget);
    for group in groups.iter_mut() {
        if let Some(form) = group.whole_schema_form.take()
            && schemas.contains(&form.schema)
        {
            group.steps[0].command = form.command.into();
            group.locked_objects.clear();
        }
    }
    groups.dedup_by(merge_if_repeated);
    Rewrite {
        schemas: schemas.len(),
        locks_before: demand.total(),
    }
}

/// A large schema takes several statements that name its objects, and they all have the same
/// `ALL ... IN SCHEMA` form. Gives whether `next` is such a repeat, and was merged into `kept`.
fn merge_if_repeated(next: &mut StepGroup, kept: &mut StepGroup) -> bool {
    let is_repeat = next.steps[0].command.whole_schema().is_some()
        && next.sole_privilege_command() == kept.sole_privilege_command();
    if is_repeat {
        kept.steps[0].changes.append(&mut next.steps[0].changes);
    }
    is_repeat
}

/// The locks that one transaction has taken so far.
#[derive(Default)]
struct LockCount {
    objects: FxHashSet<ObjectId>,
    others: usize,
}

/// Cuts the groups into transactions where the lock table would fill.
///
/// A change is never cut, so that each transaction can be proved by reading it back.
pub(super) fn split(
    difference: &Difference<'_>,
    groups: Vec<StepGroup>,
    budget: usize,
) -> Vec<Vec<Step>> {
    let last_group_of_change = last_group_of_each_change(&groups);
    let sequences = sequences_changing_owner(difference);
    let mut transactions = Vec::new();
    let mut current = Vec::new();
    let mut taken = LockCount::default();
    // The last group of any change that has begun. There can be no cut until after it.
    let mut uncut_until = 0;
    for (index, group) in groups.into_iter().enumerate() {
        let mut new_objects = 0;
        let mut new_others = group.other_locks;
        for id in &group.locked_objects {
            if !taken.objects.contains(id) {
                new_objects += 1;
                new_others += sequences.get(id).unwrap_or(&0);
            }
        }
        let needed = taken.objects.len() + taken.others + new_objects + new_others;
        if needed > budget && index > uncut_until {
            transactions.push(std::mem::take(&mut current));
            taken = LockCount::default();
        }
        taken.objects.extend(&group.locked_objects);
        taken.others += new_others;
        for change in group.changes() {
            uncut_until = uncut_until.max(last_group_of_change[&change]);
        }
        current.extend(group.steps);
    }
    transactions.push(current);
    transactions
}

fn last_group_of_each_change(groups: &[StepGroup]) -> FxHashMap<usize, usize> {
    let mut last = FxHashMap::default();
    for (index, group) in groups.iter().enumerate() {
        for change in group.changes() {
            last.insert(change, index);
        }
    }
    last
}

/// For each table, how many sequences change their owner with it, and so are locked with it.
fn sequences_changing_owner(difference: &Difference<'_>) -> FxHashMap<ObjectId, usize> {
    let mut counts = FxHashMap::default();
    for (&sequence, &table) in &difference.before.owner_follows {
        if difference.before.object(sequence).owner != difference.after.object(sequence).owner {
            *counts.entry(table).or_default() += 1;
        }
    }
    counts
}
