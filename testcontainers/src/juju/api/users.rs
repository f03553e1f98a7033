//! User accounts and their access to the controller.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::access::last_admin;
use super::wire::{
    ApiError, Fields, Reply, TIMESTAMP, entity_tags, items, parse_tag, require, results,
};
use super::{Request, user_asked_about};
use crate::juju::level::{Level, name_or_empty};
use crate::juju::names::{self, EVERYONE};
use crate::juju::store::{Store, User};
use crate::juju::{ADMIN, Object, Version};

/// `GetControllerAccess`.
pub(super) fn controller_access(store: &Store, request: &Request<'_>) -> Value {
    results(entity_tags(request.params).map(|tag| controller_access_of(store, request, tag)))
}

fn controller_access_of(store: &Store, request: &Request<'_>, tag: &str) -> Reply {
    let user = user_asked_about(store, request, tag)?;
    let level = if store.version.is_before_4_0() {
        // These releases report only what is stored, with nothing from `everyone@external`.
        let Some(level) = store.stored_level(&user, &Object::Controller) else {
            return Err(ApiError::not_found(format!(
                "controller user {user:?} not found"
            )));
        };
        if store.is_disabled(&user) {
            return Err(ApiError::uncoded(format!("user {user:?} is disabled")));
        }
        level
    } else {
        match effective_access(store, &user) {
            Some(level) if !store.is_disabled(&user) => level,
            _ => return Err(ApiError::uncoded(format!("access not found for {user:?}"))),
        }
    };
    Ok(json!({"user-tag": tag, "access": level.name()}))
}

/// `UserInfo`: the users that are named, or all that the caller can see if none is.
pub(super) fn info(store: &Store, request: &Request<'_>) -> Value {
    if request.params.list("entities").is_empty() {
        return list(store, request);
    }
    results(entity_tags(request.params).map(|tag| info_of(store, request, tag)))
}

fn list(store: &Store, request: &Request<'_>) -> Value {
    let sees_everyone = store.version != Version::Jaas && store.is_superuser(request.caller);
    let includes_disabled = request.params.flag("include-disabled");
    let mut rows = Vec::new();
    for (key, user) in &store.users {
        if !sees_everyone && key != request.caller {
            continue;
        }
        if user.removed || (user.disabled && !includes_disabled) {
            continue;
        }
        // Before 4.0, an external user has no account to list.
        if key == EVERYONE || (store.version.is_before_4_0() && names::is_external(key)) {
            continue;
        }
        rows.push(Ok(row(store, key, user)));
    }
    results(rows)
}

fn info_of(store: &Store, request: &Request<'_>, tag: &str) -> Reply {
    let key = user_asked_about(store, request, tag)?;
    match store.user(&key) {
        Some(user) => Ok(row(store, &key, user)),
        None if store.version == Version::V4_0 => Err(no_user(&key)),
        None if names::is_external(&key) => Ok(row(
            store,
            &key,
            &User {
                name: key.clone(),
                ..User::default()
            },
        )),
        None => Err(ApiError::denied()),
    }
}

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
    let key = store.key(parse_tag("user", tag)?);
    let exists = store.user(&key).is_some();
    if store.version.is_before_4_0() && (!exists || names::is_external(&key)) {
        return Err(ApiError::denied());
    }
    if !exists {
        return Err(no_user(&key));
    }
    change(store, &key)?;
    Ok(json!({}))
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

/// Only a superuser changes users, and JAAS leaves them to its identity provider.
fn authorise_change(store: &Store, request: &Request<'_>) -> Result<(), ApiError> {
    require(store.version != Version::Jaas && store.is_superuser(request.caller))?;
    if store.settings.changes_blocked {
        return Err(ApiError::new(
            "operation is blocked",
            "the operation has been blocked",
        ));
    }
    Ok(())
}

fn no_user(key: &str) -> ApiError {
    ApiError::new("user not found", format!("user {key:?}: user not found"))
}

/// A user's level on the controller. JAAS reports `login` for anyone who is not a superuser.
fn effective_access(store: &Store, key: &str) -> Option<Level> {
    match store.version {
        Version::Jaas if !store.is_superuser(key) => Some(Level::Login),
        _ => store.effective_level(key, &Object::Controller),
    }
}

/// A user as `UserInfo` shows one. A disabled user is shown with no access.
fn row(store: &Store, key: &str, user: &User) -> Value {
    let access = if user.disabled {
        None
    } else {
        effective_access(store, key)
    };
    json!({
        "username": user.name,
        "display-name": user.display_name,
        "access": name_or_empty(access),
        "created-by": ADMIN,
        "date-created": TIMESTAMP,
        "disabled": user.disabled,
    })
}
