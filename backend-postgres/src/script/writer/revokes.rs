//! Revokes, and granting again what a revoke takes beyond what was meant.
//!
//! A revoke on a table also clears the same privileges from its columns. Say that `a` has SELECT on
//! the table `t` and on its column `id`, and is to keep only the second:
//!
//! ```sql
//! REVOKE SELECT ON TABLE t FROM a;
//! GRANT SELECT (id) ON TABLE t TO a;
//! ```
//!
//! If `a` had passed the column on to `b`, the revoke would need CASCADE, and the owner would grant
//! it to `b` again too. Each repair shares its revoke's transaction, so that nobody sees the gap.

use std::collections::BTreeMap;

use regrant_core::backend::{Entry, KindId, ObjectId, PrincipalId, Privileges, State};

use super::grantors::{option_holders, table_of_column, translate};
use super::object_authority::AsOwner;
use super::privileges::StatementKey;
use super::{Writer, as_role};
use crate::script::steps::{Command, Operation, Verb};

/// Who loses something on which object, and whether it was theirs to pass on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct LossKey {
    object: ObjectId,
    grantee: PrincipalId,
    with_option: bool,
}

/// What lost entries must have in common to be granted again by one statement.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RegrantKey {
    /// The object, or a column's table.
    object: ObjectId,
    kind: KindId,
    grantee: PrincipalId,
    with_option: bool,
    privileges: Privileges,
}

/// The entries that a revoke takes with it, although they are to stay.
#[derive(Default)]
pub(super) struct Losses {
    entries: BTreeMap<LossKey, Privileges>,
    /// Whether any was granted under an option that the revoke takes, which needs CASCADE.
    has_dependents: bool,
}

impl Losses {
    /// Notes that `grantee` loses `privileges`, of which it could pass on `grantable`. Gives
    /// whether any of that is new.
    fn add(
        &mut self,
        object: ObjectId,
        grantee: PrincipalId,
        privileges: Privileges,
        grantable: Privileges,
    ) -> bool {
        let plain = LossKey {
            object,
            grantee,
            with_option: false,
        };
        let with_option = LossKey {
            with_option: true,
            ..plain
        };
        let has_new_plain = self.insert(plain, privileges - grantable);
        let has_new_option = self.insert(with_option, grantable);
        has_new_plain || has_new_option
    }

    fn insert(&mut self, key: LossKey, lost: Privileges) -> bool {
        if lost.is_empty() {
            return false;
        }
        let known = self.entries.entry(key).or_default();
        let is_new = !known.contains(lost);
        *known |= lost;
        is_new
    }

    /// Notes whatever `grantor` passed on of `privileges`, at any depth. `after` is the planned
    /// state, so only what is to stay counts.
    pub fn add_dependents(
        &mut self,
        after: &State,
        object: ObjectId,
        grantor: PrincipalId,
        privileges: Privileges,
    ) {
        for entry in after.entries(object) {
            if entry.grantor != Some(grantor) || !entry.privileges.overlaps(privileges) {
                continue;
            }
            self.has_dependents = true;
            let grantable = entry.grantable & privileges;
            if self.add(
                object,
                entry.grantee,
                entry.privileges & privileges,
                grantable,
            ) {
                self.add_dependents(after, object, entry.grantee, grantable);
            }
        }
    }
}

impl Writer<'_> {
    /// The revoke, run as the right role, and then its repairs.
    pub(super) fn revoke(
        &mut self,
        key: StatementKey,
        objects: &[ObjectId],
        grantees: &[PrincipalId],
    ) -> Vec<Command> {
        let mut losses = Losses::default();
        for &object in objects {
            if !self.state.object(object).is_future() {
                self.add_column_losses(&mut losses, object, key.operation, grantees, key.grantor);
            }
        }
        let mut revoke = key.operation.on(objects, grantees);
        revoke.cascades = losses.has_dependents || self.cuts_option_cycle(key, objects, grantees);
        let mut commands = match key.grantor {
            Some(grantor) => self.revoke_as_grantor(grantor, objects, revoke),
            None => as_role(key.owner_role, vec![revoke.into()]),
        };
        commands.extend(self.regrant(losses));
        commands
    }

    /// Whether the grantor has its own option from one of the grantees. A plan revokes a chain of
    /// options from its far end, but such a cycle has none, so the revoke needs CASCADE.
    fn cuts_option_cycle(
        &self,
        key: StatementKey,
        objects: &[ObjectId],
        grantees: &[PrincipalId],
    ) -> bool {
        let Some(grantor) = key.grantor else {
            return false;
        };
        for &object in objects {
            let holders = option_holders(&self.state, object, key.operation.privileges, grantees);
            if holders.contains(&grantor) {
                return true;
            }
        }
        false
    }

    /// Notes what the columns of `table` lose when `grantor` runs `revoke` on the table.
    pub(super) fn add_column_losses(
        &self,
        losses: &mut Losses,
        table: ObjectId,
        revoke: Operation,
        grantees: &[PrincipalId],
        grantor: Option<PrincipalId>,
    ) {
        let after = self.input.difference.after;
        for column in after.columns(table) {
            let staying = after.entries(column);
            if staying.is_empty() {
                continue;
            }
            let cleared = translate(after, revoke.privileges, table, column);
            for entry in staying.iter().chain(self.regranted_on(column)) {
                if !grantees.contains(&entry.grantee) || entry.grantor != grantor {
                    continue;
                }
                let grantable = entry.grantable & cleared;
                let lost = match revoke.verb {
                    Verb::RevokeOption => grantable,
                    _ => entry.privileges & cleared,
                };
                losses.add(column, entry.grantee, lost, grantable);
                losses.add_dependents(after, column, entry.grantee, grantable);
            }
        }
    }

    /// The entries that earlier repairs have put on `object`.
    pub(super) fn regranted_on(&self, object: ObjectId) -> &[Entry] {
        match self.regranted.get(&object) {
            Some(entries) => entries,
            None => &[],
        }
    }

    /// Gives back what was lost, with the owner as its grantor.
    pub(super) fn regrant(&mut self, losses: Losses) -> Vec<Command> {
        let mut statements: BTreeMap<RegrantKey, Vec<ObjectId>> = BTreeMap::new();
        for (loss, privileges) in losses.entries {
            let mut entry = Entry::new(loss.grantee, privileges);
            if loss.with_option {
                entry.grantable = privileges;
            }
            self.regranted.entry(loss.object).or_default().push(entry);
            let key = RegrantKey {
                object: table_of_column(&self.state, loss.object).unwrap_or(loss.object),
                kind: self.state.object(loss.object).kind,
                grantee: loss.grantee,
                with_option: loss.with_option,
                privileges,
            };
            statements.entry(key).or_default().push(loss.object);
        }
        let mut commands = Vec::new();
        for (key, mut objects) in statements {
            // A table's columns are read in no fixed order.
            objects.sort_by_key(|&id| self.state.object(id).name());
            let verb = if key.with_option {
                Verb::GrantWithOption
            } else {
                Verb::Grant
            };
            let grant = Operation::new(verb, key.privileges);
            commands.extend(self.as_owner(grant, &objects, key.grantee));
        }
        commands
    }

    /// A GRANT or REVOKE that counts as the owner's.
    pub(super) fn as_owner(
        &mut self,
        operation: Operation,
        objects: &[ObjectId],
        grantee: PrincipalId,
    ) -> Vec<Command> {
        let role = self.role_for_owner(objects[0], AsOwner::Required);
        as_role(role, vec![operation.on(objects, &[grantee]).into()])
    }
}
