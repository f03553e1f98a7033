//! What `except` leaves out of a rule, or of the scope.

use rustc_hash::FxHashSet;

use super::Resolver;
use super::context::RuleContext;
use super::missing::IfMissing;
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
    pub fn find_exceptions(&self, rule: &Rule, databases: &[ObjectId]) -> Exceptions {
        let vocabulary = &self.state.vocabulary;
        let mut selections = rule.selections.iter();
        let is_on_databases =
            !rule.has_profile && selections.any(|selection| vocabulary.is_database(selection.kind));
        let mut exceptions = Exceptions::default();
        for name in &rule.except {
            let mut found = self.anything_named(name, databases);
            // In a rule on databases, a lone part is a database even where names omit theirs.
            if is_on_databases && let [only] = &*name.parts {
                for id in self.all_databases() {
                    if self.is_called(id, only) {
                        found.push(id);
                    }
                }
            }
            if found.is_empty()
                && let Some(missing) = self.missing_start(name, databases)
            {
                exceptions.missing.push(missing);
            }
            exceptions.objects.extend(self.with_partitions(found));
        }
        exceptions
    }

    /// `objects`, and the partitions of each table that is one of them or lies in one. A partition
    /// shows its table's rows, wherever it lies itself.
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

    /// Whether the rule leaves out the object, or something that holds it.
    pub fn is_excepted(&self, context: &RuleContext<'_>, id: ObjectId) -> bool {
        let excepted = &context.exceptions.objects;
        let mut outward = self.state.self_and_containers(id);
        !excepted.is_empty() && outward.any(|outer| excepted.contains(&outer))
    }

    /// Whether the rule leaves out the container, or all that it holds.
    pub fn is_wholly_excepted(&self, context: &RuleContext<'_>, container: ObjectId) -> bool {
        self.is_excepted(context, container)
            || self.names_all_contents(&context.rule.except, container)
    }

    /// Whether the scope leaves out the container, or all that it holds.
    pub fn is_wholly_out_of_scope(&self, container: ObjectId) -> bool {
        !self.wanted.is_in_scope(container)
            || self.names_all_contents(&self.rules.scope.except, container)
    }

    /// Whether one of `names` stands for all that the container holds, as `hr.*` does for the
    /// schema `hr`. A database counts only in a system with no schemas.
    fn names_all_contents(&self, names: &[Name], container: ObjectId) -> bool {
        let vocabulary = &self.state.vocabulary;
        if Some(self.state.object(container).kind) != vocabulary.schema.or(vocabulary.database) {
            return false;
        }
        names
            .iter()
            .any(|name| self.is_all_contents(name) && self.leads_into(name, container))
    }

    /// Reports the names in the rule's `except` that stand for nothing. `matched` are those of the
    /// rule's own names that have found something.
    ///
    /// A typo in `except`, or a table that was renamed, would give away the very object that it was
    /// to protect. So `optional` excuses a missing name only where the rule has nothing left to
    /// match beside it.
    pub fn report_missing_exceptions(&self, context: &RuleContext<'_>, matched: &[&Name]) {
        for missing in &context.exceptions.missing {
            let mut if_missing = context.search.if_missing;
            let mut help = "`except` takes whole objects by their full names; for some columns \
                            only, use `columns`";
            if if_missing == IfMissing::Warning && matches_beside(context.rule, matched, missing) {
                if_missing = IfMissing::Error;
                help = "`optional` does not cover `except`: if the object was renamed, the rule \
                        would reach it; correct or remove the name";
            }
            self.report_missing(if_missing, || {
                self.no_such_exception(missing, context.search.databases)
                    .fallback_help(help)
            });
        }
    }
}

/// Whether the rule has found something where the `missing` exception would be. If none of its
/// names leads there, the typo could be in any part, and whatever it has found counts.
fn matches_beside(rule: &Rule, matched: &[&Name], missing: &Name) -> bool {
    for selection in &rule.selections {
        if selection
            .names
            .iter()
            .any(|name| would_match(name, missing))
        {
            return matched.iter().any(|name| would_match(name, missing));
        }
    }
    !matched.is_empty()
}

/// Whether `name` would match the object called `missing`, or something in it, if that existed.
fn would_match(name: &Name, missing: &Name) -> bool {
    if name.parts.len() < missing.parts.len() {
        return false;
    }
    for (part, written) in name.parts.iter().zip(&missing.parts) {
        if !written.exact().is_some_and(|text| part.matches(text)) {
            return false;
        }
    }
    true
}
