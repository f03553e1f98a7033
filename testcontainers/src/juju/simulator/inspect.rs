//! Reading a simulator's state, with nothing hidden.

use super::Simulator;
use crate::juju::level::Level;
use crate::juju::store::HistoryKey;
use crate::juju::{Object, Relation, tuples};

impl Simulator {
    /// The UUID of an object, if it exists. The same seed always gives the same UUIDs.
    pub fn uuid(&self, object: &Object) -> Option<String> {
        let store = &self.controller.lock().store;
        if !store.contains(object) {
            return None;
        }
        Some(store.uuid(object).into())
    }

    /// The level stored for a user, with nothing inherited and nothing hidden. In JAAS, the highest
    /// direct tuple.
    pub fn level(&self, user: &str, object: &Object) -> Option<&'static str> {
        self.levels(user, object).pop()
    }

    /// Every level stored for a user, lowest first. Only JAAS can store more than one.
    pub fn levels(&self, user: &str, object: &Object) -> Vec<&'static str> {
        let store = &self.controller.lock().store;
        store
            .levels(&store.key(user), object)
            .into_iter()
            .map(Level::name)
            .collect()
    }

    /// Everyone with a stored level on an object, in order of name.
    pub fn grants(&self, object: &Object) -> Vec<(String, &'static str)> {
        let store = &self.controller.lock().store;
        let mut grants = Vec::new();
        for held in store.grants(object) {
            grants.push((held.holder.into(), held.level.name()));
        }
        grants
    }

    /// Whether the user exists and is disabled.
    pub fn is_disabled(&self, user: &str) -> bool {
        let store = &self.controller.lock().store;
        store.is_disabled(&store.key(user))
    }

    /// The relations that have been suspended, in order of offer.
    pub fn suspended_relations(&self) -> Vec<Relation> {
        let store = &self.controller.lock().store;
        let mut suspended = Vec::new();
        for offer in store.all("offer") {
            for relation in store.relations(offer) {
                if relation.suspended {
                    suspended.push(relation.clone());
                }
            }
        }
        suspended
    }

    /// Every value that [`level`](Self::level) has had since the start or the last reset, ending
    /// with the present one.
    pub fn history(&self, user: &str, object: &Object) -> Vec<Option<&'static str>> {
        let store = &self.controller.lock().store;
        let key = HistoryKey {
            holder: store.key(user),
            object: object.clone(),
        };
        let levels = match store.history.get(&key) {
            Some(history) => history.clone(),
            None => vec![store.stored_level(&key.holder, object)],
        };
        levels.iter().map(|level| level.map(Level::name)).collect()
    }

    /// Each user and object whose level has changed since the start or the last reset.
    pub fn changed(&self) -> Vec<(String, Object)> {
        let store = &self.controller.lock().store;
        let mut changed = Vec::new();
        for key in store.history.keys() {
            changed.push((key.holder.clone(), key.object.clone()));
        }
        changed
    }

    /// Starts every history again from the present level.
    pub fn reset_history(&self) {
        self.controller.lock().store.history.clear();
    }

    /// The direct members of a JAAS group or role, sorted: user names, and `group:NAME`. `None` if
    /// there is no such group or role.
    pub fn members(&self, object: &Object) -> Option<Vec<String>> {
        let store = &self.controller.lock().store;
        if !matches!(object, Object::Group(_) | Object::Role(_)) || !store.contains(object) {
            return None;
        }
        let grants = store.grants(object);
        Some(grants.iter().map(|held| held.holder.to_owned()).collect())
    }

    /// Every JAAS tuple whose subject is this user, sorted, as in
    /// `writer model-alice@example.com/prod`. A target that has gone reads `model:UUID`.
    pub fn tuples_of(&self, user: &str) -> Vec<String> {
        let store = &self.controller.lock().store;
        let mut lines = Vec::new();
        for tuple in tuples::held_by(store, &store.key(user)) {
            lines.push(format!("{} {}", tuple.relation, tuple.target_object));
        }
        lines.sort();
        lines
    }

    /// Whether the user exists, disabled or not. An external user does from the first mention on.
    pub fn has_user(&self, user: &str) -> bool {
        let store = &self.controller.lock().store;
        store.user(&store.key(user)).is_some()
    }

    /// Whether the user exists, disabled or not, and has this password.
    pub fn has_password(&self, user: &str, password: &str) -> bool {
        let store = &self.controller.lock().store;
        let user = store.user(&store.key(user));
        user.is_some_and(|user| user.password.as_deref() == Some(password))
    }
}
