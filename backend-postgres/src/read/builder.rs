//! The state and the facts while a read fills them in.
//!
//! Rows name roles and objects by oid, and the state names them by id. The builder knows which is
//! which. Each module of the read adds the methods for its own rows.

use std::collections::BTreeSet;

use regrant_core::Result;
use regrant_core::backend::{ObjectId, PrincipalId, Snapshot, State, some_of};
use rustc_hash::{FxHashMap, FxHashSet};

use super::closed_catalogs::ClosedCatalogs;
use super::{QueryResult, ReadContext, StoredPasswords};
use crate::facts::{ClosedTo, Facts};
use crate::role_settings::digest_custom_settings;

/// The oid of the bootstrap superuser, which owns the system's objects.
pub(super) const BOOTSTRAP_SUPERUSER: u32 = 10;

// The catalogs' own oids, which are the same on every server.
pub(super) const PG_CLASS: u32 = 1259;
pub(super) const PG_DATABASE: u32 = 1262;
pub(super) const PG_FOREIGN_DATA_WRAPPER: u32 = 2328;
pub(super) const PG_FOREIGN_SERVER: u32 = 1417;
pub(super) const PG_LANGUAGE: u32 = 2612;
pub(super) const PG_NAMESPACE: u32 = 2615;
pub(super) const PG_PROC: u32 = 1255;
pub(super) const PG_TYPE: u32 = 1247;

/// An object as `pg_depend` names it. An oid is unique only within its catalog.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ObjectAddress {
    pub catalog: u32,
    pub oid: u32,
}

impl ObjectAddress {
    pub fn new(catalog: u32, oid: u32) -> Self {
        Self { catalog, oid }
    }

    /// Of a table, a view or a sequence.
    pub fn relation(oid: u32) -> Self {
        Self::new(PG_CLASS, oid)
    }

    /// From a row's columns `catalog` and `oid`.
    pub fn from_row(row: &tokio_postgres::Row) -> QueryResult<Self> {
        Ok(Self::new(row.try_get("catalog")?, row.try_get("oid")?))
    }
}

/// What a read has found so far.
pub(super) struct Builder {
    pub state: State,
    pub facts: Facts,
    pub passwords: StoredPasswords,
    /// Each role by its oid. PUBLIC has the oid 0.
    pub role_ids: FxHashMap<u32, PrincipalId>,
    /// Every database, and of the database at hand its schemas and the objects in `referenced`.
    pub object_ids: FxHashMap<ObjectAddress, ObjectId>,
    /// The objects of the database at hand that another row refers to. There can be millions of
    /// objects, and only these need an entry in `object_ids`.
    pub referenced: FxHashSet<ObjectAddress>,
    /// The databases that the login cannot connect to.
    pub closed_databases: FxHashMap<ObjectId, ClosedTo>,
    /// The catalogs that the login may not read from the configured database.
    pub closed_catalogs: ClosedCatalogs,
    /// What a later version of the server has and this release does not know, in words.
    pub unknown_features: BTreeSet<String>,
}

impl Builder {
    pub fn new(state: State, facts: Facts, closed_catalogs: ClosedCatalogs) -> Self {
        Self {
            passwords: StoredPasswords {
                hashing: facts.hashing,
                hashes: None,
            },
            state,
            facts,
            role_ids: FxHashMap::default(),
            object_ids: FxHashMap::default(),
            referenced: FxHashSet::default(),
            closed_databases: FxHashMap::default(),
            closed_catalogs,
            unknown_features: BTreeSet::new(),
        }
    }

    /// The role with this oid. Other databases are read later than the roles, so one of them may
    /// refer to a role that was created meanwhile. That gets a name such as `(role 16401)`.
    pub fn role(&mut self, oid: u32) -> PrincipalId {
        let known = self.role_ids.entry(oid);
        *known.or_insert_with(|| self.state.intern(&format!("(role {oid})")))
    }

    /// The roles with these oids.
    pub fn roles(&mut self, oids: Vec<u32>) -> Vec<PrincipalId> {
        oids.into_iter().map(|oid| self.role(oid)).collect()
    }

    /// The object at `address`, if it was read and is in `object_ids`.
    pub fn object(&self, address: ObjectAddress) -> Option<ObjectId> {
        self.object_ids.get(&address).copied()
    }

    pub fn database(&self, oid: u32) -> Option<ObjectId> {
        self.object(ObjectAddress::new(PG_DATABASE, oid))
    }

    pub fn relation(&self, oid: u32) -> Option<ObjectId> {
        self.object(ObjectAddress::relation(oid))
    }

    /// Ends a whole read. The stored passwords are compared here, and then forgotten.
    pub fn finish(mut self, read: ReadContext<'_>) -> Result<Snapshot<Facts>> {
        self.passwords.compare(read, &self.state, &mut self.facts)?;
        if !self.facts.invalid_names.is_empty() {
            let names = some_of(&self.facts.invalid_names, 5);
            self.state.blind_spots.push(format!(
                "no statement can name what is not valid in the database's encoding: {names}"
            ));
        }
        if self.facts.inventory.is_some() {
            digest_custom_settings(&mut self.state);
        }
        Ok(Snapshot::new(self.state, self.facts))
    }
}
