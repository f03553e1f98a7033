//! Changes of owner, by ALTER ... OWNER TO or by REASSIGN OWNED.

use std::collections::BTreeMap;

use regrant_core::backend::{Action, Cause, Change, ObjectId, PrincipalId};

use super::Writer;
use super::order::PlannedChange;
use super::purpose::Purpose;
use crate::kinds::{DATABASE, WRAPPER};
use crate::script::group::StepGroup;
use crate::script::steps::{Command, Reassignment};

/// What one REASSIGN OWNED covers: all that a role owns in a database.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct OwnerInDatabase {
    database: ObjectId,
    owner: PrincipalId,
}

impl<'a> Writer<'a> {
    /// Writes a run of changes of owner. What a dropped role owns in a database goes by one
    /// REASSIGN OWNED where that is safe, and everything else by a statement for each object.
    pub(super) fn change_owners(&mut self, run: &[PlannedChange<'a>]) {
        let may_reassign = self.may_reassign(run);
        let mut reassigned: BTreeMap<OwnerInDatabase, Vec<PlannedChange<'a>>> = BTreeMap::new();
        let mut followers = Vec::new();
        for &planned in run {
            if planned.change.objects.is_empty() {
                continue;
            }
            if planned.change.cause == Cause::Follows {
                followers.push(planned);
            } else if may_reassign && let Some(key) = self.reassignable(planned.change) {
                reassigned.entry(key).or_default().push(planned);
            } else {
                self.alter_owners(planned);
            }
        }
        for (key, changes) in reassigned {
            self.reassign_changes(key, &changes);
        }
        for follower in followers {
            self.attach_follower(follower);
        }
    }

    /// Whether REASSIGN OWNED may stand in for a statement on each object.
    ///
    /// It cannot be split, so a run that needs many locks names each object, and leaves only the
    /// rest to it. It also takes objects in any order, while without superuser the new owner must
    /// have a schema before it can have what is in it.
    fn may_reassign(&self, run: &[PlannedChange<'_>]) -> bool {
        let mut locks = 0;
        for planned in run {
            let objects = &planned.change.objects;
            locks += objects.len() + self.extra_locks(objects);
        }
        locks <= self.input.facts.lock_budget / 2 && self.input.ordinary_actor().is_none()
    }

    /// How many locks a change of owner takes besides those on the objects, as on their indexes.
    fn extra_locks(&self, objects: &[ObjectId]) -> usize {
        let extra_locks = &self.input.facts.extra_locks;
        objects.iter().filter_map(|id| extra_locks.get(id)).sum()
    }

    /// The REASSIGN OWNED that would make the change, if its old owner is being dropped.
    fn reassignable(&self, change: &Change) -> Option<OwnerInDatabase> {
        let Action::Own {
            from: Some(owner), ..
        } = change.action
        else {
            return None;
        };
        let database = self.state.database_of(change.objects[0])?;
        if !matches!(change.cause, Cause::Absent(_)) || self.owns_other_database(owner, database) {
            return None;
        }
        Some(OwnerInDatabase { database, owner })
    }

    /// REASSIGN OWNED in one database also hands over the role's other databases, each of which has
    /// to change its owner in its own transaction.
    fn owns_other_database(&self, role: PrincipalId, database: ObjectId) -> bool {
        let before = self.input.difference.before;
        for &id in before.children(None) {
            let object = before.object(id);
            if id != database && object.kind == DATABASE && object.owner == Some(role) {
                return true;
            }
        }
        false
    }

    /// Writes a statement for each object of the change.
    fn alter_owners(&mut self, planned: PlannedChange<'a>) {
        let change = planned.change;
        let mut commands = Vec::with_capacity(change.objects.len());
        for &object in &change.objects {
            commands.push(self.alter_owner(object, change.principal));
        }
        let mut group = StepGroup::new(commands, &[planned.index]);
        group.database = self.state.database_of(change.objects[0]);
        group.locked_objects = change.objects.clone();
        group.other_locks = self.extra_locks(&change.objects);
        self.groups.push(group);
        // The rest of the run has to see this change: a schema's new owner may be given what is in
        // the schema.
        self.advance(&[planned]);
    }

    fn alter_owner(&mut self, object: ObjectId, owner: PrincipalId) -> Command {
        self.require_right_to_change_owner(object, owner);
        let state = &self.state;
        if state.object(object).kind == WRAPPER && !state.principal(owner).is("superuser") {
            let cause = format!(
                "{} can belong only to a superuser, and {} is none",
                state.describe_fully(object),
                state.name(owner)
            );
            self.script
                .refuse(cause, "give it another owner under `owners`");
        }
        Command::AlterOwner { object, owner }
    }

    /// Writes one REASSIGN OWNED for all of `changes`.
    fn reassign_changes(&mut self, key: OwnerInDatabase, changes: &[PlannedChange<'a>]) {
        let reassignment = Reassignment {
            from: key.owner,
            to: changes[0].change.principal,
        };
        let indexes: Vec<usize> = changes.iter().map(|planned| planned.index).collect();
        let mut group = self.reassign_owned(key.database, reassignment, &indexes);
        for planned in changes {
            group.locked_objects.extend(&planned.change.objects);
        }
        self.groups.push(group);
    }

    /// Hands over all that a role owns in a database, also of the kinds that have no ACL.
    pub(super) fn reassign_owned(
        &mut self,
        database: ObjectId,
        reassignment: Reassignment,
        changes: &[usize],
    ) -> StepGroup {
        let purpose = Purpose::ReassignOwned(reassignment);
        self.require_privileges_of(reassignment.from, Some(database), purpose);
        self.require_privileges_of(reassignment.to, Some(database), purpose);
        let mut group = StepGroup::new([Command::ReassignOwned(reassignment)], changes);
        group.database = Some(database);
        group.follows_other_databases = self.owns_other_database(reassignment.from, database);
        group
    }

    /// A sequence changes its owner with its table, and needs no statement. It counts as part of
    /// the last step in its database, by when the table has changed.
    fn attach_follower(&mut self, follower: PlannedChange<'a>) {
        let database = self.state.database_of(follower.change.objects[0]);
        if let Some(group) = self
            .groups
            .iter_mut()
            .rfind(|group| group.database == database)
            && let Some(step) = group.steps.last_mut()
        {
            step.changes.push(follower.index);
        }
    }
}
