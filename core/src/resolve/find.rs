//! Finding the objects in scope that a rule's name stands for.
//!
//! A pattern passes in silence over what it may not reach. An exact name must find one object, and
//! that in scope.

use super::Resolver;
use super::missing::IfMissing;
use super::names::prefix;
use crate::model::{KindId, ObjectId, Presence, Selector};
use crate::problems::Problem;
use crate::rules::{Arguments, Name, NamePart, Rule, RuleKind};

/// Where a rule looks, and how it takes a name that finds nothing.
pub(super) struct Search<'a> {
    /// The databases that names without one are tried in.
    pub databases: &'a [ObjectId],
    pub if_missing: IfMissing,
    pub purpose: Purpose,
}

/// What objects are looked up for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// To change access, which is done only in scope.
    Change,
    /// To judge access, as `forbid` does. The scope does not bind that.
    Judge,
}

impl Purpose {
    pub fn of(rule: &Rule) -> Self {
        match rule.verb {
            RuleKind::Forbid => Self::Judge,
            RuleKind::Grant | RuleKind::Revoke | RuleKind::Own => Self::Change,
        }
    }
}

impl Resolver<'_> {
    /// The objects that `name` stands for under `selector`. That includes those which a pattern
    /// matches and then skips.
    pub fn find(&self, name: &Name, selector: &Selector, search: &Search<'_>) -> Vec<ObjectId> {
        // Only the system itself has no name.
        let Some(depth) = name.parts.len().checked_sub(1) else {
            return self
                .children_called(None, &NamePart::Any, |kind| selector.kinds.contains(&kind));
        };
        let mut kinds = selector.kinds.clone();
        if search.purpose == Purpose::Judge {
            kinds.extend(&selector.forbidden_kinds);
        }
        let mut found = Vec::new();
        for parent in self.find_containers(name, selector.kinds[0], depth, search) {
            found.extend(self.find_in(parent, name, &kinds, &selector.exact_kinds, search));
        }
        found
    }

    /// The readable containers that the first `depth` parts of a name of `kind` lead to. `None` is
    /// the top.
    pub fn find_containers(
        &self,
        name: &Name,
        kind: KindId,
        depth: usize,
        search: &Search<'_>,
    ) -> Vec<Option<ObjectId>> {
        let vocabulary = &self.state.vocabulary;
        let mut parents = if vocabulary.is_relative(kind) {
            self.readable(search.databases)
        } else {
            vec![None]
        };
        for length in 1..=depth {
            let start = prefix(name, length);
            let mut found = Vec::new();
            for parent in parents {
                let level = match parent {
                    None => vocabulary.database,
                    Some(_) => vocabulary.schema,
                };
                found.extend(self.find_in(parent, &start, level.as_slice(), &[], search));
            }
            parents = self.readable(&found);
        }
        parents
    }

    /// Those of `containers` whose contents could be read, as parents to look in.
    fn readable(&self, containers: &[ObjectId]) -> Vec<Option<ObjectId>> {
        let mut parents = Vec::new();
        for &id in containers {
            if self.state.object(id).presence != Presence::Unreadable {
                parents.push(Some(id));
            }
        }
        parents
    }

    /// What the last part of `name` finds in `parent`: objects of `kinds`, and of `exact_kinds` too
    /// if that part is no pattern.
    pub fn find_in(
        &self,
        parent: Option<ObjectId>,
        name: &Name,
        kinds: &[KindId],
        exact_kinds: &[KindId],
        search: &Search<'_>,
    ) -> Vec<ObjectId> {
        let Some(last) = name.parts.last() else {
            return Vec::new();
        };
        let mut found = self.children_called(parent, last, |kind| {
            kinds.contains(&kind) || (last.exact().is_some() && exact_kinds.contains(&kind))
        });
        found.retain(|&id| self.has_arguments(id, &name.arguments));

        if name.is_exact() {
            let Some(&first) = found.first() else {
                if !self.may_be_hidden(parent, kinds) {
                    self.report_missing(search.if_missing, || self.not_found(parent, name, kinds));
                }
                return found;
            };
            if found.len() > 1
                && name.arguments == Arguments::Unstated
                && self.state.kind(first).has_signature
            {
                self.problems.error(self.ambiguous_routine(name, &found));
                return Vec::new();
            }
            if !self.may_reach(first, name, search.purpose) {
                let message = format!("{} is out of scope", self.state.describe_fully(first));
                let help = "bring it into the target's `scope`, or remove it from the rule";
                self.problems
                    .error(Problem::new(name.span, message).help(help));
            }
        }
        found.retain(|&id| self.may_reach(id, name, search.purpose));
        found
    }

    /// Whether a rule may be about an object that `name` matches.
    fn may_reach(&self, id: ObjectId, name: &Name, purpose: Purpose) -> bool {
        if self.wanted.is_in_scope(id) {
            return true;
        }
        let presence = self.state.object(id).presence;
        match purpose {
            Purpose::Change => presence == Presence::Follower && name.is_exact(),
            Purpose::Judge if presence == Presence::System => {
                // Nobody here can grant on a database from elsewhere, but it holds data.
                matches!(name.parts.last(), Some(NamePart::Exact(_)))
                    || self.state.comes_from_elsewhere(id)
            }
            Purpose::Judge => true,
        }
    }
}
