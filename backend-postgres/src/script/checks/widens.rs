//! The hazard `widens`: a step that looks like a removal, and lets someone see more.
//!
//! There are two such steps. A role that leaves `interns` is no longer bound by a restrictive row
//! policy for `interns`. And a view or a SECURITY DEFINER routine acts with its owner's rights, so
//! a stronger owner gives more to everyone who uses it.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{
    Action, Change, Edge, ObjectId, Presence, PrincipalId, Script, State, Wanted, some_of,
};
use rustc_hash::FxHashMap;

use super::NAMES_SHOWN;
use crate::facts::{Facts, PolicyRole, RestrictivePolicy, RunsAsOwner};
use crate::kinds::{FUNCTION, PROCEDURE, RELATIONS, SEQUENCE};
use crate::script::Input;
use crate::script::access::AccessCache;

const HAZARD: &str = "widens";

/// The privileges that row security applies to.
const ROW_PRIVILEGES: [&str; 4] = ["select", "insert", "update", "delete"];

/// The roles that a row policy names, within its database.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Audience<'a> {
    roles: &'a [PrincipalId],
    database: Option<ObjectId>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct OwnerChange {
    old: PrincipalId,
    new: PrincipalId,
}

/// All routines of a database can do the same with their owner's rights, so they are judged once.
#[derive(PartialEq, Eq, Hash)]
struct RoutinesKey {
    owners: OwnerChange,
    database: Option<ObjectId>,
}

/// A state with the answers that are known about it.
struct Side<'a> {
    state: &'a State,
    access: AccessCache,
}

impl<'a> Side<'a> {
    fn new(state: &'a State) -> Self {
        Self {
            state,
            access: AccessCache::default(),
        }
    }

    fn inherited_roles(&mut self, role: PrincipalId, database: Option<ObjectId>) -> &[PrincipalId] {
        self.access
            .roles_of(self.state, role, Edge::Inherit, database)
    }

    fn has_privilege(&mut self, role: PrincipalId, object: ObjectId, privilege: &str) -> bool {
        self.access
            .has_privilege(self.state, role, object, privilege)
    }

    /// The audience's roles and their members, in order. The database's owner is among them in case
    /// the audience has `pg_database_owner`.
    fn perhaps_in_audience(&mut self, audience: Audience<'_>) -> Vec<PrincipalId> {
        let mut roles = audience.roles.to_vec();
        roles.extend(audience.database.and_then(|id| self.state.object(id).owner));
        let members = self.access.members_of(self.state, roles, Edge::Inherit);
        let mut members = Vec::from_iter(members.iter());
        members.sort_unstable();
        members
    }

    fn is_in_audience(&mut self, role: PrincipalId, audience: Audience<'_>) -> bool {
        let inherited = self.inherited_roles(role, audience.database);
        inherited.iter().any(|held| audience.roles.contains(held))
    }

    /// Whether `role` can read or write rows of `table`, if only some of their columns.
    fn can_use_rows(&mut self, role: PrincipalId, table: ObjectId) -> bool {
        let state = self.state;
        for object in state.columns(table).chain([table]) {
            for privilege in ROW_PRIVILEGES {
                let applies = state.kind(object).find(privilege).is_some();
                if applies && self.has_privilege(role, object, privilege) {
                    return true;
                }
            }
        }
        false
    }
}

/// Compares what roles can see before and after the plan.
struct Judge<'a> {
    facts: &'a Facts,
    wanted: &'a Wanted,
    before: Side<'a>,
    after: Side<'a>,
    routines_gain: FxHashMap<RoutinesKey, bool>,
}

pub(super) fn add_hazards(input: &Input<'_>, script: &mut Script) {
    let difference = input.difference;
    let mut judge = Judge {
        facts: input.facts,
        wanted: difference.wanted,
        before: Side::new(difference.before),
        after: Side::new(difference.after),
        routines_gain: FxHashMap::default(),
    };
    if difference.changes.iter().any(may_end_inheritance) {
        judge.check_restrictive_policies(script);
        judge.check_unread_policies(script);
    }
    judge.check_new_owners(difference.changes, script);
}

/// Only such a change can take a role out of a row policy's audience.
fn may_end_inheritance(change: &Change) -> bool {
    match &change.action {
        Action::Leave { .. } | Action::Drop { .. } => true,
        Action::Alter { key, .. } => &**key == "inherit",
        _ => false,
    }
}

fn ignores_row_security(state: &State, role: PrincipalId) -> bool {
    state.principal(role).is("superuser") || state.principal(role).is("bypassrls")
}

impl Judge<'_> {
    /// The roles that a policy for `audience` binds before the plan, and that stay on unbound.
    fn roles_leaving(&mut self, audience: Audience<'_>) -> Vec<PrincipalId> {
        let mut leaving = Vec::new();
        for id in self.before.perhaps_in_audience(audience) {
            if !self.after.state.principal(id).exists
                || self.wanted.is_offboarded(id)
                || ignores_row_security(self.before.state, id)
            {
                continue;
            }
            if self.before.is_in_audience(id, audience) && !self.after.is_in_audience(id, audience)
            {
                leaving.push(id);
            }
        }
        leaving
    }

    /// Raises the hazard for each restrictive policy that frees someone who keeps the table.
    fn check_restrictive_policies(&mut self, script: &mut Script) {
        let after = self.after.state;
        let mut leaving_by_audience = FxHashMap::default();
        for policy in &self.facts.restrictive_policies {
            let audience = Audience {
                roles: &policy.roles,
                database: after.database_of(policy.table),
            };
            let leaving = leaving_by_audience
                .entry(audience)
                .or_insert_with(|| self.roles_leaving(audience));
            let mut freed = BTreeSet::new();
            for &role in leaving.iter() {
                // Whoever loses the table along with the role sees nothing more.
                if self.after.can_use_rows(role, policy.table) {
                    freed.insert(after.name(role).to_owned());
                }
            }
            for &role in &policy.roles {
                if !after.principal(role).exists {
                    freed.insert(after.name(role).to_owned());
                }
            }
            if !freed.is_empty() {
                add_policy_hazard(after, policy, freed, script);
            }
        }
    }

    /// The server says which roles a database's policies name, but only that database says what
    /// the policies do. Where it cannot be read, any of them may be restrictive.
    fn check_unread_policies(&mut self, script: &mut Script) {
        let state = self.before.state;
        for &PolicyRole { database, role } in &self.facts.policy_roles {
            let is_hidden = state
                .hidden
                .iter()
                .any(|hidden| hidden.container == Some(database));
            if state.object(database).presence != Presence::Unreadable || !is_hidden {
                continue;
            }
            let mut freed = BTreeSet::new();
            for id in self.roles_leaving(Audience {
                roles: &[role],
                database: None,
            }) {
                freed.insert(state.name(id).to_owned());
            }
            if freed.is_empty() {
                continue;
            }
            let message = format!(
                "a row policy in {}, which this login cannot read, may stop hiding rows from {} \
                 once they leave {}",
                state.describe(database),
                some_of(&freed, NAMES_SHOWN),
                state.name(role)
            );
            let about = freed.into_iter().chain([state.path(database)]);
            script.hazard_about(HAZARD, about, message);
        }
    }

    /// Raises the hazard once for each pair of old and new owner, with all the objects that gain.
    fn check_new_owners(&mut self, changes: &[Change], script: &mut Script) {
        let before = self.before.state;
        let mut gaining: BTreeMap<OwnerChange, BTreeSet<String>> = BTreeMap::new();
        for change in changes {
            let Action::Own {
                from: Some(old), ..
            } = change.action
            else {
                continue;
            };
            let owners = OwnerChange {
                old,
                new: change.principal,
            };
            for &object in &change.objects {
                if self.object_gains_rights(object, owners) {
                    gaining
                        .entry(owners)
                        .or_default()
                        .insert(before.describe_fully(object));
                }
            }
        }
        for (owners, objects) in gaining {
            let message = format!(
                "whoever uses {} gets the rights of its owner, and {} can do more than {}",
                some_of(&objects, NAMES_SHOWN),
                before.name(owners.new),
                before.name(owners.old)
            );
            script.hazard_about(HAZARD, objects, message);
        }
    }

    /// Whether `object` acts with its owner's rights, and can do more with the new owner's.
    fn object_gains_rights(&mut self, object: ObjectId, owners: OwnerChange) -> bool {
        match self.facts.runs_as_owner.get(&object) {
            None => false,
            Some(RunsAsOwner::Relation(used)) => self.new_owner_can_do_more(owners, used),
            Some(RunsAsOwner::Routine) => {
                let before = self.before.state;
                let key = RoutinesKey {
                    owners,
                    database: before.database_of(object),
                };
                if let Some(&gains) = self.routines_gain.get(&key) {
                    return gains;
                }
                let gains = self.new_owner_has_more_powers(owners)
                    || self
                        .new_owner_can_do_more(owners, &usable_by_routines(before, key.database));
                self.routines_gain.insert(key, gains);
                gains
            }
        }
    }

    /// Whether the new owner has an attribute or a predefined role that the old one lacked. No
    /// grant shows what those allow.
    fn new_owner_has_more_powers(&mut self, owners: OwnerChange) -> bool {
        let after = self.after.state;
        let old = self.before.state.principal(owners.old);
        if old.is("superuser") {
            return false;
        }
        for attribute in ["createrole", "replication"] {
            if after.principal(owners.new).is(attribute) && !old.is(attribute) {
                return true;
            }
        }
        let old_roles = self.before.inherited_roles(owners.old, None);
        let new_roles = self.after.inherited_roles(owners.new, None);
        new_roles
            .iter()
            .any(|role| after.name(*role).starts_with("pg_") && !old_roles.contains(role))
    }

    /// Whether the new owner will be able to do more with `objects` than the old one can.
    fn new_owner_can_do_more(&mut self, owners: OwnerChange, objects: &[ObjectId]) -> bool {
        let OwnerChange { old, new } = owners;
        let before = self.before.state;
        if before.principal(old).is("superuser") {
            return false;
        }
        if self.after.state.principal(new).is("superuser") {
            return true;
        }
        for &object in objects {
            let kind = before.kind(object);
            for privilege in kind.names(kind.all) {
                if self.after.has_privilege(new, object, privilege)
                    && !self.before.has_privilege(old, object, privilege)
                {
                    return true;
                }
            }
            // Row security goes by the owner too, and gives each role other rows.
            let saw_every_row =
                ignores_row_security(before, old) || before.object(object).owner == Some(old);
            if !saw_every_row
                && self.facts.row_secured.contains(&object)
                && self.after.has_privilege(new, object, "select")
            {
                return true;
            }
        }
        false
    }
}

fn add_policy_hazard(
    state: &State,
    policy: &RestrictivePolicy,
    freed: BTreeSet<String>,
    script: &mut Script,
) {
    let message = format!(
        "the restrictive row policy {} on {} stops hiding rows from {}",
        policy.name,
        state.describe_fully(policy.table),
        some_of(&freed, NAMES_SHOWN)
    );
    let about = freed
        .into_iter()
        .chain([policy.name.clone(), state.path(policy.table)]);
    script.hazard_about(HAZARD, about, message);
}

/// What a routine in the database could read, write or call.
fn usable_by_routines(state: &State, database: Option<ObjectId>) -> Vec<ObjectId> {
    let mut usable = Vec::new();
    for &schema in state.children(database) {
        for &id in state.children(Some(schema)) {
            let object = state.object(id);
            let is_usable_kind = RELATIONS.contains(&object.kind)
                || [SEQUENCE, FUNCTION, PROCEDURE].contains(&object.kind);
            if is_usable_kind && !object.is_future() {
                usable.push(id);
            }
        }
    }
    usable
}
