//! The statements for each change, and the phase in which each runs.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use regrant_core::backend::{
    Action, Cause, Change, Difference, KindId, ObjectId, PrincipalId, Privileges, Rules, State,
};
use rustc_hash::FxHashSet;

use super::on_all;
use crate::authority::Authority;
use crate::catalog;
use crate::kinds::{
    self, ACCOUNT, DATABASE, INTERACTIVE_TABLE, MATERIALIZED_VIEW, SCHEMA, TABLE, VIEW,
};
use crate::names::{self, Grantee};
use crate::steps::{
    Container, Extent, GrantOption, Phase, PhaseSteps, PrivilegeList, Securable, Statement, Step,
    Steps,
};

pub(super) fn steps_for(
    difference: &Difference<'_>,
    rules: &Rules,
    authority: &Authority<'_>,
) -> Steps {
    // Without MANAGE GRANTS a schema may hold objects that the read did not see.
    let on_all = if authority.manages_grants() {
        on_all::find(difference, rules)
    } else {
        FxHashSet::default()
    };
    let mut builder = StepBuilder {
        before: difference.before,
        after: difference.after,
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
    builder.finish()
}

/// The core puts first the part of an offboarding that rests on no other change.
fn leading_offboardings(changes: &[Change]) -> usize {
    changes
        .iter()
        .take_while(|change| matches!(change.cause, Cause::Offboarded(_)))
        .count()
}

struct StepBuilder<'a> {
    before: &'a State,
    after: &'a State,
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
        let grantee = current.grantee.clone();
        match &current.change.action {
            Action::Create(attributes) => {
                let comment = attributes.get("comment").cloned();
                self.add(
                    current,
                    Phase::Create,
                    Statement::CreateRole {
                        role: grantee,
                        comment,
                    },
                );
            }
            // Only an offboarding changes whether a user can log in.
            Action::Alter { key, .. } if &**key == "login" => {
                self.add(current, Phase::Offboard, Statement::DisableUser(grantee));
            }
            Action::Alter {
                key,
                to: Some(comment),
                ..
            } if &**key == "comment" => {
                let statement = Statement::SetComment {
                    role: grantee,
                    comment: comment.clone(),
                };
                self.add(current, Phase::Create, statement);
            }
            Action::Drop { .. } => self.add(current, Phase::Drop, Statement::DropRole(grantee)),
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
                let role = Grantee::of(self.before, *role);
                self.add(
                    current,
                    phase,
                    Statement::GrantRole {
                        role,
                        to: grantee,
                        option: options.admin.into(),
                    },
                );
            }
            Action::Leave { role, .. } => self.add_leave(current, *role),
            Action::Grant {
                privileges,
                with_option,
                ..
            } => self.add_grants(current, *privileges, (*with_option).into()),
            Action::Own { .. } => self.add_changes_of_owner(current),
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

    /// A member can have a row from each of several grantors, and REVOKE cannot name one. So the
    /// statement takes only what the member is to lose once all its rows are counted.
    fn add_leave(&mut self, current: &IndexedChange<'_>, role: PrincipalId) {
        let member = current.change.principal;
        let extent = match revocable_membership(self.after, role, member) {
            None => Extent::Whole,
            Some(GrantOption::Without)
                if revocable_membership(self.before, role, member) == Some(GrantOption::With) =>
            {
                Extent::OptionOnly
            }
            Some(_) => return,
        };
        let is_in_use = self.authority.is_active(member) || Some(member) == self.before.login;
        let phase = if is_in_use {
            Phase::LeaveInUse
        } else {
            Phase::Leave
        };
        let role = Grantee::of(self.before, role);
        self.add(
            current,
            phase,
            Statement::RevokeRole {
                extent,
                role,
                from: current.grantee.clone(),
            },
        );
    }

    fn add_grants(
        &mut self,
        current: &IndexedChange<'_>,
        privileges: Privileges,
        option: GrantOption,
    ) {
        let is_on_all = self.on_all.contains(&current.index);
        for &object in &current.change.objects {
            let kind = self.before.object(object).kind;
            let phase = if self.is_on_stage_without(object, privileges, "write", "read") {
                Phase::GrantWrite
            } else if self.before.object(object).is_future() {
                Phase::GrantFuture
            } else {
                Phase::Grant
            };
            let on = if is_on_all && let Some(container) = self.container_of(object) {
                Securable::All { kind, container }
            } else {
                self.securable(object, kind)
            };
            let privileges = PrivilegeList { kind, privileges };
            self.add(
                current,
                phase,
                Statement::Grant {
                    privileges,
                    on,
                    to: current.grantee.clone(),
                    option,
                },
            );
            if is_on_all {
                break;
            }
        }
    }

    fn add_changes_of_owner(&mut self, current: &IndexedChange<'_>) {
        for &object in &current.change.objects {
            let kind = self.before.object(object).kind;
            let phase = if matches!(kind, DATABASE | SCHEMA) {
                Phase::OwnContainers
            } else {
                Phase::Own
            };
            // GRANT OWNERSHIP takes a materialized view as a VIEW.
            let called = if kind == MATERIALIZED_VIEW {
                VIEW
            } else {
                kind
            };
            let on = self.securable(object, called);
            self.add(
                current,
                phase,
                Statement::GrantOwnership {
                    on,
                    to: current.grantee.clone(),
                },
            );
        }
    }

    /// REVOKE cannot name a grantor, and may take every grantor's row. So it names only what the
    /// grantee is to lose altogether. A row that goes while another grantor's stays is taken by the
    /// CASCADE on the option that it was granted under.
    fn add_revokes(&mut self, current: &IndexedChange<'_>, privileges: Privileges) {
        for &object in &current.change.objects {
            let had = catalog::revocable(self.before, object, current.change.principal);
            let keeps = catalog::revocable(self.after, object, current.change.principal);
            let lost = privileges - keeps.privileges;
            let lost_options = (privileges & keeps.privileges & had.grantable) - keeps.grantable;
            self.add_revoke(current, object, Extent::Whole, lost);
            self.add_revoke(current, object, Extent::OptionOnly, lost_options);
        }
    }

    fn add_revoke(
        &mut self,
        current: &IndexedChange<'_>,
        object: ObjectId,
        extent: Extent,
        privileges: Privileges,
    ) {
        if privileges.is_empty() {
            return;
        }
        let is_read_only = self.is_on_stage_without(object, privileges, "read", "write");
        let phase = if is_read_only {
            Phase::RevokeRead
        } else {
            Phase::Revoke
        };
        let kind = self.before.object(object).kind;
        // REVOKE takes an interactive table as a TABLE.
        let called = if kind == INTERACTIVE_TABLE {
            TABLE
        } else {
            kind
        };
        let statement = Statement::Revoke {
            extent,
            privileges: PrivilegeList { kind, privileges },
            on: self.securable(object, called),
            from: current.grantee.clone(),
            cascade: has_passed_on(self.before, object, current.change.principal, privileges),
        };
        self.add(current, phase, statement);
    }

    /// Whether `object` is a stage, and `privileges` include `present` but not `absent`.
    fn is_on_stage_without(
        &self,
        object: ObjectId,
        privileges: Privileges,
        present: &str,
        absent: &str,
    ) -> bool {
        let kind = self.before.kind(object);
        kinds::is_stage(self.before.object(object).kind)
            && privileges.overlaps(kind.set(&[present]))
            && !privileges.overlaps(kind.set(&[absent]))
    }

    /// The object as a statement names it. An existing one goes by the kind `called`.
    fn securable(&self, id: ObjectId, called: KindId) -> Securable {
        let object = self.before.object(id);
        if object.kind == ACCOUNT {
            Securable::Account
        } else if object.is_future()
            && let Some(container) = self.container_of(id)
        {
            Securable::Future {
                kind: object.kind,
                container,
            }
        } else {
            Securable::Object {
                kind: called,
                name: names::object(self.before, id),
            }
        }
    }

    fn container_of(&self, object: ObjectId) -> Option<Container> {
        let parent = self.before.object(object).parent?;
        Some(Container {
            kind: self.before.object(parent).kind,
            name: names::object(self.before, parent),
        })
    }

    fn finish(self) -> Steps {
        let mut phases = Vec::new();
        for (phase, statements) in self.phases {
            let mut steps = Vec::with_capacity(statements.len());
            for (statement, changes) in statements {
                steps.push(Step { statement, changes });
            }
            phases.push(PhaseSteps { phase, steps });
        }
        Steps { phases }
    }
}

/// How `member` holds `role` by the rows that a REVOKE could take, if it does.
fn revocable_membership(
    state: &State,
    role: PrincipalId,
    member: PrincipalId,
) -> Option<GrantOption> {
    let mut held = None;
    for row in &state.memberships {
        if row.role != role || row.member != member || row.is_system_granted {
            continue;
        }
        if row.options.admin {
            return Some(GrantOption::With);
        }
        held = Some(GrantOption::Without);
    }
    held
}

/// Whether someone holds one of `privileges` on `object` under the grant option of `grantor`.
fn has_passed_on(
    state: &State,
    object: ObjectId,
    grantor: PrincipalId,
    privileges: Privileges,
) -> bool {
    let entries = state.entries(object);
    entries
        .iter()
        .any(|entry| entry.grantor == Some(grantor) && entry.privileges.overlaps(privileges))
}
