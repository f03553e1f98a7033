//! The hazard `widens`: a step that looks like a removal, and lets someone see more.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{
    Action, Difference, ObjectId, Presence, PrincipalId, Script, State, some_of,
};
use rustc_hash::FxHashMap;

use super::Setup;
use super::reach::{Reach, Through};
use crate::facts::{Facts, PolicyRole, RunsAsOwner};
use crate::kinds::{FUNCTION, PROCEDURE, RELATIONS, SEQUENCE};

const WIDENS: &str = "widens";
const SHOWN: usize = 5;

pub(super) fn add(setup: &Setup<'_>, difference: &Difference<'_>, script: &mut Script) {
    let mut judge = Judge {
        facts: setup.facts,
        difference,
        before: Reach::default(),
        after: Reach::default(),
    };
    let can_escape = |action: &Action| match action {
        Action::Leave { .. } | Action::Drop { .. } => true,
        Action::Alter { key, .. } => &**key == "inherit",
        _ => false,
    };
    if difference
        .changes
        .iter()
        .any(|change| can_escape(&change.action))
    {
        judge.restrictive_policies(script);
        judge.unread_policies(script);
    }
    judge.stronger_owners(script);
}

struct Judge<'a> {
    facts: &'a Facts,
    difference: &'a Difference<'a>,
    before: Reach,
    after: Reach,
}

fn ignores_row_security(state: &State, role: PrincipalId) -> bool {
    state.principal(role).is("superuser") || state.principal(role).is("bypassrls")
}

impl Judge<'_> {
    /// Who has the privileges of one of `roles` now, and stays on without any.
    fn escaping(&mut self, roles: &[PrincipalId], database: Option<ObjectId>) -> Vec<PrincipalId> {
        let Difference {
            before,
            after,
            wanted,
            ..
        } = *self.difference;
        let mut escaping = Vec::new();
        for (id, role) in after.principals() {
            if !role.exists || wanted.is_offboarded(id) || ignores_row_security(before, id) {
                continue;
            }
            let is_bound = |reach: &mut Reach, state: &State| {
                reach
                    .roles(state, id, Through::Inherit, database)
                    .iter()
                    .any(|held| roles.contains(held))
            };
            if is_bound(&mut self.before, before) && !is_bound(&mut self.after, after) {
                escaping.push(id);
            }
        }
        escaping
    }

    fn restrictive_policies(&mut self, script: &mut Script) {
        let (facts, after) = (self.facts, self.difference.after);
        let mut known = FxHashMap::default();
        for policy in &facts.restrictive_policies {
            let database = after.database_of(policy.table);
            let escaping = known
                .entry((&policy.roles, database))
                .or_insert_with(|| self.escaping(&policy.roles, database));
            let mut freed = BTreeSet::new();
            for &id in escaping.iter() {
                // Whoever loses the table along with the role sees nothing more.
                let mut parts = after.columns(policy.table).chain([policy.table]);
                let uses = |part| {
                    ["select", "insert", "update", "delete"]
                        .iter()
                        .any(|privilege| {
                            after.kind(part).find(privilege).is_some()
                                && self.after.has(after, id, part, privilege)
                        })
                };
                if parts.any(uses) {
                    freed.insert(after.name(id));
                }
            }
            let dropped = policy
                .roles
                .iter()
                .filter(|&&role| !after.principal(role).exists);
            freed.extend(dropped.map(|&role| after.name(role)));
            if !freed.is_empty() {
                let (name, table) = (&policy.name, after.describe_fully(policy.table));
                let message = format!(
                    "the restrictive row policy {name} on {table} stops hiding rows from {}",
                    some_of(&freed, SHOWN)
                );
                let about = freed
                    .into_iter()
                    .map(str::to_owned)
                    .chain([name.clone(), after.path(policy.table)]);
                script.hazard_about(WIDENS, about, message);
            }
        }
    }

    /// The server says which roles a database's policies name, but only the database says what they do.
    fn unread_policies(&mut self, script: &mut Script) {
        let state = self.difference.before;
        for &PolicyRole { database, role } in &self.facts.policy_roles {
            let is_hidden = state
                .hidden
                .iter()
                .any(|hidden| hidden.container == Some(database));
            if state.object(database).presence != Presence::Unreadable || !is_hidden {
                continue;
            }
            let names: BTreeSet<&str> = self
                .escaping(&[role], None)
                .into_iter()
                .map(|id| state.name(id))
                .collect();
            if !names.is_empty() {
                let message = format!(
                    "a row policy in {}, which this login cannot read, may stop hiding rows from {} once they leave {}",
                    state.describe(database),
                    some_of(&names, SHOWN),
                    state.name(role)
                );
                script.hazard_about(
                    WIDENS,
                    names
                        .into_iter()
                        .map(str::to_owned)
                        .chain([state.path(database)]),
                    message,
                );
            }
        }
    }

    fn stronger_owners(&mut self, script: &mut Script) {
        let Difference {
            before, changes, ..
        } = *self.difference;
        let mut moves: BTreeMap<(PrincipalId, PrincipalId), BTreeSet<String>> = BTreeMap::new();
        let mut for_routines = FxHashMap::default();
        for change in changes {
            let (
                Action::Own {
                    from: Some(old), ..
                },
                new,
            ) = (&change.action, change.principal)
            else {
                continue;
            };
            for &id in &change.objects {
                let database = before.database_of(id);
                let is_stronger = match self.facts.runs_as_owner.get(&id) {
                    None => false,
                    Some(RunsAsOwner::Relation(used)) => self.is_stronger(*old, new, used),
                    Some(RunsAsOwner::Routine) => *for_routines
                        .entry((*old, new, database))
                        .or_insert_with(|| {
                            self.has_more_roles(*old, new)
                                || self.is_stronger(*old, new, &usable_in(before, database))
                        }),
                };
                if is_stronger {
                    moves
                        .entry((*old, new))
                        .or_default()
                        .insert(before.describe_fully(id));
                }
            }
        }
        for ((old, new), objects) in moves {
            let (old, new) = (before.name(old), before.name(new));
            let message = format!(
                "whoever uses {} gets the rights of its owner, and {new} can do more than {old}",
                some_of(&objects, SHOWN)
            );
            script.hazard_about(WIDENS, objects, message);
        }
    }

    /// Whether `new` has an attribute or a predefined role that `old` lacked, and that no grant shows.
    fn has_more_roles(&mut self, old: PrincipalId, new: PrincipalId) -> bool {
        let Difference { before, after, .. } = *self.difference;
        let had = self.before.roles(before, old, Through::Inherit, None);
        let mut roles = self.after.roles(after, new, Through::Inherit, None).iter();
        let gains = |attribute: &&str| {
            after.principal(new).is(attribute) && !before.principal(old).is(attribute)
        };
        !before.principal(old).is("superuser")
            && (["createrole", "replication"].iter().any(gains)
                || roles.any(|role| after.name(*role).starts_with("pg_") && !had.contains(role)))
    }

    /// Whether `new` will be able to do more with `objects` than `old` can now.
    fn is_stronger(&mut self, old: PrincipalId, new: PrincipalId, objects: &[ObjectId]) -> bool {
        let Difference { before, after, .. } = *self.difference;
        if before.principal(old).is("superuser") || after.principal(new).is("superuser") {
            return !before.principal(old).is("superuser");
        }
        for &id in objects {
            let mut privileges = before.kind(id).names(before.kind(id).all);
            if privileges.any(|privilege| {
                self.after.has(after, new, id, privilege)
                    && !self.before.has(before, old, id, privilege)
            }) {
                return true;
            }
            // Row security goes by the owner too, and gives each role other rows.
            let saw_every_row =
                ignores_row_security(before, old) || before.object(id).owner == Some(old);
            if !saw_every_row
                && self.facts.row_secured.contains(&id)
                && self.after.has(after, new, id, "select")
            {
                return true;
            }
        }
        false
    }
}

/// What a routine in the database could read, write or call.
fn usable_in(state: &State, database: Option<ObjectId>) -> Vec<ObjectId> {
    let mut usable = Vec::new();
    for &schema in state.children(database) {
        for &id in state.children(Some(schema)) {
            let object = state.object(id);
            if !object.is_future()
                && (RELATIONS.contains(&object.kind)
                    || [SEQUENCE, FUNCTION, PROCEDURE].contains(&object.kind))
            {
                usable.push(id);
            }
        }
    }
    usable
}
