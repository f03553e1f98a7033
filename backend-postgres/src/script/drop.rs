//! Dropping roles. DROP OWNED is never used: it drops whatever the role still owns, such as a table made a moment ago.

use std::collections::BTreeSet;

use regrant_core::backend::{
    Action, Change, Entry, ObjectId, Origin, Presence, PrincipalId, Privileges, Statement,
};

use super::privileges::{Verb, as_role};
use super::{Step, Writer};
use crate::facts::{Dependency, DependencyKind, Leaver, ReassignNeeds, RowPolicy};
use crate::names::{self, identifier};

impl Writer<'_> {
    pub(super) fn drop(&mut self, run: &[(usize, &Change)]) {
        let roles: Vec<PrincipalId> = run.iter().map(|(_, change)| change.principal).collect();
        let mut policies = BTreeSet::new();
        for &(at, change) in run {
            let (role, Action::Drop { reassign_to, .. }) = (change.principal, &change.action)
            else {
                continue;
            };
            let name = self.now.name(role).to_owned();
            if self.now.principal(role).origin != Origin::Ordinary {
                self.script.refuse(
                    format!("{name} belongs to the server or its provider, and cannot be dropped"),
                    "remove `absent` from it",
                );
            }
            self.need_to_manage(role, false, &format!("drop {name}"));
            self.unset_defaults(at, role);
            let Some(leaver) = self.setup.facts.leavers.get(&role) else {
                continue;
            };
            self.check_databases(&name, leaver, reassign_to.is_some());
            if leaver.needs_superuser_as_heir
                && reassign_to.is_some_and(|heir| !self.now.principal(heir).is("superuser"))
            {
                self.script.refuse(
                    format!(
                        "{name} owns an event trigger, a wrapper or a subscription, which only a superuser can be given"
                    ),
                    "name a superuser in `reassign_to`, or hand that object over first",
                );
            }
            if let Some(heir) = *reassign_to {
                self.need_to_bequeath(leaver, heir);
            }
            for (&database, &heir) in leaver
                .owns_in
                .iter()
                .flat_map(|database| Some(database).zip(reassign_to.as_ref()))
            {
                let mut step = self.reassign(database, role, heir, vec![at]);
                let is_it = |other: &Step| {
                    other.database == step.database
                        && other.statements[0].text == step.statements[0].text
                };
                if !self.steps.iter().any(is_it) {
                    self.steps.push(std::mem::take(&mut step));
                }
            }
            for Dependency {
                database,
                kind: remnant,
            } in &leaver.dependencies
            {
                let texts = self.remove_remnant(role, remnant, &roles);
                if policies.insert((*database, texts.clone())) {
                    self.push_in(*database, at, texts);
                }
            }
        }
        // In one statement the server first ends all their memberships, also those that one granted in another.
        let text = format!("DROP ROLE {};", names::roles(&self.now, &roles));
        let statements = vec![Statement::new(text, run.iter().map(|(at, _)| *at))];
        self.steps.push(Step {
            statements,
            other_locks: roles.len(),
            ..Step::default()
        });
    }

    fn push_in(&mut self, database: ObjectId, at: usize, texts: Vec<String>) {
        let statements: Vec<_> = texts
            .into_iter()
            .map(|text| Statement::new(text + ";", [at]))
            .collect();
        self.steps.extend((!statements.is_empty()).then(|| Step {
            database: Some(database),
            statements,
            ..Step::default()
        }));
    }

    fn check_databases(&mut self, name: &str, leaver: &Leaver, has_heir: bool) {
        for &id in &leaver.databases {
            let database = self.now.object(id).name();
            if self.now.object(id).presence == Presence::Unreadable {
                let cause = format!(
                    "{name} has something in database {database}, which this login cannot connect to"
                );
                self.script.refuse(
                    cause,
                    "grant the login CONNECT on it, and see that it allows connections",
                );
            } else if leaver.owns_in.contains(&id) && !has_heir {
                self.script.refuse(
                    format!("{name} owns objects in database {database}"),
                    "add `reassign_to: ROLE` to hand them over",
                );
            } else if leaver.initial_privileges_in.contains(&id) {
                let cause = format!(
                    "an extension in database {database} has {name} in its initial privileges, which only DROP OWNED removes"
                );
                self.script.refuse(
                    cause,
                    "run REASSIGN OWNED and then DROP OWNED there by hand, and apply again",
                );
            }
        }
    }

    /// A role's defaults for what it creates vanish once they say nothing.
    fn unset_defaults(&mut self, at: usize, role: PrincipalId) {
        let futures: Vec<_> = self
            .now
            .objects()
            .filter(|(_, object)| object.is_future() && object.owner == Some(role))
            .map(|(id, _)| id)
            .collect();
        for id in futures {
            let (held, unset) = (
                self.now.entries(id),
                self.now.unset_future(self.now.object(id)),
            );
            let of = |entries: &[Entry], grantee| {
                entries
                    .iter()
                    .filter(|entry| entry.grantee == grantee)
                    .map(|entry| entry.privileges)
                    .collect::<Privileges>()
            };
            let takes = held.iter().flat_map(|entry| {
                let spare = entry.privileges - of(&unset, entry.grantee);
                [
                    (entry.grantee, Verb::revoke(spare, false)),
                    (entry.grantee, Verb::revoke(entry.grantable - spare, true)),
                ]
            });
            let gives = unset.iter().map(|entry| {
                (
                    entry.grantee,
                    Verb::grant(entry.privileges - of(held, entry.grantee), false),
                )
            });
            let verbs = takes
                .chain(gives)
                .filter(|(_, verb)| !verb.privileges.is_empty());
            let texts: Vec<_> = verbs
                .map(|(grantee, verb)| verb.text(&self.now, &[id], &[grantee]))
                .collect();
            if let Some(database) = self.now.database_of(id).filter(|_| !texts.is_empty()) {
                let acting = self.act_for_owner(id, None);
                self.push_in(database, at, as_role(&self.now, acting, texts));
            }
        }
    }

    /// Checks the rights that REASSIGN OWNED needs for the kinds that get no statement of their own.
    fn need_to_bequeath(&mut self, leaver: &Leaver, heir: PrincipalId) {
        let Some(actor) = self.ordinary_actor() else {
            return;
        };
        for possession in &leaver.owned_objects {
            let purpose = format!("give {} to {}", possession.description, self.now.name(heir));
            match possession.needs {
                ReassignNeeds::HeirCreatesIn(container) => {
                    self.need_privilege(heir, container, "create", |_| purpose)
                }
                ReassignNeeds::LoginCreatesIn(database) => {
                    self.need_privilege(actor, database, "create", |_| purpose)
                }
                ReassignNeeds::Superuser => self.lack_superuser(purpose),
            }
        }
    }

    fn remove_remnant(
        &mut self,
        role: PrincipalId,
        remnant: &DependencyKind,
        dropped: &[PrincipalId],
    ) -> Vec<String> {
        let name = self.now.name(role);
        match remnant {
            DependencyKind::UserMapping { server } => {
                let message =
                    format!("the user mapping of {name} for foreign server {server} is dropped");
                self.script
                    .hazard_about("drop-role", [name.to_owned(), server.clone()], message);
                vec![format!(
                    "DROP USER MAPPING FOR {} SERVER {}",
                    identifier(name),
                    identifier(server)
                )]
            }
            DependencyKind::Policy(policy) => vec![self.leave_policy(role, policy, dropped)],
            &DependencyKind::RowTypeGrant(id) => {
                // Only a revoke of something that the role holds makes the server forget it.
                let usage = self.now.kind(id).all;
                let verbs = [Verb::grant(usage, false), Verb::revoke(usage, false)];
                let texts = verbs
                    .map(|verb| verb.text(&self.now, &[id], &[role]))
                    .into();
                let acting = self.act_for_owner(id, None);
                as_role(&self.now, acting, texts)
            }
        }
    }

    fn leave_policy(
        &mut self,
        role: PrincipalId,
        policy: &RowPolicy,
        dropped: &[PrincipalId],
    ) -> String {
        let RowPolicy {
            name,
            schema,
            table,
            roles,
            kind_and_command: sort,
            conditions,
        } = policy;
        let on = format!(
            "{} ON {}.{}",
            identifier(name),
            identifier(schema),
            identifier(table)
        );
        let staying: Vec<_> = roles
            .iter()
            .copied()
            .filter(|role| !dropped.contains(role))
            .collect();
        if !staying.is_empty() {
            return format!("ALTER POLICY {on} TO {}", names::roles(&self.now, &staying));
        }
        // Nothing else would say how to make it again.
        let message = format!(
            "the row security policy {name} on {schema}.{table} is dropped with {}: CREATE POLICY {on} {sort} TO {}{conditions};",
            self.now.name(role),
            names::roles(&self.now, roles)
        );
        self.script.hazard_about(
            "drop-role",
            [name.clone(), format!("{schema}.{table}")],
            message,
        );
        format!("DROP POLICY {on}")
    }
}
