//! Choosing the databases that are read.

use regrant_core::backend::{
    Edge, Hidden, ObjectId, Presence, Problems, Reached, RoleGraph, Rules, State, some_of,
};
use regrant_core::{Error, ErrorKind, Options, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::facts::{ClosedTo, Facts, PolicyRole};
use crate::kinds::DATABASE;

/// All that the choice depends on, besides what was read of the server.
pub(super) struct Chooser<'a> {
    pub rules: &'a Rules,
    pub options: &'a Options,
    pub closed: &'a FxHashMap<ObjectId, ClosedTo>,
    /// Whether it is an error if the login cannot connect to one that `scope.databases` names.
    pub needs_named_databases: bool,
}

impl Chooser<'_> {
    /// The databases in scope, and any other that a `forbid` rule, a leaver or the end of a
    /// membership bears on. Those that are left out, or cannot be read, are named as blind spots.
    pub fn databases_to_read(&self, state: &mut State, facts: &Facts) -> Result<Vec<ObjectId>> {
        let mut affected = databases_with_policies_at_stake(self, state, facts);
        for leaver in facts.leavers.values() {
            affected.extend(&leaver.databases);
        }
        let mut to_read = Vec::new();
        let mut out_of_scope = Vec::new();
        for id in state.children(None).to_vec() {
            let database = state.object(id);
            if database.kind != DATABASE {
                continue;
            }
            let name = database.name();
            if !is_judged(self.rules, state, id) && !affected.contains(&id) {
                if database.presence != Presence::System && name != "postgres" {
                    out_of_scope.push(name.to_owned());
                }
                continue;
            }
            match self.closed.get(&id) {
                // The login is connected to the default one, whatever the catalog says of it now.
                Some(&closed_to) if Some(id) != state.default_database => {
                    if self.needs_named_databases {
                        refuse_if_named(self.rules, name)?;
                    }
                    mark_unreadable(state, id, closed_to);
                }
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
}

/// Whether the database is in scope, or a `forbid` rule may be about it.
pub(super) fn is_judged(rules: &Rules, state: &State, id: ObjectId) -> bool {
    let name = state.object(id).name();
    let is_default = Some(id) == state.default_database;
    let is_system = state.object(id).presence == Presence::System;
    rules.covers_database(name, is_default, is_system)
        || rules.watches_database(name, is_default, is_system)
}

/// The error for a database that the login cannot connect to, if the policy names it.
pub(super) fn refuse_if_named(rules: &Rules, name: &str) -> Result<()> {
    if !rules.names_database(name) {
        return Ok(());
    }
    let message = format!("database {name} is in scope, and this login cannot connect to it");
    Err(Error::new(ErrorKind::Connection, message)
        .help("grant the login CONNECT on it, or take it out of `scope.databases`"))
}

/// Notes a database that the login cannot connect to, and gives that blind spot.
pub(super) fn mark_unreadable(
    state: &mut State,
    database: ObjectId,
    closed_to: ClosedTo,
) -> String {
    let name = state.object(database).name();
    let blind_spot = format!("database {name} was not read: this login cannot connect to it");
    state.object_mut(database).presence = Presence::Unreadable;
    match closed_to {
        ClosedTo::ThisLogin => state.hide(Hidden {
            container: Some(database),
            kinds: Vec::new(),
            blind_spot: blind_spot.clone(),
        }),
        // Nobody can use whatever access it hides.
        ClosedTo::Everyone => state.blind_spots.push(blind_spot.clone()),
    }
    blind_spot
}

/// The databases with a row security policy for a role that someone is about to leave.
///
/// Roles span the server, so leaving one can show more rows in any database. Where no membership
/// ends, none has to be read for that.
fn databases_with_policies_at_stake(
    chooser: &Chooser<'_>,
    state: &State,
    facts: &Facts,
) -> FxHashSet<ObjectId> {
    let mut databases = FxHashSet::default();
    let policy_roles = &facts.policy_roles;
    let is_read_anyway = |named: &PolicyRole| is_judged(chooser.rules, state, named.database);
    if policy_roles.iter().all(is_read_anyway) {
        return databases;
    }
    let left = roles_being_left(chooser, state);
    for named in policy_roles {
        if left.contains(named.role) {
            databases.insert(named.database);
        }
    }
    databases
}

/// The roles whose privileges some member stops inheriting, directly or through another role.
fn roles_being_left(chooser: &Chooser<'_>, state: &State) -> Reached {
    // Memberships can be resolved before any database is read. The real run reports the problems.
    let mut state = state.clone();
    let wanted = chooser
        .rules
        .resolve(&mut state, chooser.options, &Problems::default());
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
