//! The revokes that may not do all that was planned, after which an apply goes on and ends as
//! incomplete.
//!
//! A grant with no grantor may be one that Snowflake keeps, so its revoke is only an attempt. And a
//! revoke of IMPORTED PRIVILEGES can bring to light a membership that it had hidden.

use regrant_core::backend::{Action, Outcome, State, some_of};

use super::{MOST_QUOTED, Run};
use crate::facts::Holding;

impl Run<'_> {
    /// Whether the change takes a grant that has no grantor.
    pub(super) fn is_attempt(&self, index: usize) -> bool {
        let change = &self.job.changes[index];
        let grantee = change.principal;
        let without_grantor = &self.facts.without_grantor;
        match change.action {
            Action::Leave { role, .. } => without_grantor.contains(&Holding::Role {
                role,
                member: grantee,
            }),
            Action::Revoke { .. } => change
                .objects
                .iter()
                .all(|&object| without_grantor.contains(&Holding::Privileges { object, grantee })),
            _ => false,
        }
    }

    pub(super) fn give_up(&self, index: usize, why: &str, outcome: &mut Outcome) {
        let state = self.job.before;
        let change = &self.job.changes[index];
        let what = match change.action {
            Action::Leave { role, .. } => state.name(role).to_owned(),
            _ => {
                let objects = change.objects.iter().map(|&id| state.describe(id));
                format!("its grant on {}", some_of(objects, MOST_QUOTED))
            }
        };
        let cause = format!(
            "{} keeps {what}, which has no grantor and may be built in: {why}",
            state.name(change.principal)
        );
        outcome.give_up(index, cause);
    }

    /// Finds the memberships that a revoke of IMPORTED PRIVILEGES has brought to light. No plan
    /// showed their end, so they are left to the next.
    pub(super) fn check_masked_roles(&self, done: &[usize], after: &State, outcome: &mut Outcome) {
        for masked in &self.steps.masked_roles {
            if !done.contains(&masked.change) {
                continue;
            }
            let member = self
                .job
                .before
                .name(self.job.changes[masked.change].principal);
            let mut held = Vec::new();
            for row in &after.memberships {
                let role = after.name(row.role);
                if !row.is_system_granted
                    && after.name(row.member) == member
                    && masked.roles.iter().any(|name| name == role)
                    && !self.ends_membership(role, member)
                {
                    held.push(role);
                }
            }
            if !held.is_empty() {
                let cause = format!(
                    "{member} turns out to hold {} too, which its IMPORTED PRIVILEGES hid; run \
                     again to revoke that",
                    some_of(held, MOST_QUOTED)
                );
                outcome.give_up(masked.change, cause);
            }
        }
    }

    fn ends_membership(&self, role: &str, member: &str) -> bool {
        let state = self.job.before;
        self.job.changes.iter().any(|change| {
            matches!(change.action, Action::Leave { role: left, .. } if state.name(left) == role)
                && state.name(change.principal) == member
        })
    }
}
