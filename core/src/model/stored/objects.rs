//! Objects and their grants. Neighbours that differ only in their names are written as one group.

use std::ops::Not;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::names::{NameReader, PrivilegeNames};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{
    AclId, Entry, Kind, KindId, Object, ObjectId, Place, Presence, PrincipalId, Renumbering, State,
    damaged_snapshot,
};

/// No system nests its objects more deeply, and code that walks up from an object may recurse.
const MOST_LEVELS: usize = 8;
/// A plan or a diff holds several copies of each object, but of none that is read only on demand.
const MOST_OBJECTS: usize = 2_000_000;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct StoredObjects {
    acls: Vec<StoredAcl>,
    /// An object's id is its position among the names of all groups.
    groups: Vec<Group>,
}

#[derive(Serialize, Deserialize)]
struct StoredAcl {
    /// The kind whose privileges it has.
    kind: String,
    entries: Vec<StoredEntry>,
}

#[derive(Serialize, Deserialize)]
struct StoredEntry {
    grantee: PrincipalId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    grantor: Option<PrincipalId>,
    #[serde(default, skip_serializing_if = "Not::not")]
    is_system_granted: bool,
    privileges: PrivilegeNames,
    #[serde(default, skip_serializing_if = "PrivilegeNames::is_empty")]
    grantable: PrivilegeNames,
}

#[derive(Serialize, Deserialize)]
struct Group {
    kind: String,
    parent: Option<ObjectId>,
    owner: Option<PrincipalId>,
    /// A position in [`StoredObjects::acls`].
    acl: usize,
    #[serde(default, skip_serializing_if = "is_ordinary")]
    presence: Presence,
    #[serde(default, skip_serializing_if = "Not::not")]
    is_on_demand: bool,
    names: Vec<String>,
    /// One for each name, or none at all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    signatures: Vec<String>,
}

fn is_ordinary(presence: &Presence) -> bool {
    *presence == Presence::Ordinary
}

/// A list of entries means something only together with a kind.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct AclOfKind {
    acl: AclId,
    kind: KindId,
}

fn are_alike(a: &Object, b: &Object) -> bool {
    a.kind == b.kind
        && a.parent == b.parent
        && a.owner == b.owner
        && a.acl == b.acl
        && a.presence == b.presence
        && a.is_on_demand == b.is_on_demand
        && a.signature().is_some() == b.signature().is_some()
}

impl StoredObjects {
    pub fn new(state: &State) -> Self {
        let mut stored = Self::default();
        let mut positions = FxHashMap::default();
        for objects in state.objects.chunk_by(are_alike) {
            let first = &objects[0];
            let kind = state.vocabulary.kind(first.kind);
            let key = AclOfKind {
                acl: first.acl,
                kind: first.kind,
            };
            let acl = *positions.entry(key).or_insert_with(|| {
                stored.acls.push(StoredAcl::new(kind, state.acl(first.acl)));
                stored.acls.len() - 1
            });
            let signatures = objects.iter().filter_map(Object::signature);
            stored.groups.push(Group {
                kind: kind.name.to_owned(),
                parent: first.parent,
                owner: first.owner,
                acl,
                presence: first.presence,
                is_on_demand: first.is_on_demand,
                names: objects.iter().map(|each| each.name().to_owned()).collect(),
                signatures: signatures.map(str::to_owned).collect(),
            });
        }
        stored
    }

    /// Refuses more objects than can be worked on in memory.
    pub fn check_size(&self) -> Result<()> {
        let groups = self.groups.iter().filter(|group| !group.is_on_demand);
        if groups.map(|group| group.names.len()).sum::<usize>() <= MOST_OBJECTS {
            return Ok(());
        }
        let message = format!("a snapshot holds at most {MOST_OBJECTS} objects of one target");
        Err(Error::new(ErrorKind::Input, message).help("work from the live system"))
    }

    /// Adds the objects to `state`, which has its principals and no object yet.
    pub fn add_to(self, state: &mut State, names: &mut NameReader) -> Result<()> {
        self.check_size()?;
        let ids = Renumbering::unchanged(state);
        let mut acls = Vec::new();
        for stored in self.acls {
            let kind = known_kind(names, &stored.kind)?;
            let entries = ids.entries(&stored.restore(kind, names))?;
            let acl = state.add_acl(entries);
            acls.push(AclOfKind { acl, kind });
        }

        state.reserve(self.groups.iter().map(|group| group.names.len()).sum());
        for group in self.groups {
            let kind = known_kind(names, &group.kind)?;
            let acl = match acls.get(group.acl) {
                Some(found) if found.kind == kind => found.acl,
                _ => return Err(damaged_snapshot("it refers to grants that it lacks")),
            };
            if !group.can_lie_in_parent(kind, state) {
                return Err(damaged_snapshot("an object is not in its container"));
            }
            if !group.signatures.is_empty() && group.signatures.len() != group.names.len() {
                return Err(damaged_snapshot("a routine lacks its argument types"));
            }
            let owner = ids.optional_principal(group.owner)?;
            for (index, name) in group.names.iter().enumerate() {
                let mut object = Object::new(kind, group.parent, name);
                if let Some(signature) = group.signatures.get(index) {
                    object = object.with_signature(signature);
                }
                object.owner = owner;
                object.acl = acl;
                object.presence = group.presence;
                object.is_on_demand = group.is_on_demand;
                state.add_object(object);
            }
        }
        Ok(())
    }
}

fn known_kind(names: &NameReader, name: &str) -> Result<KindId> {
    names.kind(name).ok_or_else(|| {
        let message =
            format!("the snapshot has objects of a kind that this release does not know: {name}");
        Error::new(ErrorKind::Input, message).help("upgrade regrant")
    })
}

impl Group {
    /// Whether the parent has been added, and is of a kind that holds such objects.
    fn can_lie_in_parent(&self, kind: KindId, state: &State) -> bool {
        let vocabulary = &state.vocabulary;
        let place = vocabulary.kind(kind).place;
        let is_inherited = self.presence == Presence::Inherited;
        let is_stand_in =
            is_inherited || matches!(self.presence, Presence::Future | Presence::FutureOwner);
        let Some(parent) = self.parent else {
            return is_inherited || !(is_stand_in || matches!(place, Place::In(_)));
        };
        let Some(holder) = state.objects.get(parent.index()) else {
            return false;
        };
        if holder.is_stand_in() || state.self_and_containers(parent).count() >= MOST_LEVELS {
            return false;
        }
        match place {
            Place::Top => false,
            Place::System | Place::Standalone => !is_stand_in,
            Place::In(_) if is_stand_in => vocabulary.containers(kind).any(|id| id == holder.kind),
            Place::In(_) if vocabulary.is_column(kind) => {
                vocabulary.lies_beside_tables(holder.kind)
            }
            Place::In(container) => holder.kind == container,
        }
    }
}

impl StoredAcl {
    fn new(kind: &Kind, entries: &[Entry]) -> Self {
        let mut stored = Vec::new();
        for entry in entries {
            stored.push(StoredEntry {
                grantee: entry.grantee,
                grantor: entry.grantor,
                is_system_granted: entry.is_system_granted,
                privileges: PrivilegeNames::new(kind, entry.privileges),
                grantable: PrivilegeNames::new(kind, entry.grantable),
            });
        }
        Self {
            kind: kind.name.to_owned(),
            entries: stored,
        }
    }

    fn restore(&self, kind: KindId, names: &mut NameReader) -> Vec<Entry> {
        let mut entries = Vec::new();
        for entry in &self.entries {
            let privileges = names.privileges(kind, &entry.privileges);
            entries.push(Entry {
                grantee: entry.grantee,
                grantor: entry.grantor,
                is_system_granted: entry.is_system_granted,
                privileges,
                grantable: names.privileges(kind, &entry.grantable) & privileges,
            });
        }
        entries
    }
}
