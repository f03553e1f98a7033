//! Changes of owner.

use std::collections::BTreeMap;

use regrant_core::backend::{Action, Cause, Change, ObjectId, PrincipalId, Statement};

use super::{Step, Writer};
use crate::kinds::{DATABASE, MATERIALIZED_VIEW, SERVER, VIEW, WRAPPER, keyword};
use crate::names;

impl Writer<'_> {
    pub(super) fn owners(&mut self, run: &[(usize, &Change)]) {
        let locks = |writer: &Self, objects: &[ObjectId]| {
            objects
                .iter()
                .filter_map(|id| writer.setup.facts.extra_locks.get(id))
                .sum::<usize>()
        };
        let total: usize = run
            .iter()
            .map(|(_, change)| change.objects.len() + locks(self, &change.objects))
            .sum();
        // REASSIGN OWNED cannot be split, so it gets only the rest of an estate that needs many locks. It also takes
        // objects in any order, and without superuser the heir must have a schema before it can have what is in it.
        let names_each =
            total > self.setup.facts.lock_budget / 2 || self.ordinary_actor().is_some();
        let mut reassigned: BTreeMap<(ObjectId, PrincipalId), Vec<(usize, &Change)>> =
            BTreeMap::new();
        let mut followers = Vec::new();
        for &(at, change) in run {
            let (Action::Own { from, .. }, Some(&first)) = (&change.action, change.objects.first())
            else {
                continue;
            };
            match (change.cause, self.now.database_of(first).zip(*from)) {
                (Cause::Follows, _) => followers.push((at, change)),
                (Cause::Absent(_), Some(owned))
                    if !names_each && !self.owns_other_database(owned.1, owned.0) =>
                {
                    reassigned.entry(owned).or_default().push((at, change))
                }
                _ => {
                    let statements = change
                        .objects
                        .iter()
                        .map(|&id| Statement::new(self.alter_owner(id, change.principal), [at]))
                        .collect();
                    let (database, other_locks) =
                        (self.now.database_of(first), locks(self, &change.objects));
                    self.steps.push(Step {
                        database,
                        statements,
                        locks: change.objects.clone(),
                        other_locks,
                        ..Step::default()
                    });
                    // A schema's new owner may hand over what is in it.
                    self.now.apply(change);
                    self.reach = Default::default();
                }
            }
        }
        for ((database, role), changes) in reassigned {
            let Some(heir) = changes.first().map(|(_, change)| change.principal) else {
                continue;
            };
            let mut step = self.reassign(
                database,
                role,
                heir,
                changes.iter().map(|(at, _)| *at).collect(),
            );
            step.locks = changes
                .iter()
                .flat_map(|(_, change)| change.objects.iter().copied())
                .collect();
            self.steps.push(step);
        }
        for (at, change) in followers {
            let database = self.now.database_of(change.objects[0]);
            let Some(step) = self
                .steps
                .iter_mut()
                .rfind(|step| step.database == database)
            else {
                continue;
            };
            step.statements
                .last_mut()
                .into_iter()
                .for_each(|statement| statement.changes.push(at));
        }
    }

    /// REASSIGN OWNED in one database also hands over the role's other databases, each of which has to change its
    /// owner in its own transaction.
    fn owns_other_database(&self, role: PrincipalId, database: ObjectId) -> bool {
        let before = self.difference.before;
        let mut others = before
            .children(None)
            .iter()
            .filter(|&&id| id != database)
            .map(|&id| before.object(id));
        others.any(|other| other.kind == DATABASE && other.owner == Some(role))
    }

    fn alter_owner(&mut self, id: ObjectId, heir: PrincipalId) -> String {
        let kind = self.now.object(id).kind;
        self.need_to_hand_over(id, kind, heir);
        if kind == WRAPPER && !self.now.principal(heir).is("superuser") {
            let cause = format!(
                "{} can belong only to a superuser, and {} is none",
                self.now.describe_fully(id),
                self.now.name(heir)
            );
            self.script
                .refuse(cause, "give it another owner under `owners`");
        }
        let word = match kind {
            VIEW => "VIEW",
            MATERIALIZED_VIEW => "MATERIALIZED VIEW",
            SERVER => "SERVER",
            _ => keyword(kind),
        };
        format!(
            "ALTER {word} {} OWNER TO {};",
            names::object(&self.now, id),
            names::role(&self.now, heir)
        )
    }

    /// Hands over all that `role` owns in a database, also of the kinds that have no ACL.
    pub(super) fn reassign(
        &mut self,
        database: ObjectId,
        role: PrincipalId,
        heir: PrincipalId,
        changes: Vec<usize>,
    ) -> Step {
        let purpose = |writer: &Self| {
            format!(
                "give what {} owns to {}",
                writer.now.name(role),
                writer.now.name(heir)
            )
        };
        self.need_privileges_of(role, Some(database), purpose);
        self.need_privileges_of(heir, Some(database), purpose);
        let text = format!(
            "REASSIGN OWNED BY {} TO {};",
            names::role(&self.now, role),
            names::role(&self.now, heir)
        );
        Step {
            database: Some(database),
            statements: vec![Statement::new(text, changes)],
            follows_other_databases: self.owns_other_database(role, database),
            ..Step::default()
        }
    }
}
