//! From a target's rules and an account's state to what is wanted. Nothing here talks to a server.
//!
//! The core matches the rules. Around that, a copy of the state gains what Snowflake makes with
//! each new role, and loses what goes with IMPORTED PRIVILEGES, so that one apply converges.

use regrant_core::Options;
use regrant_core::backend::{
    Object, PrincipalId, Problems, Resolution, Rules, Snapshot, State, Wanted,
};

use crate::facts::Facts;
use crate::kinds::{DATABASE_ROLE, ROLE, USER};
use crate::names::Grantee;
use crate::users::KEY_SLOTS;
use crate::{built_in, catalog};

pub(crate) fn resolve(
    rules: &Rules,
    snapshot: &Snapshot<Facts>,
    options: &Options,
    problems: &Problems,
) -> Resolution {
    let mut baseline = snapshot.state().clone();
    // A role's owner can grant it to itself, which a `forbid` rule counts.
    if names_roles_as_objects(rules) || rules.has_forbid() {
        // Only resolving tells which roles will be created. The second pass reports the problems.
        let wanted = rules.resolve(&mut baseline, options, &Problems::default());
        add_objects_of_new_roles(&wanted, &mut baseline, snapshot.facts());
    }
    let mut wanted = rules.resolve(&mut baseline, options, problems);
    built_in::expect_learning_environment(&baseline, &mut wanted);
    add_usage_of_new_database_roles(&wanted, &mut baseline);
    built_in::forget_what_goes_with_imports(&mut baseline, &wanted);
    assume_unread_keys_match(&wanted, &mut baseline);
    Resolution { baseline, wanted }
}

fn names_roles_as_objects(rules: &Rules) -> bool {
    let mut kinds = [ROLE, DATABASE_ROLE, USER].into_iter();
    kinds.any(|kind| rules.names_of(kind).next().is_some())
}

fn new_principals(wanted: &Wanted, state: &State) -> Vec<PrincipalId> {
    let mut new = Vec::new();
    for (id, principal) in state.principals() {
        if !principal.exists && wanted.is_managed(id) {
            new.push(id);
        }
    }
    new
}

/// Snowflake gives a new database role USAGE on its database, so a plan neither grants that nor
/// finds it missing.
fn add_usage_of_new_database_roles(wanted: &Wanted, state: &mut State) {
    for role in new_principals(wanted, state) {
        if let Some(name) = Grantee::of(state, role).database()
            && let Some(database) = catalog::database(state, name)
        {
            let usage = state.kind(database).set(&["usage"]);
            catalog::add_system_grant(state, database, role, usage);
        }
    }
}

/// Only a user's owner can read its keys. Any other login would plan to set them on every run, so
/// they are taken to be right, and the plan says that it cannot vouch for them.
fn assume_unread_keys_match(wanted: &Wanted, state: &mut State) {
    for (id, stated) in wanted.attributes() {
        let user = state.principal_mut(id);
        for slot in KEY_SLOTS {
            if let Some(key) = stated.get(slot)
                && user.exists
                && !user.attributes.contains_key(slot)
            {
                user.set(slot, key);
            }
        }
    }
}

/// A role or a user is an object too. Those that the plan creates are added, owned by the role that
/// creates them, so that `owners` reaches them in the same apply.
fn add_objects_of_new_roles(wanted: &Wanted, state: &mut State, facts: &Facts) {
    for id in new_principals(wanted, state) {
        if let Some(mut object) = role_object(state, state.name(id)) {
            object.owner = state.find_principal(&facts.primary_role);
            state.add_object(object);
        }
    }
}

fn role_object(state: &State, principal: &str) -> Option<Object> {
    match Grantee::parse(principal).ok()? {
        Grantee::Role(name) => Some(Object::new(ROLE, None, &name)),
        Grantee::DatabaseRole { database, name } => {
            let database = catalog::database(state, &database)?;
            Some(Object::new(DATABASE_ROLE, Some(database), &name))
        }
        Grantee::User(name) => Some(Object::new(USER, None, &name)),
        _ => None,
    }
}
