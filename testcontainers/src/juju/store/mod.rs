//! What a controller stores: users, objects, and each holder's levels on each object.
//!
//! A holder is a user or, in JAAS, a group or role. It goes by a key: see [`Store::key`] and
//! [`Object::as_holder`]. `effective` works out the access that follows from what is stored, and
//! `changes` is the one way to change a level. `objects` adds and removes objects, and `hosting` says
//! which contains which.

mod changes;
mod effective;
mod hosting;
mod objects;

use std::collections::{BTreeMap, BTreeSet};

use super::level::Level;
use super::logins::Logins;
use super::names;
use super::ssh::SshKey;
use super::tuples::Tuple;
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

/// A user or service account.
#[derive(Clone, Default)]
pub(super) struct User {
    /// The name as it was first typed. The user's key may be folded to lower case.
    pub name: String,
    /// The name before JAAS rewrote it, which is the one that its identity provider knows.
    pub original_name: String,
    pub display_name: String,
    pub password: Option<String>,
    pub disabled: bool,
    /// Juju keeps a removed user's record.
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

/// What a seed says about a model, apart from access.
#[derive(Clone, Default)]
pub(super) struct ModelSettings {
    pub broken_credential: bool,
    pub offer_listing_fails: bool,
    pub ssh_keys: Vec<SshKey>,
}

/// All that is stored about one object.
#[derive(Clone, Default)]
struct Record {
    uuid: String,
    /// A holder has one level in Juju, and any number in JAAS. No set is empty.
    grants: BTreeMap<String, BTreeSet<Level>>,
    relations: Vec<Relation>,
    /// The controller behind JAAS that a model or cloud is on.
    backing_controller: Option<Object>,
}

/// Whose level on what a history is about.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct HistoryKey {
    pub holder: String,
    pub object: Object,
}

/// A holder's highest stored level on some object.
pub(super) struct HeldLevel<'a> {
    pub holder: &'a str,
    pub level: Level,
}

/// The state of one controller.
#[derive(Clone)]
pub(super) struct Store {
    pub version: Version,
    pub settings: Settings,
    pub users: BTreeMap<String, User>,
    /// Every value that a level has had, for those that have changed.
    pub history: BTreeMap<HistoryKey, Vec<Option<Level>>>,
    pub model_settings: BTreeMap<Object, ModelSettings>,
    /// The backing controllers that JAAS cannot reach.
    pub down: BTreeSet<Object>,
    /// JAAS tuples that name something that has gone, with their tags by UUID.
    pub stale_tuples: BTreeSet<Tuple>,
    pub logins: Logins,
    records: BTreeMap<Object, Record>,
    by_uuid: BTreeMap<String, Object>,
    objects_made: u64,
    /// How many times offers have been listed.
    pub offer_listings: usize,
}

impl Store {
    pub fn new(version: Version, settings: Settings) -> Self {
        let mut store = Self {
            version,
            settings,
            users: BTreeMap::new(),
            history: BTreeMap::new(),
            model_settings: BTreeMap::new(),
            down: BTreeSet::new(),
            stale_tuples: BTreeSet::new(),
            logins: Logins::default(),
            records: BTreeMap::new(),
            by_uuid: BTreeMap::new(),
            objects_made: 0,
            offer_listings: 0,
        };
        store.create(Object::Controller);
        store
    }

    /// The key under which a user, group or role is stored.
    pub fn key(&self, name: &str) -> String {
        let name = name.strip_suffix("@local").unwrap_or(name);
        if self.version.is_before_4_0() {
            name.to_lowercase()
        } else {
            name.to_owned()
        }
    }

    /// The user with this key, unless it was removed.
    pub fn user(&self, key: &str) -> Option<&User> {
        self.users.get(key).filter(|user| !user.removed)
    }

    pub fn is_disabled(&self, key: &str) -> bool {
        self.user(key).is_some_and(|user| user.disabled)
    }

    /// The user's display name, which is empty if there is no such user.
    pub fn display_name(&self, key: &str) -> &str {
        match self.user(key) {
            Some(user) => &user.display_name,
            None => "",
        }
    }

    /// Records a name that needs no account, keeping the spelling in which it first appeared.
    pub fn ensure_user(&mut self, name: &str) {
        self.users.entry(self.key(name)).or_insert_with(|| User {
            name: name.into(),
            ..User::default()
        });
    }

    pub fn contains(&self, object: &Object) -> bool {
        self.records.contains_key(object)
    }

    /// The object's UUID, which is empty if there is no such object.
    pub fn uuid(&self, object: &Object) -> &str {
        match self.records.get(object) {
            Some(record) => &record.uuid,
            None => "",
        }
    }

    pub fn with_uuid(&self, uuid: &str) -> Option<&Object> {
        self.by_uuid.get(uuid)
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.records.keys()
    }

    /// The objects in order of UUID, from this one on.
    pub fn objects_from_uuid(&self, uuid: &str) -> impl Iterator<Item = &Object> {
        let later = self.by_uuid.range(uuid.to_owned()..);
        later.map(|(_, object)| object)
    }

    /// The objects of one kind, as [`Object::kind`] spells it, in order of name.
    pub fn all(&self, kind: &'static str) -> impl Iterator<Item = &Object> {
        self.objects().filter(move |object| object.kind() == kind)
    }

    pub fn relations(&self, offer: &Object) -> &[Relation] {
        match self.records.get(offer) {
            Some(record) => &record.relations,
            None => &[],
        }
    }

    /// Adds a live relation to an offer, without checking the user's access.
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
    pub fn grants(&self, object: &Object) -> Vec<HeldLevel<'_>> {
        let mut grants = Vec::new();
        if let Some(record) = self.records.get(object) {
            for (holder, levels) in &record.grants {
                if let Some(&level) = levels.last() {
                    grants.push(HeldLevel { holder, level });
                }
            }
        }
        grants
    }

    /// Every level stored for a holder.
    pub fn levels(&self, holder: &str, object: &Object) -> BTreeSet<Level> {
        let Some(record) = self.records.get(object) else {
            return BTreeSet::new();
        };
        record.grants.get(holder).cloned().unwrap_or_default()
    }

    /// The highest level stored for a holder, with nothing inherited.
    pub fn stored_level(&self, holder: &str, object: &Object) -> Option<Level> {
        self.records
            .get(object)?
            .grants
            .get(holder)?
            .last()
            .copied()
    }

    /// The key for a user, `group:NAME` or `role:NAME` that is to hold access. A local user must
    /// exist; any other user is recorded on first mention.
    pub fn holder_key(&mut self, holder: &str) -> Result<String, String> {
        if let Some(group_or_role) = Object::from_holder(holder) {
            return if self.contains(&group_or_role) {
                Ok(holder.into())
            } else {
                Err(format!("there is no {group_or_role}"))
            };
        }
        let name =
            names::user(holder).ok_or_else(|| format!("{holder:?} is not a valid user name"))?;
        if names::is_external(name) || self.version == Version::Jaas {
            self.ensure_user(name);
        }
        let key = self.key(name);
        if self.users.contains_key(&key) {
            Ok(key)
        } else {
            Err(format!("there is no user {name:?}"))
        }
    }
}
