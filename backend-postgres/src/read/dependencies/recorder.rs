//! Turning what a parse tree says into dependencies of the state.

use std::collections::BTreeSet;

use regrant_core::backend::{
    CopiedColumn, Dependency, Need, Object, ObjectId, Privileges, Rights, State,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::body::is_dynamic;
use super::columns::{Columns, Generating};
use super::rules::{Event, Rule, Trigger};
use super::tree::{RelationUse, Tree};
use crate::kinds::{COLUMN, RELATIONS};
use crate::read::builder::{Builder, ObjectAddress, PG_PROC};

/// An object, with the use of it that sets its dependencies off and the rights that they have.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub object: ObjectId,
    pub upon: Privileges,
    pub rights: Rights,
}

impl Source {
    pub fn uses(self, state: &State, object: ObjectId, privilege: &str) -> Dependency {
        let privileges = state.kind(object).set(&[privilege]);
        Dependency::new(self.object, self.upon, object, privileges, self.rights)
    }
}

/// What the user of a view or a routine has to do with some of its uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bearing {
    /// It gets something out of them, and nothing at all if one is denied.
    Required,
    Optional,
    /// The server checks the right to them and does not run them, as for a rule's OLD and NEW.
    OnlyChecked,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct UseKey {
    oid: u32,
    privilege: &'static str,
    need: Need,
}

struct MergedUse {
    key: UseKey,
    /// The `attnum`s. `None` stands for the whole row.
    numbers: Option<Vec<i32>>,
    filters: Vec<i32>,
}

impl MergedUse {
    /// Adds the columns of `other` if it is the same use, and says whether it is.
    fn takes_in(&mut self, other: &Self) -> bool {
        if self.key != other.key {
            return false;
        }
        self.filters.extend(&other.filters);
        match (&mut self.numbers, &other.numbers) {
            (Some(own), Some(more)) => own.extend(more),
            _ => self.numbers = None,
        }
        true
    }
}

/// Adds the dependencies of one database.
pub(super) struct Recorder<'a> {
    pub builder: &'a mut Builder,
    pub database: ObjectId,
    pub columns: FxHashMap<u32, Columns<'a>>,
    /// The oids of the volatile routines, whose calls the planner never drops.
    pub volatile: FxHashSet<u32>,
    /// Where this database's dependencies start among those of the state.
    first: usize,
    /// The oids of the relations of which something takes only some columns.
    partly_used: BTreeSet<u32>,
}

impl<'a> Recorder<'a> {
    pub fn new(
        builder: &'a mut Builder,
        database: ObjectId,
        columns: FxHashMap<u32, Columns<'a>>,
    ) -> Self {
        Self {
            first: builder.state.dependencies.all.len(),
            builder,
            database,
            columns,
            volatile: FxHashSet::default(),
            partly_used: BTreeSet::new(),
        }
    }

    pub fn state(&self) -> &State {
        &self.builder.state
    }

    /// The dependencies that have been added for this database.
    pub fn added(&self) -> &[Dependency] {
        &self.state().dependencies.all[self.first..]
    }

    pub fn routine(&self, oid: u32) -> Option<ObjectId> {
        self.builder.object(ObjectAddress::new(PG_PROC, oid))
    }

    pub fn add(&mut self, dependency: Dependency) {
        if !dependency.upon.is_empty() && !dependency.privileges.is_empty() {
            self.builder.state.dependencies_mut().all.push(dependency);
        }
    }

    /// Adds one dependency for each relation and privilege among `uses`.
    pub fn add_relations<'u>(
        &mut self,
        source: Source,
        uses: impl IntoIterator<Item = &'u RelationUse>,
        bearing: Bearing,
    ) {
        let mut merged: Vec<MergedUse> = Vec::new();
        for used in uses {
            let need = match bearing {
                _ if used.may_be_dropped => Need::Optional,
                Bearing::Optional => Need::Optional,
                Bearing::OnlyChecked => Need::ForItsRows,
                Bearing::Required => Need::Required,
            };
            let key = UseKey {
                oid: used.oid,
                privilege: used.privilege,
                need,
            };
            merged.push(MergedUse {
                key,
                numbers: used.columns.clone(),
                filters: used.filters.clone(),
            });
        }
        merged.sort_by(|first, second| first.key.cmp(&second.key));
        merged.dedup_by(|later, first| first.takes_in(later));

        for MergedUse {
            key,
            numbers,
            mut filters,
        } in merged
        {
            // What is not read is a catalog that anyone may read, or a temporary table.
            let Some(object) = self.builder.relation(key.oid) else {
                continue;
            };
            let mut dependency = source.uses(self.state(), object, key.privilege);
            dependency.need = key.need;
            dependency.is_only_checked = bearing == Bearing::OnlyChecked;
            if let Some(columns) = self.columns.get(&key.oid) {
                dependency.columns = numbers.and_then(|numbers| columns.some_names(numbers));
                filters.sort_unstable();
                filters.dedup();
                let names = filters
                    .into_iter()
                    .filter_map(|number| columns.name(number));
                dependency.filters = names.map(str::to_owned).collect();
            }
            if dependency.columns.is_some() {
                self.partly_used.insert(key.oid);
            }
            self.add(dependency);
        }
    }

    /// Adds calls. The right to those that are `checked` is needed before any row comes.
    pub fn add_calls(&mut self, source: Source, oids: &[u32], checked: &[u32]) {
        for oid in oids {
            let Some(routine) = self.routine(*oid) else {
                continue;
            };
            let mut dependency = source.uses(self.state(), routine, "execute");
            if checked.contains(oid) {
                dependency.need = Need::ForItsRows;
            }
            self.add(dependency);
        }
    }

    /// The calls that the planner keeps, whichever columns of the query are used.
    pub fn calls_that_stay(&self, tree: &Tree) -> Vec<u32> {
        let mut oids = tree.called_for_columns.clone();
        oids.retain(|oid| self.volatile.contains(oid));
        oids.extend(&tree.called_in_from);
        oids
    }

    /// Whether the tree may get at tables that it does not name.
    pub fn is_opaque(&self, tree: &Tree) -> bool {
        let mut called = tree.routines.iter().filter_map(|&oid| self.routine(oid));
        tree.runs_text
            || tree.reads_statistics()
            || called.any(|id| is_dynamic(self.state().object(id).name()))
    }

    /// A generated column shows what it is made from, to whoever may read just that column.
    pub fn add_generated_columns(&mut self, table: &Generating) {
        let (Some(object), Some(columns)) = (
            self.builder.relation(table.oid),
            self.columns.get(&table.oid),
        ) else {
            return;
        };
        let mut copies = Vec::new();
        for name in columns.names.iter().map(|name| name.to_string()) {
            if !table
                .generated
                .iter()
                .any(|&number| columns.name(number) == Some(&name))
            {
                copies.push(CopiedColumn {
                    source: name.clone(),
                    name,
                    object,
                });
            }
        }
        self.builder
            .state
            .dependencies_mut()
            .copied_columns
            .insert(object, copies);

        let source = Source {
            object,
            upon: self.state().kind(object).set(&["select"]),
            rights: Rights::Unchecked,
        };
        let used = RelationUse::new(table.oid, "select", Some(table.sources.clone()));
        self.add_relations(source, [&used], Bearing::Optional);
    }

    /// Adds what it takes to tell columns apart, for the relations where that matters.
    pub fn finish(mut self, rules: &[Rule], triggers: &[Trigger]) {
        let mut with_actions: FxHashSet<u32> = triggers.iter().map(|each| each.oid).collect();
        for rule in rules {
            if rule.event != Event::Select {
                with_actions.insert(rule.oid);
            }
        }
        for rule in rules {
            if !with_actions.contains(&rule.oid)
                && !rule.tree.has_other_filters
                && self.are_columns_told_apart(rule.oid)
            {
                self.add_copied_columns(rule);
            }
        }
        let mut oids = Vec::from_iter(self.columns.keys().copied());
        oids.sort_unstable();
        for oid in oids {
            if self.are_columns_told_apart(oid) {
                self.add_columns(oid);
            }
        }
    }

    fn are_columns_told_apart(&self, oid: u32) -> bool {
        let Some(relation) = self.builder.relation(oid) else {
            return false;
        };
        self.partly_used.contains(&oid) || self.state().columns(relation).next().is_some()
    }

    fn add_copied_columns(&mut self, rule: &Rule) {
        let name_of = |oid, number| Some(self.columns.get(&oid)?.name(number)?.to_owned());
        let mut copies = Vec::new();
        for copied in &rule.tree.copied {
            if let Some(name) = name_of(rule.oid, copied.number)
                && let Some(source) = name_of(copied.source_oid, copied.source_number)
                && let Some(object) = self.builder.relation(copied.source_oid)
            {
                copies.push(CopiedColumn {
                    name,
                    object,
                    source,
                });
            }
        }
        if let Some(view) = self.builder.relation(rule.oid) {
            let dependencies = self.builder.state.dependencies_mut();
            dependencies.copied_columns.insert(view, copies);
        }
    }

    /// Adds the relation's columns that have no grant, so that each can be asked about, and so
    /// that grants on some are not taken for grants on all.
    fn add_columns(&mut self, oid: u32) {
        let (Some(table), Some(columns)) = (self.builder.relation(oid), self.columns.get(&oid))
        else {
            return;
        };
        let state = &mut self.builder.state;
        if !RELATIONS.contains(&state.object(table).kind) {
            return;
        }
        for name in &columns.names {
            if state.find(Some(table), COLUMN, name).is_none() {
                let mut column = Object::new(COLUMN, Some(table), name);
                column.owner = state.object(table).owner;
                state.add_object(column);
            }
        }
    }
}
