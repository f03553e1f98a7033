//! Keeping each transaction within the room that the server's lock table has for it.
//!
//! From version 18, a GRANT keeps a lock on each object that it names. Take a budget of 10,000
//! locks, and a grant on all 9,000 tables of schema `a` and all 4,000 of schema `b`. Written as
//! `ON ALL TABLES IN SCHEMA a`, the first part keeps no locks, and the other 4,000 fit. Where no
//! such rewriting helps, as with 13,000 changes of owner, the work is split into transactions.
//!
//! The server scans its catalog for each schema that is named whole. With 1,000 schemas of 100
//! tables, that takes ten times as long as the grants do. [`Fit`] tells such work from the rest.

use std::cmp::Reverse;

use indexmap::IndexMap;
use regrant_core::backend::{Difference, ObjectId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::group::StepGroup;
use super::steps::Step;

/// To scan this many rows of the catalog for a schema takes about as long as one object's GRANT.
const ROWS_SCANNED_PER_GRANT: usize = 50;

/// The cost of one transaction, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cost {
    /// It takes at most about twice as long as its statements would by themselves.
    Cheap,
    Slow,
    Impossible,
}

/// What it takes to run some groups as one transaction.
pub(super) struct Fit {
    /// How many locks they take as they are written.
    pub locks: usize,
    /// The fewest schemas that have to be named whole. `None` if no number would do.
    whole_schemas: Option<FxHashSet<ObjectId>>,
}

impl Fit {
    pub fn of(groups: &[StepGroup], budget: usize) -> Self {
        let demand = LockDemand::of(groups);
        Self {
            locks: demand.total(),
            whole_schemas: demand.schemas_to_fit(budget),
        }
    }

    pub fn whole_schema_count(&self) -> usize {
        self.whole_schemas.as_ref().map_or(0, FxHashSet::len)
    }

    /// `catalog` is how many objects the database has.
    pub fn cost(&self, catalog: usize) -> Cost {
        let scanned = self.whole_schema_count() * catalog;
        if self.whole_schemas.is_none() {
            Cost::Impossible
        } else if scanned > self.locks * ROWS_SCANNED_PER_GRANT {
            Cost::Slow
        } else {
            Cost::Cheap
        }
    }

    /// Rewrites the groups to their `ALL ... IN SCHEMA` form until the rest fit in the lock table,
    /// unless that cannot keep them in one transaction.
    pub fn name_whole_schemas(&self, groups: &mut Vec<StepGroup>) {
        let Some(schemas) = &self.whole_schemas else {
            return;
        };
        for group in groups.iter_mut() {
            if let Some(form) = group.whole_schema_form.take()
                && schemas.contains(&form.schema)
            {
                group.steps[0].command = form.command.into();
                group.locked_objects.clear();
            }
        }
        groups.dedup_by(merge_if_repeated);
    }
}

/// How many locks it saves to name one schema whole.
struct Saving {
    locks: usize,
    schema: ObjectId,
}

/// The locks that some groups take.
struct LockDemand {
    /// Those that no rewriting saves.
    unavoidable: usize,
    /// The rest, with the greatest saving first.
    savings: Vec<Saving>,
}

impl LockDemand {
    fn of(groups: &[StepGroup]) -> Self {
        let mut always_locked: FxHashSet<ObjectId> = FxHashSet::default();
        let mut by_schema: IndexMap<ObjectId, FxHashSet<ObjectId>> = IndexMap::new();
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
        // Of equal ones, the earliest come first. Each GRANT adds rows to the catalog, which makes
        // a later scan slower.
        savings.sort_by_key(|saving| Reverse(saving.locks));
        Self {
            unavoidable: always_locked.len() + other_locks,
            savings,
        }
    }

    fn total(&self) -> usize {
        let avoidable: usize = self.savings.iter().map(|saving| saving.locks).sum();
        self.unavoidable + avoidable
    }

    fn schemas_to_fit(&self, budget: usize) -> Option<FxHashSet<ObjectId>> {
        if self.unavoidable > budget {
            return None;
        }
        let mut schemas = FxHashSet::default();
        let mut needed = self.total();
        for saving in &self.savings {
            if needed <= budget {
                break;
            }
            needed -= saving.locks;
            schemas.insert(saving.schema);
        }
        Some(schemas)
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
