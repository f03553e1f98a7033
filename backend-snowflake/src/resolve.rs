//! From a target's rules and an account's state to what is wanted. Nothing here talks to a server.
//!
//! The core matches the rules. Before that, a copy of the state gains what Snowflake makes with
//! each new role, so that one apply converges.

use regrant_core::Options;
use regrant_core::backend::{Object, Problems, Resolution, Rules, Snapshot, State, Wanted};

use crate::catalog;
use crate::facts::Facts;
use crate::kinds::{DATABASE_ROLE, ROLE};
use crate::names::Grantee;

pub(crate) fn resolve(
    rules: &Rules,
    snapshot: &Snapshot<Facts>,
    options: &Options,
    problems: &Problems,
) -> Resolution {
    let mut baseline = snapshot.state().clone();
    add_usage_of_new_database_roles(rules, &mut baseline);
    // A role's owner can grant it to itself, which a `forbid` rule counts.
    if names_roles_as_objects(rules) || rules.has_forbid() {
        // Only resolving tells which roles will be created. The second pass reports the problems.
        let wanted = rules.resolve(&mut baseline, options, &Problems::default());
        add_objects_of_new_roles(&wanted, &mut baseline, snapshot.facts());
    }
    let wanted = rules.resolve(&mut baseline, options, problems);
    Resolution { baseline, wanted }
}

fn names_roles_as_objects(rules: &Rules) -> bool {
    rules.names_of(ROLE).next().is_some() || rules.names_of(DATABASE_ROLE).next().is_some()
}

/// Snowflake gives a new database role USAGE on its database, so a plan neither grants that nor
/// finds it missing.
fn add_usage_of_new_database_roles(rules: &Rules, state: &mut State) {
    for (name, _) in rules.attributes() {
        let is_template = name.contains("{schema}");
        if is_template || catalog::existing_principal(state, name).is_some() {
            continue;
        }
        if let Ok(Grantee::DatabaseRole { database, .. }) = Grantee::parse(name)
            && let Some(database) = catalog::database(state, &database)
        {
            let role = state.intern(name);
            let usage = state.kind(database).set(&["usage"]);
            catalog::add_system_grant(state, database, role, usage);
        }
    }
}

/// A role is an object too. Those that the plan creates are added, owned by the role that creates
/// them, so that `owners` reaches them in the same apply.
fn add_objects_of_new_roles(wanted: &Wanted, state: &mut State, facts: &Facts) {
    let mut objects = Vec::new();
    for (id, principal) in state.principals() {
        if !principal.exists
            && wanted.is_managed(id)
            && let Some(object) = role_object(state, &principal.name)
        {
            objects.push(object);
        }
    }
    for mut object in objects {
        object.owner = state.find_principal(&facts.primary_role);
        state.add_object(object);
    }
}

fn role_object(state: &State, principal: &str) -> Option<Object> {
    match Grantee::parse(principal).ok()? {
        Grantee::Role(name) => Some(Object::new(ROLE, None, &name)),
        Grantee::DatabaseRole { database, name } => {
            let database = catalog::database(state, &database)?;
            Some(Object::new(DATABASE_ROLE, Some(database), &name))
        }
        Grantee::User(_) => None,
    }
}
