//! The statements for each change, and the phase in which each runs.

mod objects;
mod principals;

use std::collections::BTreeMap;

use indexmap::IndexMap;
use regrant_core::backend::{Action, Cause, Change, Difference, State};
use rustc_hash::FxHashSet;

use super::on_all;
use crate::authority::Authority;
use crate::catalog;
use crate::facts::Facts;
use crate::kinds::IMPORTED_PRIVILEGES;
use crate::names::Grantee;
use crate::section::Account;
use crate::steps::{MaskedRoles, Phase, PhaseSteps, Statement, Step, Steps};
use crate::users::PublicKeys;

pub(super) fn steps_for(
    difference: &Difference<'_>,
    account: &Account,
    facts: &Facts,
    authority: &Authority<'_>,
) -> Steps {
    // Without MANAGE GRANTS a schema may hold objects that the read did not see.
    let on_all = if authority.manages_grants() {
        on_all::find(difference, &account.rules)
    } else {
        FxHashSet::default()
    };
    let mut builder = StepBuilder {
        before: difference.before,
        after: difference.after,
        facts,
        public_keys: &account.public_keys,
        authority,
        on_all,
        leading_offboardings: leading_offboardings(difference.changes),
        phases: BTreeMap::new(),
    };
    for (index, change) in difference.changes.iter().enumerate() {
        let grantee = Grantee::of(difference.before, change.principal);
        builder.add_change(&IndexedChange {
            index,
            change,
            grantee,
        });
    }
    Steps {
        phases: builder.finish(),
        masked_roles: masked_roles(difference),
    }
}

fn masked_roles(difference: &Difference<'_>) -> Vec<MaskedRoles> {
    let Difference { before, wanted, .. } = *difference;
    let mut masked = Vec::new();
    for (index, change) in difference.changes.iter().enumerate() {
        let Action::Revoke { privileges, .. } = change.action else {
            continue;
        };
        if !privileges.overlaps(before.kind(change.objects[0]).set(&[IMPORTED_PRIVILEGES])) {
            continue;
        }
        let mut roles = Vec::new();
        for (id, role) in before.principals() {
            let provider = catalog::provider_of(before, &Grantee::of(before, id));
            if provider.is_some_and(|database| change.objects.contains(&database))
                && wanted.removes_member(before, id, change.principal)
            {
                roles.push(role.name.to_string());
            }
        }
        masked.push(MaskedRoles {
            change: index,
            roles,
        });
    }
    masked
}

/// The core puts first the part of an offboarding that rests on no other change. It ends where a
/// dropout joins the former logins, which must be proved before they leave the current ones.
fn leading_offboardings(changes: &[Change]) -> usize {
    changes
        .iter()
        .take_while(|change| matches!(change.cause, Cause::Offboarded(_)))
        .take_while(|change| !matches!(change.action, Action::Join { .. }))
        .count()
}

struct StepBuilder<'a> {
    before: &'a State,
    after: &'a State,
    facts: &'a Facts,
    public_keys: &'a PublicKeys,
    authority: &'a Authority<'a>,
    /// The indexes of the changes that a grant ON ALL carries out.
    on_all: FxHashSet<usize>,
    /// How many changes at the start of the plan wait for no other.
    leading_offboardings: usize,
    /// Each phase's statements, each once, with the indexes of the changes that it serves.
    phases: BTreeMap<Phase, IndexMap<Statement, Vec<usize>>>,
}

/// A change with its index in the plan, and with its principal as statements name it.
struct IndexedChange<'a> {
    index: usize,
    change: &'a Change,
    grantee: Grantee,
}

impl StepBuilder<'_> {
    fn add_change(&mut self, current: &IndexedChange<'_>) {
        match &current.change.action {
            Action::Create(attributes) => self.add_creation(current, attributes),
            Action::Alter {
                key,
                from,
                to: Some(to),
                ..
            } => self.add_alteration(current, key, from.as_deref(), to),
            Action::Drop { .. } => {
                let role = current.grantee.clone();
                self.add(current, Phase::Drop, Statement::DropRole(role));
            }
            Action::Join {
                role,
                options,
                after_leave,
                ..
            } => {
                let phase = if *after_leave {
                    Phase::JoinAfterLeave
                } else {
                    Phase::Join
                };
                self.add_join(current, phase, *role, options.admin.into());
            }
            Action::Leave { role, .. } => self.add_leave(current, *role),
            Action::Grant {
                privileges,
                with_option,
                ..
            } => self.add_grants(current, *privileges, (*with_option).into()),
            Action::Own { .. } => self.add_changes_of_owner(current),
            Action::Disown => self.add_ends_of_future_ownership(current),
            Action::Revoke { privileges, .. } => self.add_revokes(current, *privileges),
            // Nothing in Snowflake's vocabulary leads here. If something did, the change would
            // have no statement and fail its proof.
            _ => {}
        }
    }

    fn add(&mut self, current: &IndexedChange<'_>, mut phase: Phase, statement: Statement) {
        // Even a leaver's READ on a stage has to wait until its WRITE is gone.
        if current.index < self.leading_offboardings && phase != Phase::RevokeRead {
            phase = Phase::Offboard;
        }
        let statements = self.phases.entry(phase).or_default();
        statements.entry(statement).or_default().push(current.index);
    }

    fn finish(self) -> Vec<PhaseSteps> {
        let mut phases = Vec::new();
        for (phase, statements) in self.phases {
            let mut steps = Vec::with_capacity(statements.len());
            for (statement, changes) in statements {
                steps.push(Step { statement, changes });
            }
            phases.push(PhaseSteps { phase, steps });
        }
        phases
    }
}
