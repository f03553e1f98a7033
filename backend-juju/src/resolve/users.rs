//! The local users that are to be created, or enabled again.

use regrant_core::backend::{Attributes, Entry, PrincipalId, Privileges, Problem};

use super::Resolver;
use crate::flavour::Flavour;
use crate::kinds::LOGIN;
use crate::names::ObjectName;
use crate::section::{DeclaredUser, RepeatCheck};
use crate::state::{CAN_LOG_IN, edit_entries, object_id};

impl Resolver<'_> {
    /// `rotated` are the users whose passwords the run is asked to set.
    pub fn declare_users(&mut self, rotated: &[String]) {
        let Some(first) = self.policy.users.first() else {
            return;
        };
        if let Some(problem) = self.why_users_cannot_be_managed(first) {
            return self.problems.error(problem);
        }
        let mut repeats = RepeatCheck::new();
        for user in &self.policy.users {
            let id = self.principal(&user.name);
            let is_first = repeats.check(id, &user.name, user.span, self.problems);
            if is_first && !self.wanted.is_offboarded(id) {
                self.declare_user(user, id, rotated);
            }
        }
    }

    fn why_users_cannot_be_managed(&self, first: &DeclaredUser) -> Option<Problem> {
        if self.facts.flavour == Flavour::Jaas {
            let problem = Problem::new(first.span, "JAAS has no local users");
            return Some(
                problem.help("remove `users`: anyone whom its identity provider knows may log in"),
            );
        }
        if self.facts.accounts.is_some() {
            return None;
        }
        let login = self.facts.limiting_login();
        let message = format!("{login} is no superuser, so it can neither list nor create users");
        Some(Problem::new(first.span, message).help("log in as a superuser, or remove `users`"))
    }

    fn declare_user(&mut self, user: &DeclaredUser, id: PrincipalId, rotated: &[String]) {
        let name = self.baseline.name(id).to_owned();
        let is_missing = self.facts.is_missing(&name);
        let is_arriving = is_missing || self.facts.is_disabled(&name);

        let mut attributes = Attributes::from([(CAN_LOG_IN.into(), true.to_string())]);
        if let Some(source) = &user.password {
            attributes.insert(source.key().into(), source.label());
            // No call shows a password, so it is taken to be right already. But whoever had a
            // disabled account before may still know its old one.
            if !is_arriving && !rotated.contains(&name) {
                self.baseline
                    .principal_mut(id)
                    .set(source.key(), source.label());
            }
        }
        self.wanted
            .declare_user(&self.baseline, id, attributes, user.span);

        if is_arriving {
            self.release_old_grants(id, &name);
            self.arriving.insert(name);
        }
        // Juju gives a new user `login` by itself, and then refuses to grant it.
        if is_missing && let Some(controller) = object_id(&self.baseline, &ObjectName::controller())
        {
            edit_entries(&mut self.baseline, controller, |entries| {
                entries.push(Entry::new(id, Privileges::one(LOGIN)));
            });
        }
    }

    /// The grants that a disabled or removed user kept count again once they are back, and can then
    /// be changed like any other.
    fn release_old_grants(&mut self, user: PrincipalId, name: &str) {
        for (object_name, object) in &self.facts.objects {
            if object.levels.contains_key(name)
                && let Some(id) = object_id(&self.baseline, object_name)
            {
                edit_entries(&mut self.baseline, id, |entries| {
                    for entry in entries.iter_mut().filter(|entry| entry.grantee == user) {
                        entry.is_system_granted = false;
                    }
                });
            }
        }
    }
}
