//! Which databases are read.

use regrant_core::backend::{ObjectId, Presence, some_of};
use regrant_core::{Error, ErrorKind, Result};

use super::objects::Builder;
use crate::kinds::DATABASE;
use crate::session::Login;

pub(super) fn to_read(login: &Login, builder: &mut Builder) -> Result<Vec<ObjectId>> {
    let (rules, state) = (&login.server.rules, &mut builder.state);
    let all: Vec<_> = state.children(None).iter().copied().filter(|&id| state.object(id).kind == DATABASE).collect();
    let (mut to_read, mut passed) = (Vec::new(), Vec::new());
    for id in all {
        let (name, is_system) = (state.object(id).name().to_owned(), state.object(id).presence == Presence::System);
        let is_in_scope = rules.covers_database(&name, Some(id) == state.default_database, is_system);
        let has_leavers = builder.facts.leavers.values().any(|leaver| leaver.databases.contains(&id));
        let is_closed = builder.closed.contains(&id) && Some(id) != state.default_database;
        if !is_in_scope && !has_leavers {
            passed.extend((!is_system && name != "postgres").then_some(name));
        } else if !is_closed {
            to_read.push(id);
        } else if rules.names_database(&name) {
            return Err(Error::new(
                ErrorKind::Connection,
                format!("database {name} is in scope, and this login cannot connect to it"),
            )
            .help("grant the login CONNECT on it, or take it out of `scope.databases`"));
        } else {
            state.object_mut(id).presence = Presence::Unreadable;
            state.blind_spots.push(format!("database {name} was not read: this login cannot connect to it"));
        }
    }
    passed.sort();
    state
        .blind_spots
        .extend((!passed.is_empty()).then(|| format!("other databases are out of scope: {}", some_of(passed, 5))));
    Ok(to_read)
}
