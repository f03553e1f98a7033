//! A table and its partitions show the same rows, and a name reaches only one of them. Where a name is meant to protect
//! those rows, the plan says what it misses.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Resolver;
use crate::model::ObjectId;
use crate::problems::Problem;
use crate::rules::{Rule, Verb};
use crate::source::Span;
use crate::words::some_of;

/// Whatever the links lead to from `starts`, at any depth.
fn reached(
    links: impl Iterator<Item = (ObjectId, ObjectId)>,
    starts: &FxHashSet<ObjectId>,
) -> impl Iterator<Item = ObjectId> {
    let mut next: FxHashMap<ObjectId, Vec<ObjectId>> = FxHashMap::default();
    links.for_each(|(from, to)| next.entry(from).or_default().push(to));
    let (mut waiting, mut found) = (Vec::from_iter(starts.iter().copied()), Vec::new());
    while let Some(id) = waiting.pop() {
        let others = next.remove(&id).unwrap_or_default();
        found.extend(&others);
        waiting.extend(others);
    }
    found.into_iter()
}

impl Resolver<'_> {
    /// The other tables that show rows of `tables`: their partitions, and what they are partitions of.
    fn sharing_rows(&self, tables: &FxHashSet<ObjectId>) -> BTreeSet<ObjectId> {
        let upward = || self.state.partitions.iter().copied();
        let others = reached(upward(), tables).chain(reached(upward().map(|(part, whole)| (whole, part)), tables));
        others.filter(|id| !tables.contains(id)).collect()
    }

    fn warn_of(&self, span: Span, what: &str, tables: impl Iterator<Item = ObjectId>) {
        let tables = some_of(tables.map(|id| self.state.describe_fully(id)), 3);
        if !tables.is_empty() {
            let problem = Problem::new(span, format!("{what} can also be reached through {tables}"));
            self.problems
                .warning(problem.help("a name does not stand for a table's partitions or parent; add those too"));
        }
    }

    /// Checks a rule that finds `objects`, which may be columns.
    pub fn check_partitions(
        &self,
        rule: &Rule,
        excepted: &FxHashSet<ObjectId>,
        objects: impl Iterator<Item = ObjectId>,
    ) {
        if self.state.partitions.is_empty() || (rule.verb != Verb::Forbid && excepted.is_empty()) {
            return;
        }
        let table = |id| self.state.object(id).parent.filter(|_| !rule.columns.is_empty()).unwrap_or(id);
        let found: FxHashSet<_> = objects.map(table).collect();
        match rule.verb {
            Verb::Forbid => {
                let missed = self.sharing_rows(&found).into_iter().filter(|id| !excepted.contains(id));
                self.warn_of(rule.span, "the rows that `forbid` is about", missed);
            }
            Verb::Grant | Verb::Own => {
                let missed = self.sharing_rows(excepted).into_iter().filter(|id| found.contains(id));
                self.warn_of(rule.span, "the rows that `except` leaves out", missed);
            }
            Verb::Revoke => {}
        }
    }

    pub fn check_partitions_in_scope(&self, databases: &[ObjectId]) {
        for name in self.rules.scope.except.iter().filter(|_| !self.state.partitions.is_empty()) {
            let others = self.sharing_rows(&self.anything_named(name, databases).into_iter().collect());
            let in_scope = others.into_iter().filter(|&id| self.wanted.is_in_scope(id));
            self.warn_of(name.span, "the rows that `scope.except` leaves out", in_scope);
        }
    }
}
