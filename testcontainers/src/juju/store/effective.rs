//! The access that follows from what is stored.

use std::collections::{BTreeMap, BTreeSet};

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
        let mut highest = self
            .stored_level(user, object)
            .max(self.stored_level(EVERYONE, object));
        for (group, level) in self.group_and_role_levels(object) {
            if self.through_tuples(user, &group, visiting).is_some() {
                highest = highest.max(Some(level));
            }
        }
        visiting.remove(object);
        highest
    }

    /// The groups and roles that have a level on an object. Their keys sort together, so finding
    /// them does not take a pass over a large group's users.
    fn group_and_role_levels(&self, object: &Object) -> BTreeMap<Object, Level> {
        let mut found = BTreeMap::new();
        let Some(record) = self.records.get(object) else {
            return found;
        };
        for prefix in ["group:", "role:"] {
            for (holder, levels) in record.grants.range(prefix.to_owned()..) {
                if !holder.starts_with(prefix) {
                    break;
                }
                if let Some(group) = Object::from_holder(holder)
                    && let Some(&level) = levels.last()
                {
                    found.insert(group, level);
                }
            }
        }
        found
    }

    pub fn is_superuser(&self, user: &str) -> bool {
        self.effective_level(user, &Object::Controller) == Some(Level::Superuser)
    }

    /// Whether a user administers an object with no grant on it: as a superuser, or as an admin of
    /// what contains it.
    pub(super) fn is_implicit_admin(&self, user: &str, object: &Object) -> bool {
        match self.parent(object) {
            Some(parent) => self.administers(user, &parent),
            None => self.is_superuser(user),
        }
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
