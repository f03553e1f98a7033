//! What `except` leaves out of a rule.

use rustc_hash::FxHashSet;

use super::Resolver;
use super::find::Miss;
use super::rule::Reach;
use crate::model::ObjectId;
use crate::rules::{Name, Rule};

/// What a rule's `except` names.
#[derive(Default)]
pub(super) struct Exceptions {
    /// The objects, with the partitions of the tables among them and within them.
    pub objects: FxHashSet<ObjectId>,
    /// The exact names that stand for nothing, and the missing containers of patterns.
    pub missing: Vec<Name>,
}

impl Resolver<'_> {
    pub fn exceptions(&self, rule: &Rule, databases: &[ObjectId]) -> Exceptions {
        let database = self.state.vocabulary.database;
        let is_on_databases =
            !rule.has_profile && rule.selections.iter().any(|it| Some(it.kind) == database);
        let mut exceptions = Exceptions::default();
        for name in &rule.except {
            let mut found = self.anything_named(name, databases);
            if is_on_databases && let [only] = &*name.parts {
                let mut databases = self.all_databases();
                databases.retain(|&id| only.matches(self.state.object(id).name()));
                found.extend(databases);
            }
            if found.is_empty() {
                exceptions
                    .missing
                    .extend(self.missing_start(name, databases));
            }
            exceptions.objects.extend(self.with_partitions(found));
        }
        exceptions
    }

    /// `objects`, and the partitions of each table that is one of them or lies in one. A partition shows its table's
    /// rows, wherever it lies itself.
    pub fn with_partitions(&self, mut objects: Vec<ObjectId>) -> Vec<ObjectId> {
        if self.state.partitions.is_empty() {
            return objects;
        }
        let mut partitions = Vec::new();
        for &id in &objects {
            partitions.extend(self.state.partitions.descendants(id));
            for &inner in self.state.children(Some(id)) {
                partitions.extend(self.state.partitions.descendants(inner));
            }
        }
        objects.append(&mut partitions);
        objects
    }

    pub fn is_excepted(&self, reach: &Reach<'_>, id: ObjectId) -> bool {
        let excepted = &reach.exceptions.objects;
        !excepted.is_empty()
            && self
                .state
                .self_and_containers(id)
                .any(|outer| excepted.contains(&outer))
    }

    /// A slip in `except`, or a table that was renamed, would give away the very object that it was to protect. So
    /// `optional` excuses a missing name only where the rule has nothing left to match beside it.
    pub fn report_missing_exceptions(&self, reach: &Reach<'_>, matching: &[&Name]) {
        let names = || {
            reach
                .rule
                .selections
                .iter()
                .flat_map(|selection| selection.names.iter())
        };
        for missing in &reach.exceptions.missing {
            let would_match = |name: &Name| {
                let mut pairs = name.parts.iter().zip(&missing.parts);
                name.parts.len() >= missing.parts.len()
                    && pairs.all(|(part, written)| {
                        written.exact().is_some_and(|written| part.matches(written))
                    })
            };
            let has_neighbours = if names().any(would_match) {
                matching.iter().copied().any(would_match)
            } else {
                !matching.is_empty()
            };
            let mut miss = reach.search.miss;
            let mut help = "`except` takes whole objects by their full names; for some columns only, use `columns`";
            if miss == Miss::Warning && has_neighbours {
                miss = Miss::Error;
                help = "`optional` does not cover `except`: if the object was renamed, the rule would reach it; \
                        correct or remove the name";
            }
            self.report(miss, || {
                let siblings = self.siblings(missing, reach.search.databases);
                self.missing(missing, "object", &siblings, None)
                    .fallback_help(help)
            });
        }
    }
}
