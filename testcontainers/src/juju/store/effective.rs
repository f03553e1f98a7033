//! The access that follows from what is stored.

use std::collections::BTreeSet;

use super::Store;
use crate::juju::level::Level;
use crate::juju::names::{self, EVERYONE};
use crate::juju::{Object, Version};

impl Store {
    /// The stored level, with what comes through `everyone@external`, groups and roles.
    pub fn effective_level(&self, user: &str, object: &Object) -> Option<Level> {
        if self.version == Version::Jaas {
            return self.through_tuples(user, object, &mut BTreeSet::new());
        }
        let own = self.stored_level(user, object);
        if !names::is_external(user) {
            return own;
        }
        let everyone = self.stored_level(EVERYONE, object);
        // Before 4.0, a user's own level hides a higher one of everyone's, except on the
        // controller.
        if self.version.is_before_4_0() && *object != Object::Controller {
            own.or(everyone)
        } else {
            own.max(everyone)
        }
    }

    /// The highest level that JAAS gives a user, directly or through groups and roles at any depth.
    /// `visiting` holds the objects on the way here, so that groups may contain each other.
    fn through_tuples(
        &self,
        user: &str,
        object: &Object,
        visiting: &mut BTreeSet<Object>,
    ) -> Option<Level> {
        if !visiting.insert(object.clone()) {
            return None;
        }
        let mut highest = None;
        for held in self.grants(object) {
            let applies = match Object::from_holder(held.holder) {
                Some(group) => self.through_tuples(user, &group, visiting).is_some(),
                None => held.holder == user || held.holder == EVERYONE,
            };
            if applies {
                highest = highest.max(Some(held.level));
            }
        }
        visiting.remove(object);
        highest
    }

    pub fn is_superuser(&self, user: &str) -> bool {
        self.effective_level(user, &Object::Controller) == Some(Level::Superuser)
    }

    /// Whether a user administers an object with no grant on it: as a superuser, or as an admin of
    /// the model that hosts an offer.
    pub(super) fn is_implicit_admin(&self, user: &str, object: &Object) -> bool {
        self.is_superuser(user)
            || object
                .hosting_model()
                .is_some_and(|model| self.effective_level(user, &model) == Some(Level::Admin))
    }

    /// Whether a user may change who has access to an object.
    pub fn administers(&self, user: &str, object: &Object) -> bool {
        self.is_implicit_admin(user, object)
            || self.effective_level(user, object) == Some(Level::Admin)
    }

    /// Whether a user has any access to an object, granted or implied.
    pub fn can_see(&self, user: &str, object: &Object) -> bool {
        self.is_implicit_admin(user, object) || self.effective_level(user, object).is_some()
    }

    /// Whether an enabled user other than `user` is an admin of the model.
    pub fn has_other_admin(&self, user: &str, model: &Object) -> bool {
        self.grants(model).iter().any(|held| {
            held.level == Level::Admin && held.holder != user && !self.is_disabled(held.holder)
        })
    }
}
