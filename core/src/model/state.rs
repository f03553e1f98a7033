//! Who holds what in one system at one moment.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::HashTable;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

use super::{
    AclId, Attributes, Dependencies, Entry, Hidden, Implied, Kind, KindId, Membership, Object,
    ObjectId, Origin, Partitions, Presence, Principal, PrincipalId, PrincipalKind, Privileges,
    RowSecurity, Sessions, Vocabulary,
};

/// Who holds what in one system, as a backend read it or as it will be after some changes.
///
/// Names are interned, and objects with the same grants share one list of entries, so that the
/// diff judges each list once however many objects have it.
///
/// ```
/// use std::sync::Arc;
/// use regrant_core::backend::{Entry, Kind, KindId, Object, Place, State, Vocabulary};
///
/// const QUEUE: KindId = KindId(0);
/// let mut vocabulary = Vocabulary::default();
/// vocabulary.kinds.push(Kind::new("queue", "queues", Place::Top, &["send", "receive"]));
/// let send = vocabulary.kind(QUEUE).set(&["send"]);
///
/// let mut state = State::new(Arc::new(vocabulary));
/// let api = state.add_principal("api");
/// let mut queue = Object::new(QUEUE, None, "orders");
/// queue.acl = state.add_acl(vec![Entry::new(api, send)]);
/// let queue = state.add_object(queue);
///
/// assert_eq!(state.describe(queue), "queue orders");
/// assert_eq!(state.entries(queue)[0].grantee, api);
/// ```
#[derive(Clone, Debug)]
pub struct State {
    /// The system's vocabulary, as this server has it.
    pub vocabulary: Arc<Vocabulary>,
    /// What the server is, for people: "Product 17, database shop".
    pub description: String,
    /// What tells this server from any other.
    pub identity: Identity,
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
    /// Objects that lie in further containers besides their parent, as one does that several
    /// servers host. Those must have been added before it, and count for [`Implied::Within`] alone.
    pub also_within: BTreeMap<ObjectId, Vec<ObjectId>>,
    /// Objects that always have another's owner, each with that other.
    pub owner_follows: BTreeMap<ObjectId, ObjectId>,
    /// Which tables are partitions of which.
    pub partitions: Partitions,
    /// What views and routines do to other objects. No change alters it, so copies share it.
    pub dependencies: Arc<Dependencies>,
    /// The tables that have row security enabled.
    pub row_security: BTreeMap<ObjectId, RowSecurity>,
    /// The connections that each login has open. `None` in a system where they cannot be ended.
    pub open_sessions: Option<BTreeMap<PrincipalId, Sessions>>,
    /// By database, the server's spelling of each signature that the policy spells otherwise.
    pub signatures: BTreeMap<ObjectId, BTreeMap<String, String>>,
    /// What could not be read, or has no words in a policy, a sentence each.
    pub blind_spots: Vec<String>,
    /// The blind spots that keep a run from vouching for a `forbid` or a removal.
    /// [`State::hide`] adds one.
    pub hidden: Vec<Hidden>,
    // A plan holds several copies of a state. They share each principal, and the list of objects,
    // until one of them changes it.
    pub(super) principals: Vec<Arc<Principal>>,
    pub(super) principal_ids: FxHashMap<Arc<str>, PrincipalId>,
    pub(super) objects: Arc<Vec<Object>>,
    pub(super) children: FxHashMap<Option<ObjectId>, Vec<ObjectId>>,
    /// Objects by their parent and name.
    pub(super) by_name: HashTable<ObjectId>,
    pub(super) acls: IndexSet<Box<[Entry]>, FxBuildHasher>,
}

/// What tells one server from any other. A saved plan is tied to it, and so is a policy that
/// states it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Identity {
    /// The identity as policies and plans write it.
    pub text: String,
    /// Where `text` comes from.
    pub source: IdentitySource,
    /// What plans that release 0.1 saved call this server, if not `text`.
    pub in_earlier_plans: Option<String>,
    /// What all targets that share these principals have in common, if `text` also tells those
    /// apart, as it does two databases of one cluster.
    pub cluster: Option<String>,
}

/// Where an identity comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum IdentitySource {
    /// The server gave it, so it is the same however the host is spelled.
    #[default]
    Server,
    /// The login may not read it, so it is only the address that was connected to.
    Address,
}

impl State {
    /// An empty state.
    pub fn new(vocabulary: Arc<Vocabulary>) -> Self {
        Self {
            vocabulary,
            description: String::new(),
            identity: Identity::default(),
            login: None,
            reader: None,
            everyone: None,
            default_database: None,
            memberships: Vec::new(),
            implied: Vec::new(),
            also_within: BTreeMap::new(),
            owner_follows: BTreeMap::new(),
            partitions: Partitions::default(),
            dependencies: Arc::default(),
            row_security: BTreeMap::new(),
            open_sessions: None,
            signatures: BTreeMap::new(),
            blind_spots: Vec::new(),
            hidden: Vec::new(),
            principals: Vec::new(),
            principal_ids: FxHashMap::default(),
            objects: Arc::default(),
            children: FxHashMap::default(),
            by_name: HashTable::new(),
            // The default `AclId` is the empty list.
            acls: IndexSet::from_iter([Box::default()]),
        }
    }

    /// Records a blind spot that a login with more rights would not have. What no login could
    /// ever see belongs in [`State::blind_spots`] alone.
    pub fn hide(&mut self, hidden: Hidden) {
        self.blind_spots.push(hidden.blind_spot.clone());
        self.hidden.push(hidden);
    }

    /// The dependencies, to be filled in.
    pub fn dependencies_mut(&mut self) -> &mut Dependencies {
        Arc::make_mut(&mut self.dependencies)
    }

    /// The connections that the principal has open, as far as is known.
    pub fn sessions_of(&self, id: PrincipalId) -> Sessions {
        match &self.open_sessions {
            Some(sessions) => sessions.get(&id).copied().unwrap_or_default(),
            None => Sessions::default(),
        }
    }

    /// The id for the name of a principal. A name that is new to the state does not exist.
    pub fn intern(&mut self, name: &str) -> PrincipalId {
        if let Some(id) = self.find_principal(name) {
            return id;
        }
        let id = PrincipalId(self.principals.len() as u32);
        let name = Arc::<str>::from(name);
        self.principal_ids.insert(name.clone(), id);
        self.principals.push(Arc::new(Principal {
            name,
            exists: false,
            kind: PrincipalKind::Role,
            origin: Origin::Ordinary,
            attributes: Attributes::new(),
        }));
        id
    }

    /// Records that the principal called `name` exists.
    pub fn add_principal(&mut self, name: &str) -> PrincipalId {
        let id = self.intern(name);
        self.principal_mut(id).exists = true;
        id
    }

    /// The principal called `name`, if it exists or was interned.
    pub fn find_principal(&self, name: &str) -> Option<PrincipalId> {
        self.principal_ids.get(name).copied()
    }

    /// The principal at `id`.
    pub fn principal(&self, id: PrincipalId) -> &Principal {
        &self.principals[id.index()]
    }

    /// The principal at `id`, to be filled in. Its name must not change.
    pub fn principal_mut(&mut self, id: PrincipalId) -> &mut Principal {
        Arc::make_mut(&mut self.principals[id.index()])
    }

    /// The name of the principal at `id`.
    pub fn name(&self, id: PrincipalId) -> &str {
        &self.principal(id).name
    }

    /// Every principal that exists or was interned.
    pub fn principals(&self) -> impl ExactSizeIterator<Item = (PrincipalId, &Principal)> {
        let ids = (0..self.principals.len() as u32).map(PrincipalId);
        ids.zip(self.principals.iter().map(Arc::as_ref))
    }

    /// Whether the role holds something on every object of some kind.
    pub(crate) fn holds_everywhere(&self, role: PrincipalId) -> bool {
        self.implied
            .iter()
            .any(|implied| matches!(*implied, Implied::Everywhere { holder, .. } if holder == role))
    }

    /// Stores a list of entries, joining those that differ only in their privileges.
    pub fn add_acl(&mut self, mut entries: Vec<Entry>) -> AclId {
        entries.retain(|entry| !entry.privileges.is_empty());
        entries.sort_unstable();
        entries.dedup_by(merge_if_same_grant);
        let (index, _) = self.acls.insert_full(entries.into());
        AclId(index as u32)
    }

    /// The list at `id`, ordered by grantee.
    pub(crate) fn acl(&self, id: AclId) -> &[Entry] {
        &self.acls[id.0 as usize]
    }

    /// The entries on an object.
    pub fn entries(&self, object: ObjectId) -> &[Entry] {
        self.acl(self.object(object).acl)
    }

    /// The entries of one grantee on an object.
    pub fn entries_of(&self, object: ObjectId, grantee: PrincipalId) -> &[Entry] {
        self.entries_in(self.object(object).acl, grantee)
    }

    /// The entries of one grantee in the list at `id`.
    pub(super) fn entries_in(&self, id: AclId, grantee: PrincipalId) -> &[Entry] {
        let entries = self.acl(id);
        let start = entries.partition_point(|entry| entry.grantee < grantee);
        let end = entries.partition_point(|entry| entry.grantee <= grantee);
        &entries[start..end]
    }

    /// The entries on an object, and one for what each role holds on it without any: by an
    /// inherited grant, or on every object of its kind.
    pub fn entries_with_implied(&self, object: ObjectId) -> Vec<Entry> {
        let mut entries = self.entries(object).to_vec();
        for implied in &self.implied {
            if let Implied::Everywhere {
                holder,
                kind,
                privileges,
            } = *implied
                && kind == self.object(object).kind
            {
                entries.push(Entry::new(holder, privileges));
            }
        }
        for inherited in self.inherited_by(object) {
            for entry in self.entries(inherited) {
                let privileges = self.translate(entry.privileges, inherited, object);
                entries.push(Entry::new(entry.grantee, privileges));
            }
        }
        entries
    }

    /// `privileges` on the object `from` as those of the same names on `to`: a table's on a column,
    /// or the reverse.
    pub(crate) fn translate(
        &self,
        privileges: Privileges,
        from: ObjectId,
        to: ObjectId,
    ) -> Privileges {
        let mut translated = Privileges::NONE;
        for name in self.kind(from).names(privileges) {
            if let Some(privilege) = self.kind(to).find(name) {
                translated |= privilege;
            }
        }
        translated
    }

    /// Adds an object. Its parent must have been added before.
    pub fn add_object(&mut self, object: Object) -> ObjectId {
        let id = ObjectId(self.objects.len() as u32);
        self.children.entry(object.parent).or_default().push(id);
        let hash = name_hash(object.parent, object.name());
        Arc::make_mut(&mut self.objects).push(object);
        self.by_name.insert_unique(hash, id, hasher(&self.objects));
        id
    }

    /// Makes room for `additional` objects at once.
    pub fn reserve(&mut self, additional: usize) {
        Arc::make_mut(&mut self.objects).reserve(additional);
        self.by_name.reserve(additional, hasher(&self.objects));
    }

    /// The object at `id`.
    pub fn object(&self, id: ObjectId) -> &Object {
        &self.objects[id.index()]
    }

    /// The object at `id`, to be filled in. Its parent must not change.
    pub fn object_mut(&mut self, id: ObjectId) -> &mut Object {
        &mut Arc::make_mut(&mut self.objects)[id.index()]
    }

    /// The kind of the object at `id`.
    pub fn kind(&self, id: ObjectId) -> &Kind {
        self.vocabulary.kind(self.object(id).kind)
    }

    /// Every object, each after its parent.
    pub fn objects(&self) -> impl ExactSizeIterator<Item = (ObjectId, &Object)> {
        let ids = (0..self.objects.len() as u32).map(ObjectId);
        ids.zip(self.objects.iter())
    }

    /// What lies directly in `parent`, or at the top.
    pub fn children(&self, parent: Option<ObjectId>) -> &[ObjectId] {
        match self.children.get(&parent) {
            Some(children) => children,
            None => &[],
        }
    }

    /// The columns of `table` that the state has.
    pub fn columns(&self, table: ObjectId) -> impl Iterator<Item = ObjectId> + '_ {
        let kind = self.object(table).kind;
        let mut columns: &[ObjectId] = &[];
        if self.vocabulary.column.is_some() && self.vocabulary.lies_beside_tables(kind) {
            columns = self.children(Some(table));
        }
        columns.iter().copied()
    }

    /// The object's table if it is a column, and otherwise the object.
    pub(crate) fn table_or_itself(&self, id: ObjectId) -> ObjectId {
        match self.object(id).parent {
            Some(table) if self.is_column(id) => table,
            _ => id,
        }
    }

    /// The objects of any kind called `name` in `parent`.
    pub fn named<'a>(
        &'a self,
        parent: Option<ObjectId>,
        name: &'a str,
    ) -> impl Iterator<Item = ObjectId> + 'a {
        let candidates = self.by_name.iter_hash(name_hash(parent, name));
        candidates.copied().filter(move |&id| {
            let object = self.object(id);
            object.parent == parent && object.name() == name
        })
    }

    /// The object of `kind` called `name` in `parent`.
    pub fn find(&self, parent: Option<ObjectId>, kind: KindId, name: &str) -> Option<ObjectId> {
        self.named(parent, name)
            .find(|&id| self.object(id).kind == kind)
    }

    /// This state's id for the object that has `id` in `other`, another reading of the same system.
    pub fn find_same_object(&self, other: &State, id: ObjectId) -> Option<ObjectId> {
        let sought = other.object(id);
        let parent = match sought.parent {
            Some(parent) => Some(self.find_same_object(other, parent)?),
            None => None,
        };
        for candidate in self.named(parent, sought.name()) {
            let object = self.object(candidate);
            if object.kind != sought.kind || object.signature() != sought.signature() {
                continue;
            }
            // Stand-ins have no name, and differ only in their sort and their creator.
            if (object.is_stand_in() || sought.is_stand_in()) && object.presence != sought.presence
            {
                continue;
            }
            if !sought.is_future() || self.owner_name(candidate) == other.owner_name(id) {
                return Some(candidate);
            }
        }
        None
    }

    /// The name of the object's owner, which for a default is its creator.
    pub(crate) fn owner_name(&self, id: ObjectId) -> Option<&str> {
        Some(self.name(self.object(id).owner?))
    }

    /// The object at `id`, and then each that holds it, from the innermost outward.
    pub fn self_and_containers(&self, id: ObjectId) -> impl Iterator<Item = ObjectId> + '_ {
        std::iter::successors(Some(id), |&id| self.object(id).parent)
    }

    /// Everything that holds the object, from the innermost outward, with what it is
    /// [also within](Self::also_within).
    pub fn all_containers(&self, id: ObjectId) -> impl Iterator<Item = ObjectId> + '_ {
        self.self_and_containers(id).flat_map(|level| {
            let further = self.also_within.get(&level).into_iter().flatten();
            further.copied().chain(self.object(level).parent)
        })
    }

    /// The database that holds the object. A database is not in itself.
    pub fn database_of(&self, id: ObjectId) -> Option<ObjectId> {
        let mut containers = self.self_and_containers(id).skip(1);
        containers.find(|&outer| self.is_database(outer))
    }

    /// Whether the object is, or lies in, a database that another system provides.
    pub fn comes_from_elsewhere(&self, id: ObjectId) -> bool {
        let mut levels = self.self_and_containers(id);
        levels.any(|level| {
            self.is_database(level) && self.object(level).presence == Presence::ExactOnly
        })
    }

    pub(crate) fn is_database(&self, id: ObjectId) -> bool {
        self.vocabulary.is_database(self.object(id).kind)
    }

    pub(crate) fn is_schema(&self, id: ObjectId) -> bool {
        self.vocabulary.is_schema(self.object(id).kind)
    }

    pub(crate) fn is_column(&self, id: ObjectId) -> bool {
        self.vocabulary.is_column(self.object(id).kind)
    }

    /// Whether the object is of a kind that lies in schemas. A database's default for tables is.
    pub(crate) fn is_in_schema(&self, id: ObjectId) -> bool {
        self.vocabulary.is_in_schema(self.object(id).kind)
    }

    /// Whether the object is a routine with the argument types that a policy writes as `written`.
    pub(crate) fn has_signature(&self, id: ObjectId, written: &str) -> bool {
        let mut meant = written;
        if let Some(database) = self.database_of(id)
            && let Some(spellings) = self.signatures.get(&database)
            && let Some(spelling) = spellings.get(written)
        {
            meant = spelling;
        }
        self.object(id).signature() == Some(meant)
    }
}

fn name_hash(parent: Option<ObjectId>, name: &str) -> u64 {
    FxBuildHasher.hash_one((parent, name))
}

/// How the table of names finds an id's hash again when it grows.
fn hasher(objects: &[Object]) -> impl Fn(&ObjectId) -> u64 {
    |id| {
        let object = &objects[id.index()];
        name_hash(object.parent, object.name())
    }
}

fn merge_if_same_grant(next: &mut Entry, kept: &mut Entry) -> bool {
    let is_same = next.grantee == kept.grantee
        && next.grantor == kept.grantor
        && next.is_system_granted == kept.is_system_granted;
    if is_same {
        kept.privileges |= next.privileges;
        kept.grantable |= next.grantable;
    }
    is_same
}
