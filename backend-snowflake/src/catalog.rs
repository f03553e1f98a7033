//! Finding Snowflake's own concepts in a [`State`], for reading, resolving and rendering alike.

use regrant_core::backend::{Entry, ObjectId, PrincipalId, Privileges, State};

use crate::kinds::{ACCOUNT, DATABASE, DATABASE_ROLE, ROLE, SHARE, USER};
use crate::names::Grantee;

/// The account, as the object that privileges such as CREATE ROLE are held on.
pub(crate) fn account(state: &State) -> Option<ObjectId> {
    state.find(None, ACCOUNT, "")
}

pub(crate) fn database(state: &State, name: &str) -> Option<ObjectId> {
    state.find(None, DATABASE, name)
}

/// The object's outermost container, or the object itself if it lies directly in the account.
pub(crate) fn outermost(state: &State, object: ObjectId) -> ObjectId {
    state.self_and_containers(object).last().unwrap_or(object)
}

/// Whether the object is, or is in, a database that comes from a share or an application.
pub(crate) fn is_imported(state: &State, object: ObjectId) -> bool {
    state.comes_from_elsewhere(object)
}

/// The imported database or the application whose role this is. What such a role holds is its
/// provider's to decide.
pub(crate) fn provider_of(state: &State, role: &Grantee) -> Option<ObjectId> {
    let home = database(state, role.home()?)?;
    is_imported(state, home).then_some(home)
}

/// A role, a user or a share as an object, which has an owner.
pub(crate) fn object_of(state: &State, principal: PrincipalId) -> Option<ObjectId> {
    match Grantee::of(state, principal) {
        Grantee::Role(name) => state.find(None, ROLE, &name),
        Grantee::User(name) => state.find(None, USER, &name),
        Grantee::DatabaseRole { database, name } => {
            let database = self::database(state, &database)?;
            state.find(Some(database), DATABASE_ROLE, &name)
        }
        Grantee::Share(name) => state.find(None, SHARE, &name),
        // The owner of an application may grant its roles.
        Grantee::ApplicationRole { application, .. } => database(state, &application),
        Grantee::Consumer(_) | Grantee::Application(_) => None,
    }
}

/// The principal with this spelling, unless it is only named or has been dropped.
pub(crate) fn existing_principal(state: &State, name: &str) -> Option<PrincipalId> {
    let id = state.find_principal(name)?;
    if state.principal(id).exists {
        Some(id)
    } else {
        None
    }
}

/// Records privileges that Snowflake gives by itself, and that no REVOKE can take.
pub(crate) fn add_system_grant(
    state: &mut State,
    object: ObjectId,
    grantee: PrincipalId,
    privileges: Privileges,
) {
    let mut entry = Entry::new(grantee, privileges);
    entry.is_system_granted = true;
    let mut entries = state.entries(object).to_vec();
    entries.push(entry);
    state.object_mut(object).acl = state.add_acl(entries);
}

/// What a REVOKE could take from one grantee on one object, from all grantors together.
#[derive(Clone, Copy, Default)]
pub(crate) struct Revocable {
    pub privileges: Privileges,
    /// The part that has the grant option.
    pub grantable: Privileges,
}

pub(crate) fn revocable(state: &State, object: ObjectId, grantee: PrincipalId) -> Revocable {
    let mut held = Revocable::default();
    for entry in state.entries(object) {
        if entry.grantee == grantee && !entry.is_system_granted {
            held.privileges |= entry.privileges;
            held.grantable |= entry.grantable;
        }
    }
    held
}

/// Those who have a grant of any of `privileges` on `object`.
pub(crate) fn grantees_of(
    state: &State,
    object: ObjectId,
    privileges: &[&str],
) -> Vec<PrincipalId> {
    let privileges = state.kind(object).set(privileges);
    let mut grantees = Vec::new();
    for entry in state.entries_with_implied(object) {
        if entry.privileges.overlaps(privileges) {
            grantees.push(entry.grantee);
        }
    }
    grantees
}

/// Whoever can grant a role as its owner, or act as a user.
pub(crate) fn controllers(state: &State, principal: PrincipalId) -> Vec<PrincipalId> {
    let mut controllers = key_setters(state, principal);
    if let Some(object) = object_of(state, principal) {
        controllers.extend(grantees_of(state, object, &["impersonate"]));
    }
    controllers
}

/// The principal's owner and, for a user, whoever else can give it a key or a token.
pub(crate) fn key_setters(state: &State, principal: PrincipalId) -> Vec<PrincipalId> {
    let Some(object) = object_of(state, principal) else {
        return Vec::new();
    };
    // Owning a share gives nothing within the account.
    if state.object(object).kind == SHARE {
        return Vec::new();
    }
    let mut setters = grantees_of(
        state,
        object,
        &["modify programmatic authentication methods"],
    );
    setters.extend(state.object(object).owner);
    setters
}
