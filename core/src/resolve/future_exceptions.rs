//! What a rule leaves out, and its default will reach all the same.
//!
//! A default cannot tell new objects apart by name. If a rule gives `hr.*` except `hr.salaries`,
//! and that table is dropped and made again, it is open until the next run. Plans warn of that.

use std::collections::BTreeSet;

use super::Resolver;
use super::context::RuleContext;
use crate::model::{KindId, ObjectId, Presence};
use crate::rules::{Name, Selection};

impl Resolver<'_> {
    /// What is left out within the container one by one, in the words of the warning.
    pub fn exceptions_within(
        &self,
        context: &RuleContext<'_>,
        selection: &Selection,
        container: ObjectId,
    ) -> Vec<String> {
        let vocabulary = &self.state.vocabulary;
        let kinds = &vocabulary.selectors[selection.selector].kinds;
        let mut names = Vec::new();
        for name in context.rule.except.iter().chain(&self.rules.scope.except) {
            if name.parts.len() == vocabulary.parts(selection.kind)
                && !self.is_all_contents(name)
                && self.leads_into(name, container)
                && self.may_name_kind(name, kinds, self.outermost(container))
            {
                names.push(name.spell(vocabulary));
            }
        }
        for id in self.parents_of_withheld_partitions(context, container) {
            if kinds.contains(&self.state.object(id).kind) {
                names.push(format!("new partitions of {}", self.state.path(id)));
            }
        }
        names
    }

    /// Whether `name` stands for an object of one of `kinds`. A pattern may always come to.
    fn may_name_kind(&self, name: &Name, kinds: &[KindId], database: ObjectId) -> bool {
        if !name.is_exact() {
            return true;
        }
        self.anything_named(name, &[database])
            .iter()
            .any(|&id| kinds.contains(&self.state.object(id).kind))
    }

    /// The tables whose partitions the rule does not give, and whose next partition may be made in
    /// the container.
    fn parents_of_withheld_partitions(
        &self,
        context: &RuleContext<'_>,
        container: ObjectId,
    ) -> BTreeSet<ObjectId> {
        let mut containers = self.user_schemas(container);
        containers.push(container);
        let mut parents = BTreeSet::new();
        for container in containers {
            for &table in self.state.children(Some(container)) {
                if self.state.object(table).presence == Presence::Follower {
                    continue;
                }
                if self.withholds_partitions(context, table) {
                    parents.insert(table);
                }
                for parent in self.state.partitions.ancestors(table) {
                    if self.withholds_partitions(context, parent)
                        || (self.is_left_out(context, parent) && self.is_left_out(context, table))
                    {
                        parents.insert(parent);
                    }
                }
            }
        }
        parents
    }

    /// Whether the rule would not give a new partition of the table, because of row security.
    fn withholds_partitions(&self, context: &RuleContext<'_>, table: ObjectId) -> bool {
        !context.rule.partitions && self.state.partitions.is_secured(table)
    }

    fn is_left_out(&self, context: &RuleContext<'_>, id: ObjectId) -> bool {
        self.is_excepted(context, id) || !self.wanted.is_in_scope(id)
    }
}
