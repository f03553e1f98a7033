//! Expired entries that name something which does not exist. That is no error, since it may have been dropped long ago.
//! But after a rename or a slip, the access is still there under nearly that name.

use super::Resolver;
use super::rule::Reach;
use crate::likeness::is_near_name;
use crate::model::{ObjectId, PrincipalId};
use crate::problems::Problem;
use crate::rules::{Name, Selection};
use crate::source::Span;
use crate::wanted::{Leftover, Suspect};
use crate::words::nearest;

const REMOVE: &str = "if it was renamed, correct the name; if it is gone, remove the entry";

impl Resolver<'_> {
    pub fn check_expired_membership(&mut self, role: PrincipalId, member: PrincipalId, span: Span) {
        let state = &*self.state;
        let is_missing = |id| !state.principal(id).exists && !self.wanted.is_managed(id);
        let Some(missing) = [role, member].into_iter().find(|&id| is_missing(id)) else {
            return;
        };
        let message = format!(
            "an expired membership names `{}`, which does not exist",
            state.name(missing)
        );
        self.problems
            .warning(Problem::new(span, message).help(REMOVE));
        let may_mean = |written, id| {
            id == written || (written == missing && is_slip(state.name(written), state.name(id)))
        };
        for row in state
            .memberships
            .iter()
            .filter(|row| row.role == role || row.member == member)
        {
            if !row.is_system_granted && may_mean(role, row.role) && may_mean(member, row.member) {
                self.wanted.suspects.push(Suspect {
                    span,
                    holder: row.member,
                    leftover: Leftover::Role(row.role),
                });
            }
        }
    }

    /// `name` has matched nothing.
    pub fn check_expired_name(&mut self, reach: &Reach<'_>, selection: &Selection, name: &Name) {
        let Some(missing) = self.missing_start(name, reach.search.databases) else {
            return;
        };
        let message = format!(
            "an expired rule names `{}`, which does not exist",
            missing.spell(&self.state.vocabulary)
        );
        self.problems
            .warning(Problem::new(name.span, message).help(REMOVE));
        if !self.problems.wants_suggestions() || reach.is_per_schema {
            return;
        }
        let holders = self.who(reach, None);
        let selector = &self.state.vocabulary.selectors[selection.selector];
        let is_of_kind =
            |kind| selector.kinds.contains(&kind) || selector.exact_kinds.contains(&kind);
        for found in self.nearly_named(name, reach.search.databases) {
            if !is_of_kind(self.state.object(found).kind) {
                continue;
            }
            for id in self.state.columns(found).chain([found]) {
                let privileges = self.privileges(reach.rule, selection, self.state.object(id).kind);
                for entry in self
                    .state
                    .entries(id)
                    .iter()
                    .filter(|entry| holders.contains(&entry.grantee))
                {
                    let leftover = Leftover::Privileges(id, privileges);
                    self.wanted.suspects.push(Suspect {
                        span: name.span,
                        holder: entry.grantee,
                        leftover,
                    });
                }
            }
        }
    }

    /// What `name` stands for if each part that finds nothing is taken for a slip.
    fn nearly_named(&self, name: &Name, databases: &[ObjectId]) -> Vec<ObjectId> {
        let state = &*self.state;
        let mut parents: Vec<Option<ObjectId>> =
            databases.iter().copied().map(Some).chain([None]).collect();
        for part in &name.parts {
            let mut found = Vec::new();
            for parent in parents {
                let children = || {
                    state
                        .children(parent)
                        .iter()
                        .copied()
                        .filter(|&id| !state.object(id).is_future())
                };
                let before = found.len();
                found.extend(children().filter(|&id| part.matches(state.object(id).name())));
                if let Some(written) = part.exact().filter(|_| found.len() == before) {
                    found
                        .extend(children().filter(|&id| is_slip(written, state.object(id).name())));
                }
            }
            parents = found.into_iter().map(Some).collect();
        }
        parents.into_iter().flatten().collect()
    }
}

fn is_slip(written: &str, name: &str) -> bool {
    is_near_name(written, name) || !nearest(written, [name]).is_empty()
}
