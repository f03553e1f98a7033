//! Reading users and their access to the controller.

use serde_json::{Value, json};

use super::wire::{ApiError, Fields, Reply, TIMESTAMP, entity_tags, results};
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

pub(super) fn no_user(key: &str) -> ApiError {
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
