//! The notes on what it would take to turn a no into a yes, beyond the rule to add.

use super::diagnosis::{Diagnoser, MOST_NAMED, Question};
use crate::access::{MissingLink, forbidding_rule};
use crate::model::{Origin, Presence, PrincipalKind};
use crate::wanted::Management;
use crate::words::some_of;

impl Diagnoser<'_> {
    pub(super) fn add_advice(
        &self,
        question: Question,
        is_allowed_after: bool,
        notes: &mut Vec<String>,
    ) {
        let state = &self.diff.before;
        let Question {
            principal,
            privilege,
            object,
        } = question;
        if is_allowed_after {
            notes.push("the policy gives it, so the next apply will".to_owned());
            return;
        }
        if let Some(rule) = forbidding_rule(self.diff, principal, object, privilege) {
            let rule = self.diff.sources.locate(rule);
            notes.push(format!(
                "the `forbid` rule at {rule} rules out such a grant"
            ));
            return;
        }

        let mut roles = Vec::new();
        for entry in state.entries(object) {
            let role = state.principal(entry.grantee);
            let is_group = !role.can_log_in() && !role.is_user() && role.origin == Origin::Ordinary;
            if is_group
                && !self
                    .tracer
                    .access
                    .members(entry.grantee)
                    .any(|id| id == principal)
                && Some(entry.grantee) != state.object(object).owner
                && self
                    .tracer
                    .access
                    .missing_links(entry.grantee, object, privilege)
                    .is_empty()
            {
                roles.push(&*role.name);
            }
        }
        roles.sort_unstable();
        roles.dedup();
        if !roles.is_empty() {
            let roles = some_of(roles, MOST_NAMED);
            notes.push(format!("it would also come with membership in: {roles}"));
        }
    }

    /// A rule may give only to a role that the policy declares.
    pub(super) fn add_undeclared(&self, links: &[MissingLink], notes: &mut Vec<String>) {
        let state = &self.diff.before;
        let Some(dialect) = &self.diff.wanted.dialect else {
            return;
        };
        for link in links.iter().filter(|link| link.is_certain) {
            let key = match state.principal(link.role).kind {
                PrincipalKind::Share => "shares",
                _ => "roles",
            };
            let note = format!(
                "for a rule to name {}, declare it under `{key}`; with `external: true`, it keeps \
                 all else that it holds",
                state.name(link.role)
            );
            if self.diff.wanted.management(link.role) == Management::Unmanaged
                && !dialect.is_external_here(state.principal(link.role))
                && self.refusal_of(link).is_none()
                && !notes.contains(&note)
            {
                notes.push(note);
            }
        }
    }

    pub(super) fn add_out_of_scope(&self, links: &[MissingLink], notes: &mut Vec<String>) {
        let state = &self.diff.before;
        for link in links.iter().filter(|link| link.is_certain) {
            let mut levels = state.self_and_containers(link.object);
            if state
                .vocabulary
                .lies_beside_tables(state.object(link.object).kind)
                && !levels.any(|id| state.object(id).presence == Presence::System)
                && !self.diff.wanted.is_in_scope(link.object)
            {
                notes.push(format!(
                    "{} is out of scope, so widen `scope` before a rule names it",
                    state.describe_fully(link.object)
                ));
            }
        }
    }

    /// A grant alone may give no row.
    pub(super) fn add_row_security_to_come(&self, question: Question, notes: &mut Vec<String>) {
        let Question {
            principal,
            privilege,
            object,
        } = question;
        if let Some(rows) = self.tracer.access.rows_for(principal, object)
            && let Some(words) = rows.words(&self.diff.before, object, privilege)
        {
            notes.push(format!("even with the grant: {words}"));
        }
    }
}
