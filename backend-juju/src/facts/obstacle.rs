//! Grants that Juju will not change, or will not show to have changed.

use std::fmt;

use regrant_core::backend::KindId;

use super::Facts;
use crate::flavour::Flavour;
use crate::kinds::{CLOUD, Level, MODEL, OFFER};
use crate::names::{self, EVERYONE, ObjectName};

/// Why a user's level on an object cannot be set and then read back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Obstacle {
    /// The user is `everyone@external`, whose grant the server hides.
    HiddenGrant,
    RemovedUser,
    DisabledUser,
    /// The user is the login, and administers the offer's model.
    LoginShownAsAdmin,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::HiddenGrant => "Juju 4 does not show it",
            Self::RemovedUser => "Juju cannot change a removed user's access",
            Self::DisabledUser => "Juju cannot change it while the user is disabled",
            Self::LoginShownAsAdmin => {
                "Juju shows the login in use as an admin, whatever is stored"
            }
        })
    }
}

impl Facts {
    /// What keeps `user` from being set to `level` on an object, if anything does.
    pub fn obstacle(
        &self,
        user: &str,
        name: &ObjectName,
        level: Option<Level>,
    ) -> Option<Obstacle> {
        if self.flavour == Flavour::Jaas {
            return None;
        }
        if self.is_missing(user) {
            return Some(Obstacle::RemovedUser);
        }
        if self.is_disabled(user) && !can_set_for_disabled_user(self.flavour, name.kind, level) {
            return Some(Obstacle::DisabledUser);
        }
        if name.kind == OFFER && self.is_login_in_use(user) && self.level(user, name).is_none() {
            return Some(Obstacle::LoginShownAsAdmin);
        }
        if self.hides_grant(user, name) {
            return Some(Obstacle::HiddenGrant);
        }
        None
    }

    /// On a cloud, Juju 4 hides what `everyone@external` has, and shows it for each external user
    /// that it has met. So that is at most the lowest level among those.
    pub fn level_that_may_be_inherited(&self, name: &ObjectName) -> Option<Level> {
        if name.kind != CLOUD || self.flavour != Flavour::Juju4 {
            return None;
        }
        let mut users = self.principals_with_access();
        users.extend(self.account_names());
        users.retain(|user| {
            names::is_external(user) && *user != EVERYONE && !self.is_disabled(user)
        });
        users.iter().map(|user| self.level(user, name)).min()?
    }

    /// Whether `user` is `everyone@external`, and the server would hide its grant on the object.
    pub fn hides_grant(&self, user: &str, name: &ObjectName) -> bool {
        user == EVERYONE
            && hides_everyone_on(self.flavour, name.kind)
            && self.level(user, name).is_none()
    }
}

/// Whether the server leaves `everyone@external` out of the users of this kind of object.
pub(crate) fn hides_everyone_on(flavour: Flavour, kind: KindId) -> bool {
    flavour == Flavour::Juju4 && matches!(kind, OFFER | CLOUD)
}

/// Juju 2 and 3 set a disabled user's level on a cloud, and remove one from a model altogether.
/// They turn down any other change, and Juju 4 turns down all.
fn can_set_for_disabled_user(flavour: Flavour, kind: KindId, level: Option<Level>) -> bool {
    flavour != Flavour::Juju4 && (kind == CLOUD || (kind == MODEL && level.is_none()))
}
