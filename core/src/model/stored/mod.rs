//! A state as a snapshot's file has it.
//!
//! These types are format 1, which every later release must open. So no field is ever renamed or
//! removed, and a new one has a default that means "this was not read". Kinds and privileges are
//! written by name, since their numbers change whenever a backend learns a new one. An id is a
//! position in the list of principals or of objects.

mod access;
mod names;
mod objects;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::access::{StoredDependencies, StoredHidden, StoredImplied, StoredRowSecurity};
use self::names::{KnownKind, NameReader};
use self::objects::StoredObjects;
use super::partitions::StoredPartitions;
use super::{
    Identity, Membership, ObjectId, Principal, PrincipalId, Renumbering, Sessions, State,
    Vocabulary, damaged_snapshot,
};
use crate::error::Result;

/// A [`State`] without its vocabulary and its indexes.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredState {
    description: String,
    identity: Identity,
    /// What the release that wrote it knew, and so looked for.
    kinds: Vec<KnownKind>,
    login: Option<PrincipalId>,
    reader: Option<PrincipalId>,
    everyone: Option<PrincipalId>,
    default_database: Option<ObjectId>,
    principals: Vec<Principal>,
    memberships: Vec<Membership>,
    objects: StoredObjects,
    implied: Vec<StoredImplied>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    also_within: BTreeMap<ObjectId, Vec<ObjectId>>,
    owner_follows: BTreeMap<ObjectId, ObjectId>,
    partitions: StoredPartitions,
    dependencies: StoredDependencies,
    row_security: Vec<StoredRowSecurity>,
    open_sessions: Option<BTreeMap<PrincipalId, Sessions>>,
    signatures: BTreeMap<ObjectId, BTreeMap<String, String>>,
    blind_spots: Vec<String>,
    hidden: Vec<StoredHidden>,
}

impl StoredState {
    pub fn new(state: &State) -> Self {
        // Each field is named, so that a new one cannot be forgotten here.
        let State {
            vocabulary,
            description,
            identity,
            login,
            reader,
            everyone,
            default_database,
            memberships,
            implied,
            also_within,
            owner_follows,
            partitions,
            dependencies,
            row_security,
            open_sessions,
            signatures,
            blind_spots,
            hidden,
            principals,
            principal_ids: _,
            objects: _,
            children: _,
            by_name: _,
            acls: _,
        } = state;
        let mut stored = Self {
            description: description.clone(),
            identity: identity.clone(),
            kinds: vocabulary.kinds.iter().map(KnownKind::new).collect(),
            login: *login,
            reader: *reader,
            everyone: *everyone,
            default_database: *default_database,
            principals: principals
                .iter()
                .map(|each| Principal::clone(each))
                .collect(),
            memberships: memberships.clone(),
            objects: StoredObjects::new(state),
            implied: Vec::new(),
            also_within: also_within.clone(),
            owner_follows: owner_follows.clone(),
            partitions: partitions.stored(),
            dependencies: StoredDependencies::new(state, dependencies),
            row_security: Vec::new(),
            open_sessions: open_sessions.clone(),
            signatures: signatures.clone(),
            blind_spots: blind_spots.clone(),
            hidden: Vec::new(),
        };
        for implied in implied {
            stored.implied.push(StoredImplied::new(vocabulary, implied));
        }
        for (&table, security) in row_security {
            let security = StoredRowSecurity::new(state, table, security);
            stored.row_security.push(security);
        }
        for hidden in hidden {
            stored.hidden.push(StoredHidden::new(vocabulary, hidden));
        }
        stored
    }

    /// Refuses one that could not be restored for its size.
    pub fn check_size(&self) -> Result<()> {
        self.objects.check_size()
    }

    /// The state that was stored, in the words of `vocabulary`.
    pub fn restore(self, vocabulary: &Vocabulary) -> Result<State> {
        let mut names = NameReader::new(vocabulary, &self.kinds);
        let mut state = State::new(names.vocabulary.clone());
        for (index, principal) in self.principals.into_iter().enumerate() {
            let id = state.intern(&principal.name);
            if id.index() != index {
                return Err(damaged_snapshot("it holds a role twice"));
            }
            *state.principal_mut(id) = principal;
        }
        self.objects.add_to(&mut state, &mut names)?;

        // Ids go into this as they stand, and are checked as they are copied from it.
        let mut details = State::new(names.vocabulary.clone());
        details.description = self.description;
        details.identity = self.identity;
        details.login = self.login;
        details.reader = self.reader;
        details.everyone = self.everyone;
        details.default_database = self.default_database;
        details.memberships = self.memberships;
        details.also_within = self.also_within;
        details.owner_follows = self.owner_follows;
        details.partitions = self.partitions.restore();
        details.dependencies = Arc::new(self.dependencies.restore(&state, &mut names)?);
        details.open_sessions = self.open_sessions;
        details.signatures = self.signatures;
        details.blind_spots = self.blind_spots;
        for implied in self.implied {
            details.implied.extend(implied.restore(&mut names));
        }
        for security in self.row_security {
            let table = security.table;
            let security = security.restore(&state, &mut names)?;
            details.row_security.insert(table, security);
        }
        for hidden in self.hidden {
            details.hidden.extend(hidden.restore(&names));
        }
        let ids = Renumbering::unchanged(&state);
        state.copy_details(&details, &ids)?;
        names.add_blind_spots(&mut state);
        Ok(state)
    }
}

#[cfg(test)]
mod tests;
