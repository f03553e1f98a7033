//! Revoking what a role other than the owner has granted.
//!
//! Only its grantor can revoke an entry, and only while it could still grant it. So the grantor is
//! lent whatever it lacks, within the transaction. Say that `a` gave `b` SELECT on `s.t`, and has
//! since lost USAGE on the schema:
//!
//! ```sql
//! GRANT USAGE ON SCHEMA s TO a;
//! SET LOCAL ROLE a;
//! REVOKE SELECT ON TABLE s.t FROM b;
//! RESET ROLE;
//! REVOKE USAGE ON SCHEMA s FROM a;
//! ```

use std::collections::BTreeMap;

use regrant_core::backend::{ObjectId, PrincipalId, Privileges, State};

use super::object_authority::{AsOwner, schemas_named_by};
use super::purpose::Purpose;
use super::revokes::Losses;
use super::{Writer, as_role};
use crate::kinds::COLUMN;
use crate::script::steps::{Command, Operation, PrivilegeCommand, RoleOption, Verb};

/// The commands that lend a grantor what it lacks, and those that take it back.
#[derive(Default)]
struct Loans {
    lend: Vec<Command>,
    take_back: Vec<Command>,
}

impl<'a> Writer<'a> {
    /// `revoke`, which is on `objects`, as `grantor` runs it.
    pub(super) fn revoke_as_grantor(
        &mut self,
        grantor: PrincipalId,
        objects: &[ObjectId],
        revoke: PrivilegeCommand,
    ) -> Vec<Command> {
        let privileges = revoke.operation.privileges;
        let purpose = Purpose::RevokeAsGrantor {
            grantor,
            object: objects[0],
        };
        let mut commands = vec![revoke.into()];
        if Some(grantor) != self.input.facts.current_role {
            self.require_set_role(grantor, None, purpose);
            commands = as_role(Some(grantor), commands);
        }

        let mut loans = Loans::default();
        if self.state.principal(grantor).is("superuser") {
            // A superuser's revoke always counts as the owner's. So the grantor stops being one for
            // this statement, and then needs USAGE like any other role.
            self.require_right_to_demote(grantor, purpose);
            commands.insert(0, set_superuser(grantor, false));
            commands.push(set_superuser(grantor, true));
            self.state.principal_mut(grantor).set("superuser", false);
            self.lend_schema_usage(grantor, objects, &mut loans);
            self.state.principal_mut(grantor).set("superuser", true);
        } else {
            self.lend_schema_usage(grantor, objects, &mut loans);
        }
        for (object, missing) in missing_options(&self.state, grantor, privileges, objects) {
            let grant = Operation::new(Verb::GrantWithOption, missing);
            loans.lend.extend(self.as_owner(grant, &[object], grantor));
            loans
                .take_back
                .extend(self.take_back_options(grantor, object, missing));
        }

        let mut all = loans.lend;
        all.extend(commands);
        all.extend(loans.take_back);
        all
    }

    /// It takes another superuser to take SUPERUSER from `grantor` and give it back.
    fn require_right_to_demote(&mut self, grantor: PrincipalId, purpose: Purpose<'a>) {
        if Some(grantor) == self.input.facts.current_role || Some(grantor) == self.state.login {
            let cause = format!(
                "a superuser cannot revoke what it granted before it became one, so this login \
                 cannot {}",
                purpose.describe(&self.state)
            );
            self.script.refuse(cause, "apply as another superuser");
        } else if self.input.ordinary_actor().is_some() {
            self.missing_rights.add_superuser(purpose);
        }
    }

    fn lend_schema_usage(&mut self, grantor: PrincipalId, objects: &[ObjectId], loans: &mut Loans) {
        for schema in schemas_named_by(&self.state, objects) {
            if self
                .access
                .has_privilege(&self.state, grantor, schema, "usage")
            {
                continue;
            }
            let usage = self.state.kind(schema).needed_to_enter;
            let grant = Operation::new(Verb::Grant, usage);
            let revoke = Operation::new(Verb::Revoke, usage);
            loans.lend.extend(self.as_owner(grant, &[schema], grantor));
            loans
                .take_back
                .extend(self.as_owner(revoke, &[schema], grantor));
        }
    }

    /// Takes back the grant options that were `lent`, and repairs what goes with them.
    fn take_back_options(
        &mut self,
        grantor: PrincipalId,
        object: ObjectId,
        lent: Privileges,
    ) -> Vec<Command> {
        // The grantor keeps the privileges that it had from the owner before the loan.
        let mut kept = Privileges::NONE;
        for entry in self
            .state
            .entries(object)
            .iter()
            .chain(self.regranted_on(object))
        {
            if entry.grantee == grantor && entry.grantor.is_none() {
                kept |= entry.privileges & lent;
            }
        }
        let operations = [
            Operation::new(Verb::RevokeOption, kept),
            Operation::new(Verb::Revoke, lent - kept),
        ];
        let role = self.role_for_owner(object, AsOwner::DespiteLoanTo(grantor));
        let mut commands = Vec::new();
        let mut losses = Losses::default();
        for operation in operations {
            if operation.privileges.is_empty() {
                continue;
            }
            let mut revoke = operation.on(&[object], &[grantor]);
            revoke.cascades = true;
            commands.extend(as_role(role, vec![revoke.into()]));
            self.add_column_losses(&mut losses, object, operation, &[grantor], None);
        }
        losses.add_dependents(self.input.difference.after, object, grantor, lent);
        commands.extend(self.regrant(losses));
        commands
    }
}

fn set_superuser(role: PrincipalId, is_on: bool) -> Command {
    let option = RoleOption::Flag {
        name: "superuser",
        is_on,
    };
    Command::AlterRole { role, option }
}

/// The grant options that have to be lent to `grantor`, by the object to lend them on.
///
/// Those are the options that it has lost since it granted, and those that it has only from a
/// cycle, which may have been cut by the time of the revoke. For columns they are lent on the
/// table, since taking them back there leaves the grantor's other column grants alone.
fn missing_options(
    state: &State,
    grantor: PrincipalId,
    privileges: Privileges,
    objects: &[ObjectId],
) -> BTreeMap<ObjectId, Privileges> {
    let mut by_object: BTreeMap<ObjectId, Privileges> = BTreeMap::new();
    for &object in objects {
        let mut from_cycle = Privileges::NONE;
        for privilege in privileges.indexes().map(Privileges::one) {
            if has_option_only_from_cycle(state, grantor, object, privilege) {
                from_cycle |= privilege;
            }
        }
        let table = table_of_column(state, object);
        if let Some(table) = table {
            // An option on the table outlasts any cycle on its columns, and must not be taken back
            // as if it had been lent.
            from_cycle -= translate(
                state,
                grant_options_of(state, grantor, table),
                table,
                object,
            );
        }
        let missing = (privileges - grant_options_of(state, grantor, object)) | from_cycle;
        if !missing.is_empty() {
            let lent_on = table.unwrap_or(object);
            *by_object.entry(lent_on).or_default() |= translate(state, missing, object, lent_on);
        }
    }
    by_object
}

/// Whether everyone who gave `role` its option on `privilege` has that option from `role` in turn.
fn has_option_only_from_cycle(
    state: &State,
    role: PrincipalId,
    object: ObjectId,
    privilege: Privileges,
) -> bool {
    let downstream = option_holders(state, object, privilege, &[role]);
    if !downstream.contains(&role) {
        return false;
    }
    for entry in state.entries(object) {
        if entry.grantee == role
            && entry.grantable.contains(privilege)
            && !entry
                .grantor
                .is_some_and(|source| downstream.contains(&source))
        {
            return false;
        }
    }
    true
}

/// Who has a grant option on any of `privileges` from one of `grantors`, at any depth.
pub(super) fn option_holders(
    state: &State,
    object: ObjectId,
    privileges: Privileges,
    grantors: &[PrincipalId],
) -> Vec<PrincipalId> {
    let mut holders = Vec::new();
    loop {
        let known = holders.len();
        for entry in state.entries(object) {
            let Some(grantor) = entry.grantor else {
                continue;
            };
            if entry.grantable.overlaps(privileges)
                && !holders.contains(&entry.grantee)
                && (grantors.contains(&grantor) || holders.contains(&grantor))
            {
                holders.push(entry.grantee);
            }
        }
        if holders.len() == known {
            return holders;
        }
    }
}

/// What `role` itself may pass on of `object`. An option on a table holds for its columns.
pub(super) fn grant_options_of(state: &State, role: PrincipalId, object: ObjectId) -> Privileges {
    let mut options = Privileges::NONE;
    for entry in state.entries(object) {
        if entry.grantee == role {
            options |= entry.grantable;
        }
    }
    if let Some(table) = table_of_column(state, object) {
        options |= translate(state, grant_options_of(state, role, table), table, object);
    }
    options
}

/// The table, if `object` is a column.
pub(super) fn table_of_column(state: &State, object: ObjectId) -> Option<ObjectId> {
    let object = state.object(object);
    if object.kind == COLUMN {
        object.parent
    } else {
        None
    }
}

/// The privileges of the same names on another object. Each kind numbers its own, so REFERENCES on
/// a table is another bit than REFERENCES on a column.
pub(super) fn translate(
    state: &State,
    privileges: Privileges,
    from: ObjectId,
    to: ObjectId,
) -> Privileges {
    let names: Vec<&str> = state.kind(from).names(privileges).collect();
    state.kind(to).set(&names)
}
