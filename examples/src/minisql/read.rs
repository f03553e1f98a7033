//! From the server to a state.

use std::collections::BTreeMap;

use regrant_core::backend::{Entry, Implied, Membership, Object, ObjectId, Privileges, State};
use regrant_core::{Error, ErrorKind, Result};

use super::kinds::{self, DATABASE, PRIVILEGES, TABLE};
use super::server::{Grant, Server};

pub(super) fn state_of(server: &Server) -> Result<State> {
    let mut state = State::new(kinds::vocabulary());
    state.description = "MiniSQL".to_owned();
    state.identity.text = server.id.clone();

    for (database, tables) in &server.databases {
        let database = state.add_object(Object::new(DATABASE, None, database));
        for table in tables {
            state.add_object(Object::new(TABLE, Some(database), table));
        }
    }

    // This is what lets `who` and `forbid` see that SELECT on a database reaches its tables.
    for index in 0..PRIVILEGES.len() {
        let privilege = Privileges::one(index);
        state.implied.push(Implied::Within {
            outer: DATABASE,
            needed: privilege,
            inner: TABLE,
            privileges: privilege,
        });
    }

    let mut entries: BTreeMap<ObjectId, Vec<Entry>> = BTreeMap::new();
    for (name, role) in &server.roles {
        let id = state.add_principal(name);
        state.principal_mut(id).set("login", role.login);
        for (outer, member) in &role.member_of {
            let mut membership = Membership::new(state.intern(outer), id);
            membership.options.admin = member.admin;
            state.memberships.push(membership);
        }
        for grant in &role.grants {
            let object = object_of(&state, grant).ok_or_else(|| not_understood(name, grant))?;
            let privilege = state
                .kind(object)
                .find(&grant.privilege)
                .ok_or_else(|| not_understood(name, grant))?;
            entries
                .entry(object)
                .or_default()
                .push(Entry::new(id, privilege));
        }
    }
    for (object, entries) in entries {
        state.object_mut(object).acl = state.add_acl(entries);
    }
    Ok(state)
}

fn object_of(state: &State, grant: &Grant) -> Option<ObjectId> {
    let database = state.find(None, DATABASE, &grant.database)?;
    match &grant.table {
        Some(table) => state.find(Some(database), TABLE, table),
        None => Some(database),
    }
}

/// What is not understood must never pass for no access.
fn not_understood(role: &str, grant: &Grant) -> Error {
    let message = format!("{role} has a grant of an unknown privilege or object: {grant:?}");
    Error::new(ErrorKind::Connection, message)
}
