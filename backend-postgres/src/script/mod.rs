//! From changes to transactions of SQL, with their hazards and whatever forbids them.
//!
//! Nothing here talks to a server. The work has four stages:
//!
//! 1. [`checks`] looks at the plan as a whole, for warnings, hazards and refusals.
//! 2. [`writer`] turns each change into typed [`steps`], and checks that the login may run them.
//! 3. [`transactions`] arranges the steps by database, within the server's [`lock_table`]. What
//!    only gives may go in [`batches`].
//! 4. [`sql`] spells the steps, for the printed script and for the apply alike.

mod access;
mod batches;
mod checks;
mod group;
mod lock_table;
mod sql;
mod steps;
mod transactions;
mod writer;

use regrant_core::Options;
use regrant_core::backend::{
    Action, Cause, Change, Difference, PrincipalId, Rendered, Script, SecretSources,
};

pub(crate) use self::sql::set_password_sql;
pub(crate) use self::steps::{Command, Password, PasswordFormat, Step, Steps, Transaction};
use crate::facts::Facts;

/// Everything that a script depends on.
pub(crate) struct Input<'a> {
    pub facts: &'a Facts,
    pub difference: &'a Difference<'a>,
    pub options: &'a Options,
    pub passwords: &'a SecretSources,
    pub password_format: PasswordFormat,
}

/// Turns the changes into steps, and the steps into a script.
///
/// Each batch of the script is the transaction with the same index, and each statement the step.
pub(crate) fn render(input: &Input<'_>) -> Rendered<Steps> {
    let mut script = Script::new("--");
    let mut steps = Steps::default();
    checks::add_findings(input, &mut script);
    if !input.difference.changes.is_empty() {
        checks::judge_changes(input, &mut script);
        let phases = writer::write(input, &mut script);
        for groups in phases {
            let transactions = transactions::arrange(input, groups, &mut script);
            steps.transactions.extend(transactions);
        }
        script.batches = sql::batches(input.difference.before, &steps);
    }
    Rendered { script, steps }
}

impl Input<'_> {
    /// The role that statements run as, unless it is a superuser, who needs no check.
    fn ordinary_actor(&self) -> Option<PrincipalId> {
        if self.facts.is_superuser {
            return None;
        }
        self.facts.current_role
    }

    /// Whether the server is version 16 or later. There each membership has its own grantor and
    /// options, and CREATEROLE reaches only the roles on which its holder has the ADMIN option.
    fn has_membership_options(&self) -> bool {
        self.facts.major >= 16
    }

    /// Whether a change that the login cannot make is left out, and does not refuse the plan.
    ///
    /// An offboarding or an expiry does what it can. A session that cannot write is only looking,
    /// so its plan shows every change.
    fn may_give_up(&self, change: &Change) -> bool {
        if self.facts.is_read_only {
            return false;
        }
        if change.cause.is_overdue() {
            return true;
        }
        let grantor = match change.action {
            Action::Revoke { grantor, .. } | Action::Leave { grantor, .. } => grantor,
            _ => None,
        };
        matches!(change.cause, Cause::Cascade | Cause::Repair)
            && grantor.is_some_and(|grantor| self.difference.wanted.has_left(grantor))
    }
}
