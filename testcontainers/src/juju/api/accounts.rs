//! Adding, changing and removing user accounts.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::Request;
use super::access::last_admin;
use super::users::no_user;
use super::wire::{ApiError, Fields, Reply, entity_tags, items, parse_tag, require};
use crate::juju::level::Level;
use crate::juju::store::{Store, User};
use crate::juju::{ADMIN, Object, Version, names};

/// `AddUser`. A new user can log in to the controller, and has no other access.
pub(super) fn add(store: &mut Store, request: &Request<'_>) -> Reply {
    authorise_change(store, request)?;
    let mut replies = Vec::new();
    for item in request.params.list("users") {
        replies.push(add_one(store, item));
    }
    Ok(items(replies))
}

fn add_one(store: &mut Store, item: &Value) -> Reply {
    let typed = item.text("username");
    let name = match names::user(typed) {
        Some(name) if !names::is_external(name) => name,
        _ => {
            let message = format!("failed to create user: invalid user name {typed:?}");
            return Err(ApiError::uncoded(message));
        }
    };
    let key = store.key(name);
    if store.user(&key).is_some() {
        return Err(ApiError::new(
            "already exists",
            format!("failed to create user: user {name} already exists"),
        ));
    }
    let mut user = User {
        name: name.into(),
        display_name: item.text("display-name").into(),
        ..User::default()
    };
    let mut reply = json!({"tag": format!("user-{name}")});
    match item.text("password") {
        // A user with no password gets a key with which to register.
        "" => reply["secret-key"] = BASE64_STANDARD.encode([0; 32]).into(),
        password => user.password = Some(password.to_owned()),
    }
    store.users.insert(key.clone(), user);
    store.set_level(&key, &Object::Controller, Some(Level::Login));
    Ok(reply)
}

/// `SetPassword`: a superuser sets anyone's, and any other user only their own.
pub(super) fn set_passwords(store: &mut Store, request: &Request<'_>) -> Reply {
    check_changes_allowed(store)?;
    let mut replies = Vec::new();
    for item in request.params.list("changes") {
        replies.push(set_password(store, request.caller, item));
    }
    Ok(items(replies))
}

fn set_password(store: &mut Store, caller: &str, item: &Value) -> Reply {
    let key = existing_user(store, item.text("tag"))?;
    require(!names::is_external(&key) && (key == caller || store.is_superuser(caller)))?;
    let password = item.text("password");
    if password.is_empty() {
        return Err(ApiError::uncoded("cannot use an empty password"));
    }
    // Whether Juju allows this is not known, so a client must not count on it.
    if store.is_disabled(&key) {
        return Err(ApiError::uncoded(format!(
            "failed to set password: user {key:?} is disabled"
        )));
    }
    if let Some(user) = store.users.get_mut(&key) {
        user.password = Some(password.into());
    }
    Ok(json!({}))
}

/// [`enable`], [`disable`] or [`remove`], which takes the key of a user who exists.
type UserChange = fn(&mut Store, &str) -> Result<(), ApiError>;

/// Makes one change to each user that a call names.
pub(super) fn change_each(store: &mut Store, request: &Request<'_>, change: UserChange) -> Reply {
    authorise_change(store, request)?;
    let mut replies = Vec::new();
    for tag in entity_tags(request.params) {
        replies.push(change_one(store, tag, change));
    }
    Ok(items(replies))
}

fn change_one(store: &mut Store, tag: &str, change: UserChange) -> Reply {
    let key = existing_user(store, tag)?;
    change(store, &key)?;
    Ok(json!({}))
}

/// The key of the account that a tag names. Before 4.0, only local users have one.
fn existing_user(store: &Store, tag: &str) -> Result<String, ApiError> {
    let key = store.key(parse_tag("user", tag)?);
    let exists = store.user(&key).is_some();
    if store.version.is_before_4_0() && (!exists || names::is_external(&key)) {
        return Err(ApiError::denied());
    }
    if !exists {
        return Err(no_user(&key));
    }
    Ok(key)
}

pub(super) fn enable(store: &mut Store, key: &str) -> Result<(), ApiError> {
    if let Some(user) = store.users.get_mut(key) {
        user.disabled = false;
    }
    Ok(())
}

/// Disables a user, whose levels all stay stored.
pub(super) fn disable(store: &mut Store, key: &str) -> Result<(), ApiError> {
    if key == ADMIN && store.version.is_before_4_0() {
        return Err(ApiError::new(
            "unauthorized access",
            "failed to disable user: cannot disable controller model owner",
        ));
    }
    check_not_last_admin(store, key)?;
    if let Some(user) = store.users.get_mut(key) {
        user.disabled = true;
    }
    Ok(())
}

/// Removes a user. Before 4.0, the user's levels on offers and clouds stay behind.
pub(super) fn remove(store: &mut Store, key: &str) -> Result<(), ApiError> {
    if key == ADMIN {
        return Err(ApiError::uncoded(format!(
            "cannot delete controller owner {ADMIN:?}"
        )));
    }
    check_not_last_admin(store, key)?;
    let drops_all = store.version == Version::V4_0;
    store.revoke_everywhere(key, |object| {
        drops_all || matches!(object, Object::Model(_) | Object::Controller)
    });
    if let Some(user) = store.users.get_mut(key) {
        user.removed = true;
    }
    Ok(())
}

/// 4.0 refuses to disable or remove the last admin of any model.
fn check_not_last_admin(store: &Store, key: &str) -> Result<(), ApiError> {
    if store.version != Version::V4_0 {
        return Ok(());
    }
    for model in store.all("model") {
        if store.stored_level(key, model) == Some(Level::Admin)
            && !store.has_other_admin(key, model)
        {
            return Err(last_admin());
        }
    }
    Ok(())
}

/// Only a superuser changes users.
fn authorise_change(store: &Store, request: &Request<'_>) -> Result<(), ApiError> {
    check_changes_allowed(store)?;
    require(store.is_superuser(request.caller))
}

/// JAAS leaves users to its identity provider, and in Juju a change block covers them.
fn check_changes_allowed(store: &Store) -> Result<(), ApiError> {
    if store.version == Version::Jaas {
        return Err(ApiError::jaas_denied());
    }
    if store.settings.changes_blocked {
        return Err(ApiError::new(
            "operation is blocked",
            "the operation has been blocked",
        ));
    }
    Ok(())
}
