//! Choosing the databases that are read.

use regrant_core::backend::{
    Edge, Hidden, ObjectId, Presence, Problems, Reached, RoleGraph, Rules, State, some_of,
};
use regrant_core::{Error, ErrorKind, Result};
use rustc_hash::FxHashSet;

use super::ReadContext;
use super::builder::{Builder, ClosedTo};
use crate::kinds::DATABASE;

/// The databases in scope, and any other that a `forbid` rule, a leaver or the end of a membership
/// bears on. Those that are left out, or cannot be read, are named as blind spots.
pub(super) fn databases_to_read(
    read: ReadContext<'_>,
    builder: &mut Builder,
) -> Result<Vec<ObjectId>> {
    let mut affected = databases_with_policies_at_stake(read, builder);
    for leaver in builder.facts.leavers.values() {
        affected.extend(&leaver.databases);
    }
    let state = &mut builder.state;
    let mut to_read = Vec::new();
    let mut out_of_scope = Vec::new();
    for id in state.children(None).to_vec() {
        let database = state.object(id);
        if database.kind != DATABASE {
            continue;
        }
        let name = database.name();
        let is_default = Some(id) == state.default_database;
        let is_system = database.presence == Presence::System;
        let is_needed = read.rules.covers_database(name, is_default, is_system)
            || read.rules.watches_database(name, is_default, is_system)
            || affected.contains(&id);
        if !is_needed {
            if !is_system && name != "postgres" {
                out_of_scope.push(name.to_owned());
            }
            continue;
        }
        match builder.closed_databases.get(&id) {
            // The login is connected to the default one, whatever the catalog says of it now.
            Some(&closed_to) if !is_default => mark_unreadable(read.rules, state, id, closed_to)?,
            _ => to_read.push(id),
        }
    }
    if !out_of_scope.is_empty() {
        out_of_scope.sort();
        let names = some_of(out_of_scope, 5);
        state
            .blind_spots
            .push(format!("other databases are out of scope: {names}"));
    }
    Ok(to_read)
}

/// Notes a database that the login cannot connect to. It is an error if the policy names it.
fn mark_unreadable(
    rules: &Rules,
    state: &mut State,
    database: ObjectId,
    closed_to: ClosedTo,
) -> Result<()> {
    let name = state.object(database).name();
    if rules.names_database(name) {
        let message = format!("database {name} is in scope, and this login cannot connect to it");
        return Err(Error::new(ErrorKind::Connection, message)
            .help("grant the login CONNECT on it, or take it out of `scope.databases`"));
    }
    let blind_spot = format!("database {name} was not read: this login cannot connect to it");
    state.object_mut(database).presence = Presence::Unreadable;
    match closed_to {
        ClosedTo::ThisLogin => state.hide(Hidden {
            container: Some(database),
            kinds: Vec::new(),
            blind_spot,
        }),
        // Nobody can use whatever access it hides.
        ClosedTo::Everyone => state.blind_spots.push(blind_spot),
    }
    Ok(())
}

/// The databases with a row security policy for a role that someone is about to leave.
///
/// Roles span the server, so leaving one can show more rows in any database. Where no membership
/// ends, none has to be read for that.
fn databases_with_policies_at_stake(
    read: ReadContext<'_>,
    builder: &Builder,
) -> FxHashSet<ObjectId> {
    let mut databases = FxHashSet::default();
    let policy_roles = &builder.facts.policy_roles;
    let default_database = builder.state.default_database;
    if policy_roles
        .iter()
        .all(|named| Some(named.database) == default_database)
    {
        return databases;
    }
    let left = roles_being_left(read, &builder.state);
    for named in policy_roles {
        if left.contains(named.role) {
            databases.insert(named.database);
        }
    }
    databases
}

/// The roles whose privileges some member stops inheriting, directly or through another role.
fn roles_being_left(read: ReadContext<'_>, state: &State) -> Reached {
    // Memberships can be resolved before any database is read. The real run reports the problems.
    let mut state = state.clone();
    let wanted = read
        .rules
        .resolve(&mut state, &read.context.options, &Problems::default());
    let mut left_directly = Vec::new();
    for membership in &state.memberships {
        if membership.options.inherit
            && !wanted.is_offboarded(membership.member)
            && wanted.removes_member(&state, membership.role, membership.member)
        {
            left_directly.push(membership.role);
        }
    }
    RoleGraph::of(&state).roles_of(left_directly, Edge::Any)
}
