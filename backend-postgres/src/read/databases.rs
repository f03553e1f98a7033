//! Which databases are read.

use regrant_core::backend::{Hidden, ObjectId, Presence, PrincipalId, Problems, State, some_of};
use regrant_core::{Error, ErrorKind, Result};
use rustc_hash::FxHashSet;

use super::ReadContext;
use super::objects::Builder;
use crate::kinds::DATABASE;

/// Those in scope, and any other that a `forbid` rule, a leaver or the end of a membership bears on.
pub(super) fn to_read(login: ReadContext<'_>, builder: &mut Builder) -> Result<Vec<ObjectId>> {
    let rules = login.rules;
    let mut needed: FxHashSet<ObjectId> = with_policies_at_stake(login, builder);
    needed.extend(
        builder
            .facts
            .leavers
            .values()
            .flat_map(|leaver| &leaver.databases),
    );
    let state = &mut builder.state;
    let all: Vec<_> = state
        .children(None)
        .iter()
        .copied()
        .filter(|&id| state.object(id).kind == DATABASE)
        .collect();
    let (mut to_read, mut passed) = (Vec::new(), Vec::new());
    for id in all {
        let name = state.object(id).name().to_owned();
        let (is_default, is_system) = (
            Some(id) == state.default_database,
            state.object(id).presence == Presence::System,
        );
        let is_needed = rules.covers_database(&name, is_default, is_system)
            || rules.watches_database(&name, is_default, is_system)
            || needed.contains(&id);
        let closure = builder.closed.get(&id).filter(|_| !is_default);
        match closure {
            _ if !is_needed => passed.extend((!is_system && name != "postgres").then_some(name)),
            None => to_read.push(id),
            Some(_) if rules.names_database(&name) => {
                let message =
                    format!("database {name} is in scope, and this login cannot connect to it");
                return Err(Error::new(ErrorKind::Connection, message)
                    .help("grant the login CONNECT on it, or take it out of `scope.databases`"));
            }
            Some(closure) => {
                state.object_mut(id).presence = Presence::Unreadable;
                let blind_spot =
                    format!("database {name} was not read: this login cannot connect to it");
                match closure {
                    Closure::ToThisLogin => state.hide(Hidden {
                        container: Some(id),
                        kinds: Vec::new(),
                        blind_spot,
                    }),
                    Closure::ToAll => state.blind_spots.push(blind_spot),
                }
            }
        }
    }
    passed.sort();
    if !passed.is_empty() {
        state.blind_spots.push(format!(
            "other databases are out of scope: {}",
            some_of(passed, 5)
        ));
    }
    Ok(to_read)
}

/// Who cannot connect to a database.
pub(super) enum Closure {
    ToThisLogin,
    ToAll,
}

/// The databases with a row security policy for a role that someone is about to leave. Roles span the server, so that
/// can show more rows in any of them. Where no membership ends, none has to be read for it.
fn with_policies_at_stake(login: ReadContext<'_>, builder: &Builder) -> FxHashSet<ObjectId> {
    let policy_roles = &builder.facts.policy_roles;
    if policy_roles
        .iter()
        .all(|named| Some(named.database) == builder.state.default_database)
    {
        return FxHashSet::default();
    }
    let mut state = builder.state.clone();
    let wanted = login
        .rules
        .resolve(&mut state, &login.context, &Problems::default());
    let mut left = FxHashSet::default();
    for row in state
        .memberships
        .iter()
        .filter(|row| row.options.inherit && !wanted.is_offboarded(row.member))
    {
        if wanted.removes_member(&state, row.role, row.member) {
            add_with_outer_roles(&state, row.role, &mut left);
        }
    }
    policy_roles
        .iter()
        .filter(|named| left.contains(&named.role))
        .map(|named| named.database)
        .collect()
}

fn add_with_outer_roles(state: &State, role: PrincipalId, found: &mut FxHashSet<PrincipalId>) {
    let mut waiting = vec![role];
    while let Some(next) = waiting.pop() {
        if found.insert(next) {
            waiting.extend(
                state
                    .memberships
                    .iter()
                    .filter(|row| row.member == next)
                    .map(|row| row.role),
            );
        }
    }
}
