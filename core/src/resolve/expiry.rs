//! Rules and memberships that expire.
//!
//! An expired entry may name something that does not exist. That is no error, since it may have
//! been dropped long ago. But after a rename or a typo, the access is still there under nearly that
//! name, and so it is recorded as a [`Suspect`].

use jiff::Timestamp;

use super::Resolver;
use super::context::RuleContext;
use crate::likeness::is_near_name;
use crate::model::{ObjectId, PrincipalId, Privileges};
use crate::problems::Problem;
use crate::rules::{Name, NamePart, Selection};
use crate::source::Span;
use crate::wanted::{Leftover, Suspect};
use crate::words::nearest;

const MISSING_HELP: &str = "if it was renamed, correct the name; if it is gone, remove the entry";

impl Resolver<'_> {
    pub fn has_expired(&self, expires: Option<Timestamp>) -> bool {
        expires.is_some_and(|expires| expires <= self.now)
    }

    /// Warns if one end of an expired membership does not exist, and looks for what it may mean.
    pub fn check_expired_membership(&mut self, role: PrincipalId, member: PrincipalId, span: Span) {
        let missing = if !self.exists_or_is_managed(role) {
            role
        } else if !self.exists_or_is_managed(member) {
            member
        } else {
            return;
        };
        let message = format!(
            "an expired membership names `{}`, which does not exist",
            self.state.name(missing)
        );
        self.problems
            .warning(Problem::new(span, message).help(MISSING_HELP));

        for row in &self.state.memberships {
            let shares_an_end = row.role == role || row.member == member;
            if shares_an_end
                && !row.is_system_granted
                && self.may_mean(role, row.role, missing)
                && self.may_mean(member, row.member, missing)
            {
                self.wanted.suspects.push(Suspect {
                    span,
                    holder: row.member,
                    leftover: Leftover::Role(row.role),
                });
            }
        }
    }

    /// Whether `written` may stand for `actual`. Only the `missing` end can be a typo.
    fn may_mean(&self, written: PrincipalId, actual: PrincipalId, missing: PrincipalId) -> bool {
        written == actual
            || (written == missing && is_typo(self.state.name(written), self.state.name(actual)))
    }

    /// Warns if a name that has matched nothing does not exist, and looks for what it may mean.
    pub fn check_expired_name(
        &mut self,
        context: &RuleContext<'_>,
        selection: &Selection,
        name: &Name,
    ) {
        let Some(missing) = self.missing_start(name, context.search.databases) else {
            return;
        };
        let message = format!(
            "an expired rule names `{}`, which does not exist",
            missing.spell(&self.state.vocabulary)
        );
        self.problems
            .warning(Problem::new(name.span, message).help(MISSING_HELP));
        if !self.problems.wants_suggestions() || context.placeholder.is_some() {
            return;
        }

        let holders = self.principals_of(context, None);
        let selector = &self.state.vocabulary.selectors[selection.selector];
        for found in self.nearly_named(name, context.search.databases) {
            let kind = self.state.object(found).kind;
            if !selector.kinds.contains(&kind) && !selector.exact_kinds.contains(&kind) {
                continue;
            }
            for id in self.state.columns(found).chain([found]) {
                let privileges =
                    self.privileges(context.rule, selection, self.state.object(id).kind);
                let suspects = self.suspects_on(id, privileges, &holders, name.span);
                self.wanted.suspects.extend(suspects);
            }
        }
    }

    /// A suspect for each entry that one of `holders` has on the object.
    fn suspects_on(
        &self,
        id: ObjectId,
        privileges: Privileges,
        holders: &[PrincipalId],
        span: Span,
    ) -> Vec<Suspect> {
        let mut suspects = Vec::new();
        for entry in self.state.entries(id) {
            if holders.contains(&entry.grantee) {
                suspects.push(Suspect {
                    span,
                    holder: entry.grantee,
                    leftover: Leftover::Privileges(id, privileges),
                });
            }
        }
        suspects
    }

    /// What `name` stands for if each part that finds nothing is taken for a typo.
    fn nearly_named(&self, name: &Name, databases: &[ObjectId]) -> Vec<ObjectId> {
        let mut parents: Vec<_> = databases.iter().copied().map(Some).collect();
        parents.push(None);
        for part in &name.parts {
            let mut found = Vec::new();
            for parent in parents {
                found.extend(self.children_nearly_called(parent, part));
            }
            parents = found.into_iter().map(Some).collect();
        }
        parents.into_iter().flatten().collect()
    }

    /// What `part` matches in `parent`, or if that is nothing, what it may be a typo for.
    fn children_nearly_called(&self, parent: Option<ObjectId>, part: &NamePart) -> Vec<ObjectId> {
        let mut children = self.children_called(parent, &NamePart::Any, |_| true);
        if let Some(written) = part.exact()
            && !children.iter().any(|&id| self.is_called(id, part))
        {
            children.retain(|&id| is_typo(written, self.state.object(id).name()));
        } else {
            children.retain(|&id| self.is_called(id, part));
        }
        children
    }
}

fn is_typo(written: &str, name: &str) -> bool {
    is_near_name(written, name) || !nearest(written, [name]).is_empty()
}
