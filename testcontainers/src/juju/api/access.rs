//! The state machine behind the four `Modify...Access` calls.

use serde_json::{Value, json};

use super::Request;
use super::wire::{ApiError, Fields, items, require, untag};
use crate::juju::estate::Estate;
use crate::juju::level::Level;
use crate::juju::{Object, Version, names};

/// Finds the object that one change names.
type Target = fn(&Estate, &Request<'_>, &Value) -> Result<Object, ApiError>;

pub(super) fn controller(
    estate: &Estate,
    _: &Request<'_>,
    change: &Value,
) -> Result<Object, ApiError> {
    // 2.9 still takes this level here, and applies it to the controller's own cloud.
    let is_for_cloud =
        estate.version == Version::V2_9 && change.text("access") == Level::AddModel.name();
    Ok(estate
        .all("cloud")
        .next()
        .filter(|_| is_for_cloud)
        .cloned()
        .unwrap_or(Object::Controller))
}

/// Runs the changes in order. A failure neither stops the rest nor undoes any.
pub(super) fn modify(estate: &mut Estate, request: &Request<'_>, target: Target) -> Value {
    // Juju checks this once for a call, so a superuser who steps down can still finish it.
    let is_superuser = estate.is_superuser(request.caller);
    items(request.params.list("changes").iter().map(|item| {
        let object = target(estate, request, item)?;
        require(is_superuser || estate.administers(request.caller, &object))?;
        let name = untag("user", item.text("user-tag"))?;
        let access = item.text("access");
        let invalid = || {
            ApiError::new(
                "not valid",
                format!("{access:?} {} access not valid", object.kind()),
            )
        };
        let level = object
            .level_named(estate.version, access)
            .ok_or_else(invalid)?;
        let is_grant = match item.text("action") {
            "grant" => true,
            "revoke" => false,
            other => return Err(ApiError::uncoded(format!("unknown action {other:?}"))),
        };
        let user = estate.key(name);
        if matches!(object, Object::Cloud(_)) && user == request.caller {
            return Err(ApiError::uncoded("cannot change your own cloud access"));
        }
        if names::is_external(name) {
            estate.remember(name);
        }
        let change = Change {
            stored: estate.stored(&user, &object),
            user,
            object,
            level,
            is_grant,
        };
        match estate.version {
            Version::V2_9 | Version::V3_6 => change.apply_classic(estate)?,
            Version::V4_0 => change.apply_4_0(estate)?,
            Version::Jaas => estate.set_tuple(&change.user, &change.object, level, is_grant),
        }
        Ok(json!({}))
    }))
}

struct Change {
    user: String,
    object: Object,
    level: Level,
    is_grant: bool,
    stored: Option<Level>,
}

impl Change {
    /// A revoke lands just below the level that it names, whatever is stored, and so can raise access.
    fn outcome(&self, version: Version) -> Option<Level> {
        match self.is_grant {
            true => Some(self.level),
            false => self
                .object
                .ladder(version)
                .iter()
                .copied()
                .rfind(|level| *level < self.level),
        }
    }

    fn is_duplicate(&self) -> bool {
        self.is_grant && self.stored >= Some(self.level)
    }

    fn apply_classic(&self, estate: &mut Estate) -> Result<(), ApiError> {
        let Self { user, object, .. } = self;
        let (kind, outcome) = (object.kind(), self.outcome(estate.version));
        if estate.user(user).is_none() {
            let action = if self.is_grant { "grant" } else { "revoke" };
            let cause = format!("user {user:?} does not exist locally: user {user:?} not found");
            return Err(ApiError::not_found(format!(
                "could not {action} {kind} access: {cause}"
            )));
        }
        if estate.is_disabled(user) && self.is_stopped_by_disabled_user(outcome) {
            if matches!(object, Object::Model(_)) && self.is_grant && self.stored.is_none() {
                // The failure comes from reading the new grant back.
                estate.set(user, object, outcome);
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
        if !self.is_grant && self.stored.is_none() {
            return Err(ApiError::not_found(self.nothing_to_revoke(estate, outcome)));
        }
        estate.set(user, object, outcome);
        Ok(())
    }

    fn is_stopped_by_disabled_user(&self, outcome: Option<Level>) -> bool {
        match self.object {
            Object::Offer(_) => self.stored.is_some(),
            Object::Model(_) | Object::Controller => outcome.is_some(),
            _ => false,
        }
    }

    fn nothing_to_revoke(&self, estate: &Estate, outcome: Option<Level>) -> String {
        let Self { user, object, .. } = self;
        let kind = object.kind();
        let object_key = match object {
            Object::Offer(_) => format!("ao#{}", estate.uuid(object)),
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

    fn apply_4_0(&self, estate: &mut Estate) -> Result<(), ApiError> {
        let Self { user, object, .. } = self;
        let is_offer = matches!(object, Object::Offer(_));
        if estate.user(user).is_none_or(|user| user.disabled) {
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
        if !self.is_grant
            && matches!(object, Object::Model(_))
            && !estate.has_other_admin(user, object)
        {
            return Err(last_admin());
        }
        if self.is_grant || self.stored.is_some() {
            estate.set(user, object, self.outcome(estate.version));
        } else if is_offer && estate.settings.strict_offer_revoke {
            let permission = format!("offer permission for {user:?} on {:?}", estate.uuid(object));
            return Err(ApiError::uncoded(format!(
                "updating {permission}: {permission} permission not found"
            )));
        }
        Ok(())
    }
}

pub(super) fn last_admin() -> ApiError {
    ApiError::uncoded("model would be left without an admin user")
}
