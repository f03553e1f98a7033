//! The objects that do not exist yet, and that a `forbid` rule's pattern would match.
//!
//! | The name | Is also about new tables in |
//! |---|---|
//! | `shop.sales.*`, `shop.sales.pii_*` | `shop.sales` |
//! | `shop.*.*` | each schema of `shop`, and its new schemas |
//! | `shop.*.cards` | nowhere, since its last part is exact |

use std::iter;

use super::Resolver;
use super::context::RuleContext;
use super::find::Search;
use super::missing::IfMissing;
use crate::model::{KindId, ObjectId, Selector};
use crate::rules::{Name, Rule};

impl Resolver<'_> {
    /// The defaults that stand for the new objects that `name` would find.
    pub fn find_new_objects(
        &self,
        context: &RuleContext<'_>,
        name: &Name,
        selector: &Selector,
    ) -> Vec<ObjectId> {
        let mut found = Vec::new();
        if name.parts.last().is_none_or(|last| last.exact().is_some()) {
            return found;
        }
        let first = selector.kinds[0];
        for container in self.containers_now_or_later(context, name, first) {
            for &kind in iter::once(&first).chain(&selector.forbidden_kinds) {
                found.extend(self.state.new_objects(container, kind));
            }
        }
        // No role has been made yet for a container that does not exist.
        if context.placeholder.is_some() {
            found.retain(|&id| self.placeholder_container(context, id).is_some());
        }
        found
    }

    /// The defaults of each container whose contents the rule leaves out altogether, as `hr.*` does.
    pub fn excepted_new_objects(&self, rule: &Rule) -> Vec<ObjectId> {
        let state = &*self.state;
        let mut found = Vec::new();
        for name in rule.except.iter().filter(|name| self.is_all_contents(name)) {
            let mut containers = vec![None];
            if self.names_omit_database() {
                containers = self.all_databases().into_iter().map(Some).collect();
            }
            for part in &name.parts[..name.parts.len() - 1] {
                let mut inner = Vec::new();
                for outer in containers {
                    match part.exact() {
                        Some(text) => inner.extend(state.named(outer, text)),
                        // A pattern matches the nameless stand-in for new containers too.
                        None => inner.extend(state.children(outer)),
                    }
                }
                inner.retain(|&id| self.is_called(id, part));
                containers = inner.into_iter().map(Some).collect();
            }
            for container in containers {
                found.extend(state.named(container, ""));
            }
        }
        found
    }

    /// The containers that all but the last part of `name` lead to, new ones included.
    fn containers_now_or_later(
        &self,
        context: &RuleContext<'_>,
        name: &Name,
        kind: KindId,
    ) -> Vec<Option<ObjectId>> {
        // What is missing is reported with the objects that exist.
        let search = Search {
            if_missing: IfMissing::Silent,
            ..context.search
        };
        let vocabulary = &self.state.vocabulary;
        let mut containers = self.find_containers(name, kind, 0, &search);
        for (index, part) in name.parts[..name.parts.len() - 1].iter().enumerate() {
            let mut inner = self.find_containers(name, kind, index + 1, &search);
            for outer in containers {
                let level = match outer {
                    None => vocabulary.database,
                    Some(_) => vocabulary.schema,
                };
                let is_new = outer.is_some_and(|id| self.state.object(id).is_stand_in());
                if let Some(level) = level
                    && (is_new || part.exact().is_none())
                {
                    inner.extend(self.state.new_objects(outer, level).map(Some));
                }
            }
            containers = inner;
        }
        containers
    }
}
