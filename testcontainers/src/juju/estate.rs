//! What a controller stores, and the access that follows from it.

use std::collections::{BTreeMap, BTreeSet};

use super::level::Level;
use super::names::{self, EVERYONE};
use super::{Object, Version};

/// A cross-model relation that a user has made to an offer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Relation {
    /// The offer's URL.
    pub offer: String,
    /// The consuming user.
    pub user: String,
    /// The `relation-id` in listings, counted from 1 within each offer.
    pub id: usize,
    /// Whether it has been suspended. Granting access again does not resume it.
    pub suspended: bool,
}

#[derive(Clone, Default)]
pub(super) struct User {
    /// As first typed; the key may be folded.
    pub name: String,
    pub display_name: String,
    pub password: Option<String>,
    pub disabled: bool,
    pub removed: bool,
}

/// Behaviour that a seed can switch on.
#[derive(Clone, Default)]
pub(super) struct Settings {
    pub changes_blocked: bool,
    pub strict_offer_revoke: bool,
    pub vary_offer_users: bool,
    pub max_page_size: usize,
}

#[derive(Clone, Default)]
struct Record {
    uuid: String,
    /// A holder has one level in Juju, and any number in JAAS. No set is empty.
    grants: BTreeMap<String, BTreeSet<Level>>,
    relations: Vec<Relation>,
}

#[derive(Clone)]
pub(super) struct Estate {
    pub version: Version,
    pub settings: Settings,
    pub users: BTreeMap<String, User>,
    pub history: BTreeMap<(String, Object), Vec<Option<Level>>>,
    records: BTreeMap<Object, Record>,
    by_uuid: BTreeMap<String, Object>,
    objects_made: u64,
    /// How many times offers have been listed.
    pub listings: usize,
}

impl Estate {
    pub fn new(version: Version, settings: Settings) -> Self {
        let mut estate = Self {
            version,
            settings,
            users: BTreeMap::new(),
            history: BTreeMap::new(),
            records: BTreeMap::new(),
            by_uuid: BTreeMap::new(),
            objects_made: 0,
            listings: 0,
        };
        estate.create(Object::Controller);
        estate
    }

    /// The key under which a user, group or role is stored.
    pub fn key(&self, name: &str) -> String {
        let name = name.strip_suffix("@local").unwrap_or(name);
        if self.version.is_classic() {
            name.to_lowercase()
        } else {
            name.to_owned()
        }
    }

    pub fn user(&self, key: &str) -> Option<&User> {
        self.users.get(key).filter(|user| !user.removed)
    }

    pub fn is_disabled(&self, key: &str) -> bool {
        self.user(key).is_some_and(|user| user.disabled)
    }

    /// Records a name that needs no account, keeping the spelling in which it first appeared.
    pub fn remember(&mut self, name: &str) {
        self.users.entry(self.key(name)).or_insert_with(|| User {
            name: name.into(),
            ..User::default()
        });
    }

    pub fn create(&mut self, object: Object) {
        if self.contains(&object) {
            return;
        }
        // Repeatable, so that a client's requests can be kept as snapshots.
        self.objects_made += 1;
        let scrambled = self.objects_made.wrapping_mul(0x9e37_79b9) & 0xffff_ffff;
        let uuid = format!("{scrambled:08x}-cafe-4000-8000-{:012x}", self.objects_made);
        self.by_uuid.insert(uuid.clone(), object.clone());
        self.records.insert(
            object,
            Record {
                uuid,
                ..Record::default()
            },
        );
    }

    /// Renames a group or role, which keeps its UUID, its members and its grants.
    pub fn rename(&mut self, old: &Object, new: Object) {
        let Some(record) = self.records.remove(old) else {
            return;
        };
        self.by_uuid.insert(record.uuid.clone(), new.clone());
        let (old_holder, new_holder) = (old.as_holder(), new.as_holder());
        self.records.insert(new, record);
        for record in self.records.values_mut() {
            if let Some(levels) = record.grants.remove(&old_holder) {
                record.grants.insert(new_holder.clone(), levels);
            }
        }
    }

    /// Deletes a group or role with every tuple that names it.
    pub fn delete(&mut self, object: &Object) {
        self.revoke_everywhere(&object.as_holder(), |_| true);
        for member in self
            .grants(object)
            .map(|(holder, _)| holder.to_owned())
            .collect::<Vec<_>>()
        {
            self.set(&member, object, None);
        }
        if let Some(record) = self.records.remove(object) {
            self.by_uuid.remove(&record.uuid);
        }
    }

    pub fn contains(&self, object: &Object) -> bool {
        self.records.contains_key(object)
    }

    pub fn uuid(&self, object: &Object) -> &str {
        self.records.get(object).map_or("", |record| &record.uuid)
    }

    pub fn with_uuid(&self, uuid: &str) -> Option<&Object> {
        self.by_uuid.get(uuid)
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.records.keys()
    }

    pub fn all(&self, kind: &'static str) -> impl Iterator<Item = &Object> {
        self.objects().filter(move |object| object.kind() == kind)
    }

    pub fn offers_in(&self, model: &Object) -> impl Iterator<Item = &Object> + use<'_> {
        let prefix = format!("{}.", model.name());
        let from_prefix = self
            .records
            .range(Object::offer(&prefix)..)
            .map(|(object, _)| object);
        from_prefix.take_while(
            move |object| matches!(object, Object::Offer(url) if url.starts_with(&prefix)),
        )
    }

    pub fn relations(&self, offer: &Object) -> &[Relation] {
        self.records
            .get(offer)
            .map_or(&[], |record| &record.relations)
    }

    pub fn relate(&mut self, user: String, offer: &Object) {
        if let Some(record) = self.records.get_mut(offer) {
            let id = record.relations.len() + 1;
            record.relations.push(Relation {
                offer: offer.name().into(),
                user,
                id,
                suspended: false,
            });
        }
    }

    /// Each holder with its highest stored level, in order of name.
    pub fn grants(
        &self,
        object: &Object,
    ) -> impl DoubleEndedIterator<Item = (&str, Level)> + use<'_> {
        let grants = self
            .records
            .get(object)
            .into_iter()
            .flat_map(|record| &record.grants);
        grants.filter_map(|(holder, levels)| Some((holder.as_str(), *levels.last()?)))
    }

    pub fn levels(&self, holder: &str, object: &Object) -> BTreeSet<Level> {
        self.records
            .get(object)
            .and_then(|record| record.grants.get(holder))
            .cloned()
            .unwrap_or_default()
    }

    pub fn stored(&self, holder: &str, object: &Object) -> Option<Level> {
        self.records
            .get(object)?
            .grants
            .get(holder)?
            .last()
            .copied()
    }

    /// The stored level, with what comes through `everyone@external`, groups and roles.
    pub fn inherited(&self, user: &str, object: &Object) -> Option<Level> {
        if self.version == Version::Jaas {
            return self.through_tuples(user, object, &mut BTreeSet::new());
        }
        let own = self.stored(user, object);
        let everyone = self
            .stored(EVERYONE, object)
            .filter(|_| names::is_external(user));
        if self.version.is_classic() && *object != Object::Controller {
            own.or(everyone)
        } else {
            own.max(everyone)
        }
    }

    /// `visiting` stops at groups that contain each other.
    fn through_tuples(
        &self,
        user: &str,
        object: &Object,
        visiting: &mut BTreeSet<Object>,
    ) -> Option<Level> {
        if !visiting.insert(object.clone()) {
            return None;
        }
        let applies = |(holder, _): &(&str, Level)| match Object::from_holder(holder) {
            Some(set) => self.through_tuples(user, &set, visiting).is_some(),
            None => *holder == user || *holder == EVERYONE,
        };
        let level = self
            .grants(object)
            .filter(applies)
            .map(|(_, level)| level)
            .max();
        visiting.remove(object);
        level
    }

    pub fn is_superuser(&self, user: &str) -> bool {
        self.inherited(user, &Object::Controller) == Some(Level::Superuser)
    }

    /// Whether a user administers an object with no grant on it.
    fn is_implicit_admin(&self, user: &str, object: &Object) -> bool {
        self.is_superuser(user)
            || object
                .host()
                .is_some_and(|model| self.inherited(user, &model) == Some(Level::Admin))
    }

    pub fn administers(&self, user: &str, object: &Object) -> bool {
        self.is_implicit_admin(user, object) || self.inherited(user, object) == Some(Level::Admin)
    }

    pub fn can_see(&self, user: &str, object: &Object) -> bool {
        self.is_implicit_admin(user, object) || self.inherited(user, object).is_some()
    }

    pub fn has_other_admin(&self, user: &str, model: &Object) -> bool {
        self.grants(model).any(|(other, level)| {
            level == Level::Admin && other != user && !self.is_disabled(other)
        })
    }

    /// Replaces whatever the holder has with one level, or with nothing.
    pub fn set(&mut self, holder: &str, object: &Object, level: Option<Level>) {
        self.store(holder, object, level.into_iter().collect());
    }

    /// Adds or removes one JAAS tuple.
    pub fn set_tuple(&mut self, holder: &str, object: &Object, level: Level, present: bool) {
        let mut levels = self.levels(holder, object);
        if present {
            levels.insert(level);
        } else {
            levels.remove(&level);
        }
        self.store(holder, object, levels);
    }

    pub fn revoke_everywhere(&mut self, holder: &str, applies: impl Fn(&Object) -> bool) {
        let held = self
            .objects()
            .filter(|object| applies(object) && self.stored(holder, object).is_some());
        for object in held.cloned().collect::<Vec<_>>() {
            self.set(holder, &object, None);
        }
    }

    /// Every change of access goes through here, so none escapes the history or spares a relation.
    fn store(&mut self, holder: &str, object: &Object, levels: BTreeSet<Level>) {
        let (before, after) = (self.stored(holder, object), levels.last().copied());
        let at_risk = self.relations_at_risk(holder, object, before, after);
        let Some(record) = self.records.get_mut(object) else {
            return;
        };
        if levels.is_empty() {
            record.grants.remove(holder);
        } else {
            record.grants.insert(holder.into(), levels);
        }
        if before != after {
            self.history
                .entry((holder.into(), object.clone()))
                .or_insert_with(|| vec![before])
                .push(after);
        }
        for (offer, user) in at_risk {
            if !self.keeps_relations(&user, &offer) {
                let relations = self
                    .records
                    .get_mut(&offer)
                    .into_iter()
                    .flat_map(|record| &mut record.relations);
                relations
                    .filter(|relation| relation.user == user)
                    .for_each(|relation| relation.suspended = true);
            }
        }
    }

    fn relations_at_risk(
        &self,
        holder: &str,
        object: &Object,
        before: Option<Level>,
        after: Option<Level>,
    ) -> Vec<(Object, String)> {
        match (self.version, object) {
            (Version::Jaas, _) if after >= before => Vec::new(),
            (Version::Jaas, Object::Offer(_)) => self.consumers([object].into_iter()),
            (Version::Jaas, Object::Group(_) | Object::Role(_)) => {
                self.consumers(self.all("offer"))
            }
            (_, Object::Offer(_)) if before.is_some() => vec![(object.clone(), holder.into())],
            _ => Vec::new(),
        }
    }

    fn consumers<'a>(&self, offers: impl Iterator<Item = &'a Object>) -> Vec<(Object, String)> {
        offers
            .flat_map(|offer| {
                self.relations(offer)
                    .iter()
                    .map(|relation| (offer.clone(), relation.user.clone()))
            })
            .filter(|(offer, user)| self.keeps_relations(user, offer))
            .collect()
    }

    fn keeps_relations(&self, user: &str, offer: &Object) -> bool {
        let level = if self.version == Version::Jaas {
            self.inherited(user, offer)
        } else {
            self.stored(user, offer)
        };
        level >= Some(Level::Consume) || self.is_implicit_admin(user, offer)
    }

    /// The key for a user, `group:NAME` or `role:NAME` that is to hold access. A local user must exist.
    pub fn admit(&mut self, holder: &str) -> Result<String, String> {
        if let Some(set) = Object::from_holder(holder) {
            return if self.contains(&set) {
                Ok(holder.into())
            } else {
                Err(format!("there is no {set}"))
            };
        }
        let name =
            names::user(holder).ok_or_else(|| format!("{holder:?} is not a valid user name"))?;
        if names::is_external(name) || self.version == Version::Jaas {
            self.remember(name);
        }
        let key = self.key(name);
        if self.users.contains_key(&key) {
            Ok(key)
        } else {
            Err(format!("there is no user {name:?}"))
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
        let parse = |name| {
            object
                .level_named(self.version, name)
                .ok_or(format!("{object} has no level {name:?}"))
        };
        let level = level.map(parse).transpose()?;
        let holder = self.admit(holder)?;
        self.set(&holder, object, level);
        Ok(())
    }
}
