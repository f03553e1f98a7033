//! The state machine behind the four `Modify...Access` calls.
//!
//! Juju stores one level for a user on an object. On a model, whose levels are read, write and
//! admin, granting write stores write, and fails if the user has write or admin already. Revoking
//! write stores read, the level below it, whatever the user had. Revoking read removes the user.

use serde_json::{Value, json};

use super::Request;
use super::wire::{ApiError, Fields, Reply, items, parse_tag};
use crate::juju::level::Level;
use crate::juju::store::Store;
use crate::juju::{Object, Version, names};

/// Finds the object that one change names.
type FindObject = fn(&Store, &Request<'_>, &Value) -> Result<Object, ApiError>;

/// The object of a change in `ModifyControllerAccess`.
pub(super) fn controller(
    store: &Store,
    _: &Request<'_>,
    change: &Value,
) -> Result<Object, ApiError> {
    // 2.9 still takes this level here, and applies it to the controller's own cloud.
    if store.version == Version::V2_9
        && change.text("access") == Level::AddModel.name()
        && let Some(cloud) = store.all("cloud").next()
    {
        return Ok(cloud.clone());
    }
    Ok(Object::Controller)
}

/// Runs the changes in order. A failure neither stops the rest nor undoes any.
pub(super) fn modify(store: &mut Store, request: &Request<'_>, find_object: FindObject) -> Value {
    // Juju checks this once for a call, so a superuser who steps down can still finish it.
    let is_superuser = store.is_superuser(request.caller);
    let mut replies = Vec::new();
    for item in request.params.list("changes") {
        replies.push(match find_object(store, request, item) {
            Ok(object) if is_superuser || store.administers(request.caller, &object) => {
                modify_one(store, request.caller, object, item)
            }
            Ok(_) => Err(ApiError::denied()),
            Err(error) => Err(error),
        });
    }
    items(replies)
}

/// Runs one change on an object that the caller administers.
fn modify_one(store: &mut Store, caller: &str, object: Object, item: &Value) -> Reply {
    let name = parse_tag("user", item.text("user-tag"))?;
    let access = item.text("access");
    let Some(level) = object.level_named(store.version, access) else {
        let message = format!("{access:?} {} access not valid", object.kind());
        return Err(ApiError::new("not valid", message));
    };
    let action = match item.text("action") {
        "grant" => Action::Grant,
        "revoke" => Action::Revoke,
        other => return Err(ApiError::uncoded(format!("unknown action {other:?}"))),
    };
    let user = store.key(name);
    if matches!(object, Object::Cloud(_)) && user == caller {
        return Err(ApiError::uncoded("cannot change your own cloud access"));
    }
    if names::is_external(name) {
        store.ensure_user(name);
    }
    let change = Change {
        stored_level: store.stored_level(&user, &object),
        user,
        object,
        level,
        action,
    };
    match store.version {
        Version::V2_9 | Version::V3_6 => change.apply_before_4_0(store)?,
        Version::V4_0 => change.apply_4_0(store)?,
        Version::Jaas => match action {
            Action::Grant => store.add_tuple(&change.user, &change.object, level),
            Action::Revoke => store.remove_tuple(&change.user, &change.object, level),
        },
    }
    Ok(json!({}))
}

/// Whether access is given or taken away.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    Grant,
    Revoke,
}

impl Action {
    fn verb(self) -> &'static str {
        match self {
            Self::Grant => "grant",
            Self::Revoke => "revoke",
        }
    }
}

/// One item of a call, with its names looked up.
struct Change {
    user: String,
    object: Object,
    level: Level,
    action: Action,
    /// What the user had before the change.
    stored_level: Option<Level>,
}

impl Change {
    /// The level to store. A revoke lands just below the level that it names, whatever is stored,
    /// and so can raise access.
    fn outcome(&self, version: Version) -> Option<Level> {
        if self.action == Action::Grant {
            return Some(self.level);
        }
        let levels = self.object.levels_ascending(version);
        levels.iter().copied().rfind(|level| *level < self.level)
    }

    /// Whether this grants a level that the user already has or exceeds, which Juju refuses.
    fn is_duplicate(&self) -> bool {
        self.action == Action::Grant && self.stored_level >= Some(self.level)
    }

    /// Makes the change as 2.9 and 3.6 do, where revoking from a user with no level is an error.
    fn apply_before_4_0(&self, store: &mut Store) -> Result<(), ApiError> {
        let Self { user, object, .. } = self;
        let kind = object.kind();
        let outcome = self.outcome(store.version);
        if store.user(user).is_none() {
            let action = self.action.verb();
            let cause = format!("user {user:?} does not exist locally: user {user:?} not found");
            return Err(ApiError::not_found(format!(
                "could not {action} {kind} access: {cause}"
            )));
        }
        if store.is_disabled(user) && self.is_stopped_by_disabled_user(outcome) {
            if matches!(object, Object::Model(_))
                && self.action == Action::Grant
                && self.stored_level.is_none()
            {
                // Juju fails only when it reads the new grant back, so the grant stays.
                store.set_level(user, object, outcome);
            }
            return Err(ApiError::uncoded(format!("user {user:?} is disabled")));
        }
        if self.is_duplicate() {
            let prefix = match object {
                Object::Cloud(_) | Object::Controller => format!("could not grant {kind} access: "),
                _ => String::new(),
            };
            return Err(ApiError::uncoded(format!(
                "{prefix}user already has {:?} access or greater",
                self.level.name()
            )));
        }
        if self.action == Action::Revoke && self.stored_level.is_none() {
            return Err(ApiError::not_found(self.nothing_to_revoke(store, outcome)));
        }
        store.set_level(user, object, outcome);
        Ok(())
    }

    /// Whether the change fails when its user is disabled, which differs by kind of object.
    fn is_stopped_by_disabled_user(&self, outcome: Option<Level>) -> bool {
        match self.object {
            Object::Offer(_) => self.stored_level.is_some(),
            Object::Model(_) | Object::Controller => outcome.is_some(),
            _ => false,
        }
    }

    /// The message for a revoke from a user who has no level. Juju words it differently for each
    /// kind of object.
    fn nothing_to_revoke(&self, store: &Store, outcome: Option<Level>) -> String {
        let Self { user, object, .. } = self;
        let kind = object.kind();
        let object_key = match object {
            Object::Offer(_) => format!("ao#{}", store.uuid(object)),
            Object::Cloud(name) => format!("cloud#{name}"),
            _ if outcome.is_none() => {
                return format!(
                    "could not revoke {kind} access: {kind} user {user:?} does not exist"
                );
            }
            _ => {
                return format!(
                    "could not look up {kind} access for user: {kind} user {user:?} not found"
                );
            }
        };
        let attempt = match outcome {
            None => format!("revoke {kind} access"),
            Some(Level::Read) => "set offer access to read-only".into(),
            Some(Level::Consume) => "set offer access to read-consume".into(),
            Some(level) => format!("set {kind} access to {}", level.name()),
        };
        format!(
            "could not {attempt}: user permission for \"us#{user}\" on {object_key:?} not found"
        )
    }

    /// Makes the change as 4.0 does, where revoking from a user with no level mostly succeeds and
    /// does nothing.
    fn apply_4_0(&self, store: &mut Store) -> Result<(), ApiError> {
        let Self { user, object, .. } = self;
        let is_offer = matches!(object, Object::Offer(_));
        if store.user(user).is_none_or(|user| user.disabled) {
            return Err(ApiError::new(
                "user not found",
                format!("active user {user:?}: user not found"),
            ));
        }
        if self.is_duplicate() {
            let prefix = if is_offer {
                format!("could not grant offer access for {user:?}: ")
            } else {
                String::new()
            };
            let level = self.level.name();
            return Err(ApiError::uncoded(format!(
                "{prefix}user {user:?} already has {level:?} access or greater"
            )));
        }
        if self.action == Action::Revoke
            && matches!(object, Object::Model(_))
            && !store.has_other_admin(user, object)
        {
            return Err(last_admin());
        }
        if self.action == Action::Grant || self.stored_level.is_some() {
            store.set_level(user, object, self.outcome(store.version));
        } else if is_offer && store.settings.strict_offer_revoke {
            let permission = format!("offer permission for {user:?} on {:?}", store.uuid(object));
            return Err(ApiError::uncoded(format!(
                "updating {permission}: {permission} permission not found"
            )));
        }
        Ok(())
    }
}

/// The refusal of 4.0 to leave a model with no enabled admin.
pub(super) fn last_admin() -> ApiError {
    ApiError::uncoded("model would be left without an admin user")
}
