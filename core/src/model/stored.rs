//! A state in a form that can be serialized, and the checks on the way back.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Dependencies, Entry, Hidden, Identity, Implied, KindId, Membership, Object, ObjectId,
    Partitions, Principal, PrincipalId, RowSecurity, Sessions, State, Vocabulary,
};

/// A [`State`] without its vocabulary and its indexes. An id is a position in one of the lists.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StoredState {
    description: String,
    identity: Identity,
    /// Kinds and privileges are stored by number, and this says what the numbers meant.
    kinds: Vec<StoredKind>,
    login: Option<PrincipalId>,
    reader: Option<PrincipalId>,
    everyone: Option<PrincipalId>,
    default_database: Option<ObjectId>,
    principals: Vec<Principal>,
    memberships: Vec<Membership>,
    acls: Vec<Box<[Entry]>>,
    objects: Vec<Object>,
    implied: Vec<Implied>,
    owner_follows: BTreeMap<ObjectId, ObjectId>,
    partitions: Partitions,
    #[serde(default)]
    dependencies: Arc<Dependencies>,
    #[serde(default)]
    row_security: BTreeMap<ObjectId, RowSecurity>,
    open_sessions: Option<BTreeMap<PrincipalId, Sessions>>,
    signatures: BTreeMap<ObjectId, BTreeMap<String, String>>,
    blind_spots: Vec<String>,
    hidden: Vec<Hidden>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct StoredKind {
    name: String,
    privileges: String,
}

fn kinds_of(vocabulary: &Vocabulary) -> Vec<StoredKind> {
    let mut kinds = Vec::new();
    for kind in &vocabulary.kinds {
        kinds.push(StoredKind {
            name: kind.name.to_owned(),
            privileges: kind.privileges.join(", "),
        });
    }
    kinds
}

impl StoredState {
    pub fn new(state: &State) -> Self {
        Self {
            description: state.description.clone(),
            identity: state.identity.clone(),
            kinds: kinds_of(&state.vocabulary),
            login: state.login,
            reader: state.reader,
            everyone: state.everyone,
            default_database: state.default_database,
            principals: state.principals().map(|(_, each)| each.clone()).collect(),
            memberships: state.memberships.clone(),
            acls: state.acls.iter().cloned().collect(),
            objects: state.objects().map(|(_, each)| each.clone()).collect(),
            implied: state.implied.clone(),
            owner_follows: state.owner_follows.clone(),
            partitions: state.partitions.clone(),
            dependencies: state.dependencies.clone(),
            row_security: state.row_security.clone(),
            open_sessions: state.open_sessions.clone(),
            signatures: state.signatures.clone(),
            blind_spots: state.blind_spots.clone(),
            hidden: state.hidden.clone(),
        }
    }

    /// The state that was stored. The `Err` says why this cannot be one.
    pub fn restore(self, vocabulary: Arc<Vocabulary>) -> Result<State, &'static str> {
        if self.kinds != kinds_of(&vocabulary) {
            return Err("it has other kinds of object or privileges than this release");
        }
        if !self.has_known_ids() {
            return Err("it refers to a role or an object that it does not hold");
        }

        let mut state = State::new(vocabulary);
        for (index, principal) in self.principals.into_iter().enumerate() {
            let id = state.intern(&principal.name);
            if id.index() != index {
                return Err("it holds a role twice");
            }
            *state.principal_mut(id) = principal;
        }
        for (index, entries) in self.acls.into_iter().enumerate() {
            if state.add_acl(entries.into()).0 as usize != index {
                return Err("it holds a list of grants twice");
            }
        }
        state.reserve(self.objects.len());
        for object in self.objects {
            state.add_object(object);
        }

        state.description = self.description;
        state.identity = self.identity;
        state.login = self.login;
        state.reader = self.reader;
        state.everyone = self.everyone;
        state.default_database = self.default_database;
        state.memberships = self.memberships;
        state.implied = self.implied;
        state.owner_follows = self.owner_follows;
        state.partitions = self.partitions;
        state.dependencies = self.dependencies;
        state.row_security = self.row_security;
        state.open_sessions = self.open_sessions;
        state.signatures = self.signatures;
        state.blind_spots = self.blind_spots;
        state.hidden = self.hidden;
        Ok(state)
    }

    /// Whether every id points into its list, and every object follows its parent.
    fn has_known_ids(&self) -> bool {
        for (index, object) in self.objects.iter().enumerate() {
            let follows_parent = object.parent.is_none_or(|parent| parent.index() < index);
            if !follows_parent || object.acl.0 as usize >= self.acls.len() {
                return false;
            }
        }
        let ids = self.ids();
        ids.principals
            .iter()
            .all(|id| id.index() < self.principals.len())
            && ids.objects.iter().all(|id| id.index() < self.objects.len())
            && ids
                .kinds
                .iter()
                .all(|id| usize::from(id.0) < self.kinds.len())
    }

    fn ids(&self) -> Ids {
        let mut ids = Ids::default();
        ids.principals
            .extend([self.login, self.reader, self.everyone].iter().flatten());
        ids.objects.extend(self.default_database);
        for row in &self.memberships {
            ids.principals.extend([row.role, row.member]);
            ids.principals.extend(row.grantor);
        }
        for entry in self.acls.iter().flatten() {
            ids.principals.push(entry.grantee);
            ids.principals.extend(entry.grantor);
        }
        for object in &self.objects {
            ids.kinds.push(object.kind);
            ids.principals.extend(object.owner);
        }
        for implied in &self.implied {
            match *implied {
                Implied::Everywhere { holder, kind, .. } | Implied::StandsIn { holder, kind } => {
                    ids.principals.push(holder);
                    ids.kinds.push(kind);
                }
                Implied::Within { outer, inner, .. } => ids.kinds.extend([outer, inner]),
                Implied::DatabaseOwnerIn(role) => ids.principals.push(role),
                Implied::Administers { holder, role } => ids.principals.extend([holder, role]),
                Implied::OwnerGrantsWithin(container) => ids.objects.push(container),
            }
        }
        for hidden in &self.hidden {
            ids.objects.extend(hidden.container);
            ids.kinds.extend(&hidden.kinds);
        }
        if let Some(sessions) = &self.open_sessions {
            ids.principals.extend(sessions.keys());
        }
        ids.objects.extend(self.owner_follows.keys());
        ids.objects.extend(self.owner_follows.values());
        ids.objects.extend(self.signatures.keys());
        ids.objects.extend(self.partitions.tables());
        ids.objects.extend(self.dependencies.objects());
        for (&table, security) in &self.row_security {
            ids.objects.push(table);
            for policy in security.policies.iter().flatten() {
                ids.principals.extend(&policy.roles);
            }
        }
        ids
    }
}

/// Every id that a stored state uses.
#[derive(Default)]
struct Ids {
    principals: Vec<PrincipalId>,
    objects: Vec<ObjectId>,
    kinds: Vec<KindId>,
}
