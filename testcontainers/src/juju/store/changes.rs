//! Changing a level, which also records it in the history and can suspend relations.

use std::collections::BTreeSet;

use super::{HistoryKey, Store};
use crate::juju::level::Level;
use crate::juju::{Object, Version};

/// A user who may have relations to an offer.
struct Consumer {
    offer: Object,
    user: String,
}

impl Store {
    /// Replaces whatever the holder has with one level, or with nothing.
    pub fn set_level(&mut self, holder: &str, object: &Object, level: Option<Level>) {
        self.replace_levels(holder, object, BTreeSet::from_iter(level));
    }

    /// Adds one JAAS tuple, and leaves the holder's other levels.
    pub fn add_tuple(&mut self, holder: &str, object: &Object, level: Level) {
        let mut levels = self.levels(holder, object);
        levels.insert(level);
        self.replace_levels(holder, object, levels);
    }

    /// Removes one JAAS tuple, and leaves the holder's other levels.
    pub fn remove_tuple(&mut self, holder: &str, object: &Object, level: Level) {
        let mut levels = self.levels(holder, object);
        levels.remove(&level);
        self.replace_levels(holder, object, levels);
    }

    /// Takes away all of a holder's levels on the objects for which `applies` is true.
    pub fn revoke_everywhere(&mut self, holder: &str, applies: impl Fn(&Object) -> bool) {
        let mut held = Vec::new();
        for object in self.objects() {
            if applies(object) && self.stored_level(holder, object).is_some() {
                held.push(object.clone());
            }
        }
        for object in held {
            self.set_level(holder, &object, None);
        }
    }

    /// Sets a level by name with none of the API's guards, for seeds and tests.
    pub fn assign(
        &mut self,
        holder: &str,
        object: &Object,
        level: Option<&str>,
    ) -> Result<(), String> {
        if !self.contains(object) {
            return Err(format!("there is no {object}"));
        }
        let level = match level {
            Some(name) => Some(
                object
                    .level_named(self.version, name)
                    .ok_or(format!("{object} has no level {name:?}"))?,
            ),
            None => None,
        };
        let holder = self.holder_key(holder)?;
        if !object.admits(&holder) {
            return Err(format!("{holder} cannot be a member of {object}"));
        }
        self.set_level(&holder, object, level);
        Ok(())
    }

    /// Every change of access goes through here, so none escapes the history or spares a relation.
    fn replace_levels(&mut self, holder: &str, object: &Object, levels: BTreeSet<Level>) {
        let before = self.stored_level(holder, object);
        let after = levels.last().copied();
        let at_risk = self.consumers_at_risk(holder, object, before, after);
        let Some(record) = self.records.get_mut(object) else {
            return;
        };
        if levels.is_empty() {
            record.grants.remove(holder);
        } else {
            record.grants.insert(holder.into(), levels);
        }
        if before != after {
            let key = HistoryKey {
                holder: holder.into(),
                object: object.clone(),
            };
            let history = self.history.entry(key).or_insert_with(|| vec![before]);
            history.push(after);
        }
        for consumer in at_risk {
            if !self.keeps_relations(&consumer.user, &consumer.offer) {
                self.suspend_relations(&consumer);
            }
        }
    }

    /// Whose relations are checked once a level has changed. Juju checks only the user whose level
    /// on an offer changed. In JAAS, a group's or role's loss can reach any of its members.
    fn consumers_at_risk(
        &self,
        holder: &str,
        object: &Object,
        before: Option<Level>,
        after: Option<Level>,
    ) -> Vec<Consumer> {
        match (self.version, object) {
            (Version::Jaas, _) if after >= before => Vec::new(),
            (Version::Jaas, Object::Offer(_)) => self.consumers([object]),
            (Version::Jaas, Object::Group(_) | Object::Role(_)) => {
                self.consumers(self.all("offer"))
            }
            (_, Object::Offer(_)) if before.is_some() => vec![Consumer {
                offer: object.clone(),
                user: holder.into(),
            }],
            _ => Vec::new(),
        }
    }

    /// The users who have a relation to one of these offers, and the access to keep it.
    fn consumers<'a>(&self, offers: impl IntoIterator<Item = &'a Object>) -> Vec<Consumer> {
        let mut consumers = Vec::new();
        for offer in offers {
            for relation in self.relations(offer) {
                if self.keeps_relations(&relation.user, offer) {
                    consumers.push(Consumer {
                        offer: offer.clone(),
                        user: relation.user.clone(),
                    });
                }
            }
        }
        consumers
    }

    /// Juju looks at the user's own level alone, so `everyone@external` saves no relation there.
    fn keeps_relations(&self, user: &str, offer: &Object) -> bool {
        let level = if self.version == Version::Jaas {
            self.effective_level(user, offer)
        } else {
            self.stored_level(user, offer)
        };
        level >= Some(Level::Consume) || self.is_implicit_admin(user, offer)
    }

    fn suspend_relations(&mut self, consumer: &Consumer) {
        let Some(record) = self.records.get_mut(&consumer.offer) else {
            return;
        };
        for relation in &mut record.relations {
            if relation.user == consumer.user {
                relation.suspended = true;
            }
        }
    }
}
