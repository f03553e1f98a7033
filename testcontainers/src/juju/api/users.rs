//! User accounts and their access to the controller.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::Request;
use super::access::last_admin;
use super::wire::{
    ApiError, Fields, Reply, TIMESTAMP, entity_tags, items, require, results, untag,
};
use crate::juju::estate::{Estate, User};
use crate::juju::level::Level;
use crate::juju::names::{self, EVERYONE};
use crate::juju::{ADMIN, Object, Version};

pub(super) fn controller_access(estate: &Estate, request: &Request<'_>) -> Value {
    results(entity_tags(request.params).map(|tag| {
        let user = subject(estate, request, tag)?;
        let level = match estate.version.is_classic() {
            true => estate.stored(&user, &Object::Controller),
            false => effective_access(estate, &user),
        };
        match level {
            Some(_) if estate.version.is_classic() && estate.is_disabled(&user) => {
                Err(ApiError::uncoded(format!("user {user:?} is disabled")))
            }
            Some(level) if !estate.is_disabled(&user) => {
                Ok(json!({"user-tag": tag, "access": level.name()}))
            }
            _ if estate.version.is_classic() => Err(ApiError::not_found(format!(
                "controller user {user:?} not found"
            ))),
            _ => Err(ApiError::uncoded(format!("access not found for {user:?}"))),
        }
    }))
}

pub(super) fn info(estate: &Estate, request: &Request<'_>) -> Value {
    if request.params.list("entities").is_empty() {
        let sees_everyone = estate.version != Version::Jaas && estate.is_superuser(request.caller);
        let is_listed = |(key, user): &(&String, &User)| {
            (sees_everyone || *key == request.caller)
                && !user.removed
                && (!user.disabled || request.params.flag("include-disabled"))
                && !(estate.version.is_classic() && names::is_external(key))
                && *key != EVERYONE
        };
        return results(
            estate
                .users
                .iter()
                .filter(is_listed)
                .map(|(key, user)| Ok(row(estate, key, user))),
        );
    }
    results(entity_tags(request.params).map(|tag| {
        let key = subject(estate, request, tag)?;
        match estate.user(&key) {
            Some(user) => Ok(row(estate, &key, user)),
            None if estate.version == Version::V4_0 => Err(no_user(&key)),
            None if names::is_external(&key) => Ok(row(
                estate,
                &key,
                &User {
                    name: key.clone(),
                    ..User::default()
                },
            )),
            None => Err(ApiError::denied()),
        }
    }))
}

pub(super) fn add(estate: &mut Estate, request: &Request<'_>) -> Reply {
    authorise_change(estate, request)?;
    Ok(items(request.params.list("users").iter().map(|item| {
        let typed = item.text("username");
        let name = names::user(typed).filter(|name| !names::is_external(name));
        let name = name.ok_or_else(|| {
            ApiError::uncoded(format!(
                "failed to create user: invalid user name {typed:?}"
            ))
        })?;
        let key = estate.key(name);
        if estate.user(&key).is_some() {
            return Err(ApiError::new(
                "already exists",
                format!("failed to create user: user {name} already exists"),
            ));
        }
        let password =
            Some(item.text("password").to_owned()).filter(|password| !password.is_empty());
        let mut reply = json!({"tag": format!("user-{name}")});
        if password.is_none() {
            reply["secret-key"] = BASE64_STANDARD.encode([0; 32]).into();
        }
        let user = User {
            name: name.into(),
            display_name: item.text("display-name").into(),
            password,
            ..User::default()
        };
        estate.users.insert(key.clone(), user);
        estate.set(&key, &Object::Controller, Some(Level::Login));
        Ok(reply)
    })))
}

pub(super) fn change_each(
    estate: &mut Estate,
    request: &Request<'_>,
    change: fn(&mut Estate, &str) -> Result<(), ApiError>,
) -> Reply {
    authorise_change(estate, request)?;
    Ok(items(entity_tags(request.params).map(|tag| {
        let key = estate.key(untag("user", tag)?);
        if estate.user(&key).is_none() || (estate.version.is_classic() && names::is_external(&key))
        {
            return Err(if estate.version.is_classic() {
                ApiError::denied()
            } else {
                no_user(&key)
            });
        }
        change(estate, &key).map(|()| json!({}))
    })))
}

pub(super) fn enable(estate: &mut Estate, key: &str) -> Result<(), ApiError> {
    estate
        .users
        .entry(key.into())
        .and_modify(|user| user.disabled = false);
    Ok(())
}

pub(super) fn disable(estate: &mut Estate, key: &str) -> Result<(), ApiError> {
    if key == ADMIN && estate.version.is_classic() {
        return Err(ApiError::new(
            "unauthorized access",
            "failed to disable user: cannot disable controller model owner",
        ));
    }
    spare_last_admin(estate, key)?;
    estate
        .users
        .entry(key.into())
        .and_modify(|user| user.disabled = true);
    Ok(())
}

pub(super) fn remove(estate: &mut Estate, key: &str) -> Result<(), ApiError> {
    if key == ADMIN {
        return Err(ApiError::uncoded(format!(
            "cannot delete controller owner {ADMIN:?}"
        )));
    }
    spare_last_admin(estate, key)?;
    let drops_all = estate.version == Version::V4_0;
    estate.revoke_everywhere(key, |object| {
        drops_all || matches!(object, Object::Model(_) | Object::Controller)
    });
    estate
        .users
        .entry(key.into())
        .and_modify(|user| user.removed = true);
    Ok(())
}

fn spare_last_admin(estate: &Estate, key: &str) -> Result<(), ApiError> {
    let is_last = |model| {
        estate.stored(key, model) == Some(Level::Admin) && !estate.has_other_admin(key, model)
    };
    if estate.version == Version::V4_0 && estate.all("model").any(is_last) {
        Err(last_admin())
    } else {
        Ok(())
    }
}

fn authorise_change(estate: &Estate, request: &Request<'_>) -> Result<(), ApiError> {
    require(estate.version != Version::Jaas && estate.is_superuser(request.caller))?;
    match estate.settings.changes_blocked {
        true => Err(ApiError::new(
            "operation is blocked",
            "the operation has been blocked",
        )),
        false => Ok(()),
    }
}

/// The user that a tag names. Only a superuser may ask about another.
fn subject(estate: &Estate, request: &Request<'_>, tag: &str) -> Result<String, ApiError> {
    let user = estate.key(untag("user", tag)?);
    require(user == request.caller || estate.is_superuser(request.caller))?;
    Ok(user)
}

fn no_user(key: &str) -> ApiError {
    ApiError::new("user not found", format!("user {key:?}: user not found"))
}

fn effective_access(estate: &Estate, key: &str) -> Option<Level> {
    match estate.version {
        Version::Jaas if !estate.is_superuser(key) => Some(Level::Login),
        _ => estate.inherited(key, &Object::Controller),
    }
}

fn row(estate: &Estate, key: &str, user: &User) -> Value {
    json!({
        "username": user.name,
        "display-name": user.display_name,
        "access": effective_access(estate, key).filter(|_| !user.disabled).map_or("", Level::name),
        "created-by": ADMIN,
        "date-created": TIMESTAMP,
        "disabled": user.disabled,
    })
}
