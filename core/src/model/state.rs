//! Who holds what in one system at one moment.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::HashTable;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{
    AclId, Attributes, Entry, Hidden, Implied, Kind, KindId, Membership, Object, ObjectId, Origin,
    Partitions, Place, Presence, Principal, PrincipalId, Vocabulary,
};

/// Who holds what in one system, as a backend read it or as it will be after some changes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct State {
    /// The system's vocabulary, as this server has it.
    pub vocabulary: Arc<Vocabulary>,
    /// What the server is, for people: "Product 17, database shop".
    pub description: String,
    /// What tells this server from any other, however its host is spelled. A saved plan is tied to it, and so is a
    /// policy that states it.
    pub identity: String,
    /// Whether the login may not read the identity, so that `identity` is only the address that it connected to.
    pub is_identity_hidden: bool,
    /// What plans that release 0.1 saved call this server, if not `identity`.
    pub earlier_identity: Option<String>,
    /// What all targets that share these principals have in common, if `identity` also tells those apart.
    pub server: Option<String>,
    /// The login in use.
    pub login: Option<PrincipalId>,
    /// The login that read the state, where `login` is another that will apply.
    pub reader: Option<PrincipalId>,
    /// The principal whose access everyone has.
    pub everyone: Option<PrincipalId>,
    /// The database in scope when the policy names none. Without it, all are.
    pub default_database: Option<ObjectId>,
    /// Every membership.
    pub memberships: Vec<Membership>,
    /// Access that no entry shows.
    pub implied: Vec<Implied>,
    /// Objects that always have another's owner, each with that other.
    pub owner_follows: BTreeMap<ObjectId, ObjectId>,
    /// The future objects that also decide who will own what is created.
    pub presets_owner: Vec<ObjectId>,
    /// Which tables are partitions of which.
    pub partitions: Partitions,
    /// How many connections each login has open. `None` in a system where they cannot be ended.
    pub open_sessions: Option<FxHashMap<PrincipalId, usize>>,
    /// When each login's oldest connection was opened, where that can be seen.
    pub oldest_sessions: FxHashMap<PrincipalId, jiff::Timestamp>,
    /// By database, the server's spelling of each signature that the policy spells otherwise.
    pub signatures: BTreeMap<ObjectId, BTreeMap<String, String>>,
    /// What could not be read, or has no words in a policy, a sentence each.
    pub blind_spots: Vec<String>,
    /// The blind spots that keep a run from vouching for a `forbid` or a removal. [`State::hide`] adds one.
    pub hidden: Vec<Hidden>,
    principals: Vec<Principal>,
    principal_ids: FxHashMap<Arc<str>, PrincipalId>,
    objects: Vec<Object>,
    children: FxHashMap<Option<ObjectId>, Vec<ObjectId>>,
    /// Objects by their parent and name.
    index: HashTable<ObjectId>,
    acls: IndexSet<Box<[Entry]>, FxBuildHasher>,
}

fn name_hash(parent: Option<ObjectId>, name: &str) -> u64 {
    FxBuildHasher.hash_one((parent, name))
}

impl State {
    /// An empty state.
    pub fn new(vocabulary: Arc<Vocabulary>) -> Self {
        Self {
            vocabulary,
            description: String::new(),
            identity: String::new(),
            is_identity_hidden: false,
            earlier_identity: None,
            server: None,
            login: None,
            reader: None,
            everyone: None,
            default_database: None,
            memberships: Vec::new(),
            implied: Vec::new(),
            owner_follows: BTreeMap::default(),
            presets_owner: Vec::new(),
            partitions: Partitions::default(),
            open_sessions: None,
            oldest_sessions: FxHashMap::default(),
            signatures: BTreeMap::default(),
            blind_spots: Vec::new(),
            hidden: Vec::new(),
            principals: Vec::new(),
            principal_ids: FxHashMap::default(),
            objects: Vec::new(),
            children: FxHashMap::default(),
            index: HashTable::new(),
            acls: IndexSet::from_iter([Box::default()]),
        }
    }

    /// Records a blind spot that a login with more rights would not have. What no login could ever see belongs in
    /// [`State::blind_spots`] alone.
    pub fn hide(&mut self, hidden: Hidden) {
        self.blind_spots.push(hidden.blind_spot.clone());
        self.hidden.push(hidden);
    }

    /// How many connections the principal has open, as far as is known.
    pub fn sessions_of(&self, id: PrincipalId) -> usize {
        self.open_sessions
            .as_ref()
            .and_then(|sessions| sessions.get(&id))
            .copied()
            .unwrap_or(0)
    }

    /// The principal called `name`. One that is new to the state does not exist.
    pub fn mention(&mut self, name: &str) -> PrincipalId {
        self.find_principal(name).unwrap_or_else(|| {
            let (id, name) = (
                PrincipalId(self.principals.len() as u32),
                Arc::<str>::from(name),
            );
            self.principal_ids.insert(name.clone(), id);
            self.principals.push(Principal {
                name,
                exists: false,
                origin: Origin::Ordinary,
                is_user: false,
                attributes: Attributes::new(),
            });
            id
        })
    }

    /// Records that the principal called `name` exists.
    pub fn add_principal(&mut self, name: &str) -> PrincipalId {
        let id = self.mention(name);
        self.principal_mut(id).exists = true;
        id
    }

    /// The principal called `name`, if it exists or was mentioned.
    pub fn find_principal(&self, name: &str) -> Option<PrincipalId> {
        self.principal_ids.get(name).copied()
    }

    /// The principal at `id`.
    pub fn principal(&self, id: PrincipalId) -> &Principal {
        &self.principals[id.at()]
    }

    /// The principal at `id`, to be filled in. Its name must not change.
    pub fn principal_mut(&mut self, id: PrincipalId) -> &mut Principal {
        &mut self.principals[id.at()]
    }

    /// The name of the principal at `id`.
    pub fn name(&self, id: PrincipalId) -> &str {
        &self.principal(id).name
    }

    /// Every principal that exists or was mentioned.
    pub fn principals(&self) -> impl ExactSizeIterator<Item = (PrincipalId, &Principal)> {
        self.principals
            .iter()
            .enumerate()
            .map(|(at, principal)| (PrincipalId(at as u32), principal))
    }

    /// Stores a list of entries, joining those that differ only in their privileges.
    pub fn add_acl(&mut self, mut entries: Vec<Entry>) -> AclId {
        entries.retain(|entry| !entry.privileges.is_empty());
        entries.sort_unstable();
        entries.dedup_by(|next, kept| {
            let same = (next.grantee, next.grantor, next.is_fixed)
                == (kept.grantee, kept.grantor, kept.is_fixed);
            if same {
                kept.privileges |= next.privileges;
                kept.grantable |= next.grantable;
            }
            same
        });
        AclId(self.acls.insert_full(entries.into()).0 as u32)
    }

    /// The list at `id`, ordered by grantee.
    pub fn acl(&self, id: AclId) -> &[Entry] {
        &self.acls[id.0 as usize]
    }

    /// The entries on an object.
    pub fn entries(&self, object: ObjectId) -> &[Entry] {
        self.acl(self.object(object).acl)
    }

    /// Adds an object. Its parent must have been added before.
    pub fn add_object(&mut self, object: Object) -> ObjectId {
        let id = ObjectId(self.objects.len() as u32);
        self.children.entry(object.parent).or_default().push(id);
        let hash = name_hash(object.parent, object.name());
        self.objects.push(object);
        let objects = &self.objects;
        self.index.insert_unique(hash, id, |other| {
            name_hash(objects[other.at()].parent, objects[other.at()].name())
        });
        id
    }

    /// Makes room for `additional` objects at once.
    pub fn reserve(&mut self, additional: usize) {
        self.objects.reserve(additional);
        let objects = &self.objects;
        self.index.reserve(additional, |other| {
            name_hash(objects[other.at()].parent, objects[other.at()].name())
        });
    }

    /// The object at `id`.
    pub fn object(&self, id: ObjectId) -> &Object {
        &self.objects[id.at()]
    }

    /// The object at `id`, to be filled in. Its parent must not change.
    pub fn object_mut(&mut self, id: ObjectId) -> &mut Object {
        &mut self.objects[id.at()]
    }

    /// The kind of the object at `id`.
    pub fn kind(&self, id: ObjectId) -> &Kind {
        self.vocabulary.kind(self.object(id).kind)
    }

    /// Every object, each after its parent.
    pub fn objects(&self) -> impl ExactSizeIterator<Item = (ObjectId, &Object)> {
        self.objects
            .iter()
            .enumerate()
            .map(|(at, object)| (ObjectId(at as u32), object))
    }

    /// What lies directly in `parent`, or at the top.
    pub fn children(&self, parent: Option<ObjectId>) -> &[ObjectId] {
        self.children.get(&parent).map_or(&[], Vec::as_slice)
    }

    /// The objects of any kind called `name` in `parent`.
    pub fn named<'a>(
        &'a self,
        parent: Option<ObjectId>,
        name: &'a str,
    ) -> impl Iterator<Item = ObjectId> + 'a {
        let is_it = move |id: &ObjectId| {
            self.object(*id).parent == parent && self.object(*id).name() == name
        };
        self.index
            .iter_hash(name_hash(parent, name))
            .copied()
            .filter(is_it)
    }

    /// The object of `kind` called `name` in `parent`.
    pub fn find(&self, parent: Option<ObjectId>, kind: KindId, name: &str) -> Option<ObjectId> {
        self.named(parent, name)
            .find(|&id| self.object(id).kind == kind)
    }

    /// The object that `id` of another reading of the same system is in this one.
    pub fn twin(&self, other: &State, id: ObjectId) -> Option<ObjectId> {
        let object = other.object(id);
        let parent = match object.parent {
            Some(parent) => Some(self.twin(other, parent)?),
            None => None,
        };
        self.named(parent, object.name()).find(|&twin| {
            let twin = self.object(twin);
            let has_its_creator =
                || twin.owner.map(|id| self.name(id)) == object.owner.map(|id| other.name(id));
            (twin.kind, twin.signature()) == (object.kind, object.signature())
                && (!object.is_future() || has_its_creator())
        })
    }

    /// The default for the objects of `kind` that `creator` will make in `container`, if the state has one.
    pub fn find_future(
        &self,
        container: ObjectId,
        kind: KindId,
        creator: Option<PrincipalId>,
    ) -> Option<ObjectId> {
        self.named(Some(container), "")
            .find(|&id| (self.object(id).kind, self.object(id).owner) == (kind, creator))
    }

    /// Like [`State::find_future`], but adds a missing one with what the system gives when nothing is set.
    pub fn future(
        &mut self,
        container: ObjectId,
        kind: KindId,
        creator: Option<PrincipalId>,
    ) -> ObjectId {
        self.find_future(container, kind, creator)
            .unwrap_or_else(|| {
                let mut object = Object::new(kind, Some(container), "");
                (object.owner, object.presence) = (creator, Presence::Future);
                object.acl = self.add_acl(self.unset_future(&object));
                self.add_object(object)
            })
    }

    /// The entries of a future object for which nothing is set.
    pub fn unset_future(&self, future: &Object) -> Vec<Entry> {
        let kind = self.vocabulary.kind(future.kind);
        match (future.owner, future.parent) {
            (Some(creator), Some(container))
                if Some(self.object(container).kind) == self.vocabulary.database =>
            {
                let everyone = self.everyone.filter(|_| !kind.everyone_gets.is_empty());
                everyone
                    .map(|everyone| Entry::new(everyone, kind.everyone_gets))
                    .into_iter()
                    .chain([Entry::new(creator, kind.all)])
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// The object at `id` and then each that holds it.
    pub fn lineage(&self, id: ObjectId) -> impl Iterator<Item = ObjectId> + '_ {
        std::iter::successors(Some(id), |&id| self.object(id).parent)
    }

    /// The database that holds the object. A database is not in itself.
    pub fn database_of(&self, id: ObjectId) -> Option<ObjectId> {
        self.lineage(id)
            .skip(1)
            .find(|&outer| Some(self.object(outer).kind) == self.vocabulary.database)
    }

    /// Whether the object is a routine with the argument types that a policy writes as `written`.
    pub(crate) fn has_signature(&self, id: ObjectId, written: &str) -> bool {
        let meant = self
            .database_of(id)
            .and_then(|database| self.signatures.get(&database)?.get(written));
        self.object(id).signature() == Some(meant.map_or(written, String::as_str))
    }

    /// The name of the database that [`State::path`] leaves out, if it does.
    pub(crate) fn omitted_database(&self, id: ObjectId) -> Option<&str> {
        self.database_of(id)
            .filter(|_| self.vocabulary.names_omit_database)
            .map(|database| self.object(database).name())
    }

    /// The object's name as a policy writes it. A future object's is the pattern for its container.
    pub fn path(&self, id: ObjectId) -> String {
        let (object, vocabulary) = (self.object(id), &self.vocabulary);
        if matches!(self.kind(id).place, Place::Standalone | Place::System) {
            return object.name().to_owned();
        }
        let omitted = usize::from(vocabulary.is_relative(object.kind));
        let mut parts: Vec<_> = self
            .lineage(id)
            .skip(usize::from(object.is_future()))
            .map(|id| vocabulary.spell(self.object(id).name()))
            .collect();
        parts.truncate(parts.len().saturating_sub(omitted));
        parts.reverse();
        if object.is_future() {
            parts.resize(vocabulary.parts(object.kind), "*".into());
        }
        match object.signature() {
            Some(signature) => format!("{}({signature})", parts.join(".")),
            None => parts.join("."),
        }
    }

    /// The object in words: "table public.t1", "future tables sales.* created by migrator".
    pub fn describe(&self, id: ObjectId) -> String {
        let (object, kind) = (self.object(id), self.kind(id));
        match (object.is_future(), object.owner) {
            (true, Some(creator)) => {
                format!(
                    "future {} {} created by {}",
                    kind.plural,
                    self.path(id),
                    self.name(creator)
                )
            }
            (true, None) => format!("future {} {}", kind.plural, self.path(id)),
            (false, _) if kind.place == Place::System => format!("the {}", kind.name),
            (false, _) => format!("{} {}", kind.name, self.path(id)),
        }
    }

    /// Like [`State::describe`], with the database where that is not the default one.
    pub fn describe_fully(&self, id: ObjectId) -> String {
        self.describe(id) + &self.database_suffix(id)
    }

    pub(crate) fn database_suffix(&self, id: ObjectId) -> String {
        match self.omitted_database(id) {
            Some(name) if self.database_of(id) != self.default_database => {
                format!(" in database {name}")
            }
            _ => String::new(),
        }
    }

    /// Several objects of one kind and container in words: "212 tables in sales".
    pub(crate) fn describe_many(&self, first: ObjectId, count: usize) -> String {
        if count == 1 {
            return self.describe_fully(first);
        }
        let (object, plural) = (self.object(first), self.kind(first).plural);
        let container = object.parent.filter(|&parent| {
            Some(parent) != self.database_of(first) || !self.vocabulary.names_omit_database
        });
        let word = if self.kind(first).place == Place::Table {
            "of"
        } else {
            "in"
        };
        let place = container
            .map(|parent| format!(" {word} {}", self.path(parent)))
            .unwrap_or_default();
        format!("{count} {plural}{place}{}", self.database_suffix(first))
    }

    /// The names from the top down to the object, by which objects are put in order.
    pub(crate) fn sort_key(&self, id: Option<ObjectId>) -> Vec<(&str, Option<&str>)> {
        let lineage = id.into_iter().flat_map(|id| self.lineage(id));
        let mut names: Vec<_> = lineage
            .map(|id| (self.object(id).name(), self.object(id).signature()))
            .collect();
        names.reverse();
        names
    }
}
