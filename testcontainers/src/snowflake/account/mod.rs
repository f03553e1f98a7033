//! The account's state, and what each statement does to it.

mod access;
mod bootstrap;
mod columns;
mod ddl;
mod future;
mod listing;
mod membership;
mod names;
mod ownership;
mod privileges;
mod session;
mod show_grants;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut};

pub use session::Session;

use super::error::Result;
use super::kinds::{DATABASE, Kind, Level};
use super::sql::{Properties, Signature, Write};
use super::{RawGrant, Rows};

const ACCOUNT_LOCATOR: &str = "AB12345";
const OWNERSHIP: &str = "OWNERSHIP";
const USAGE: &str = "USAGE";
const IMPORTED_PRIVILEGES: &str = "IMPORTED PRIVILEGES";

/// An object's place in the arena. It is never reused, so a dropped and re-created role is a different role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id(usize);

const ROOT: Id = Id(0);

/// Namespace, name and argument types.
type Key = (&'static str, String, String);

/// A privilege on an object. Membership is `USAGE` on a role, as Snowflake shows it.
#[derive(Clone, PartialEq, Eq)]
struct Grant {
    privilege: String,
    grantee: Id,
    /// `None` if the system made it, and then nothing revokes it.
    grantor: Option<Id>,
    option: bool,
}

struct FutureGrant {
    kind: &'static Kind,
    privilege: String,
    grantee: Id,
    option: bool,
}

pub struct Object {
    kind: &'static Kind,
    name: String,
    /// As `SHOW GRANTS` prints it. Kept because large results print it once per row.
    full_name: String,
    parent: Id,
    signature: Option<Signature>,
    properties: Properties,
    dropped: bool,
    owner: Option<Id>,
    children: BTreeMap<Key, Id>,
    grants: Vec<Grant>,
    future_grants: Vec<FutureGrant>,
    /// For a grantee: the objects that it owns or holds a grant on.
    holdings: BTreeSet<Id>,
    /// For a grantee: the roles granted to it.
    roles: BTreeSet<Id>,
    /// For a grantee: the containers in which it has, or once had, a future grant.
    future_containers: BTreeSet<Id>,
}

impl Object {
    fn new(kind: &'static Kind, parent: Id, name: &str) -> Self {
        Self {
            kind,
            name: name.to_owned(),
            full_name: name.to_owned(),
            parent,
            signature: None,
            properties: Properties::new(),
            dropped: false,
            owner: None,
            children: BTreeMap::new(),
            grants: Vec::new(),
            future_grants: Vec::new(),
            holdings: BTreeSet::new(),
            roles: BTreeSet::new(),
            future_containers: BTreeSet::new(),
        }
    }

    fn key(&self) -> Key {
        (
            self.kind.namespace,
            self.name.clone(),
            self.signature
                .as_ref()
                .map(Signature::types)
                .unwrap_or_default(),
        )
    }

    fn has(&self, property: &str) -> bool {
        self.properties.contains_key(property)
    }

    fn is_true(&self, property: &str) -> bool {
        self.properties
            .get(property)
            .is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }
}

pub struct Account {
    objects: Vec<Object>,
    public: Id,
    builtin_routines: Vec<Id>,
    legacy_names: bool,
    row_cap: usize,
    pub raw_grants: Vec<RawGrant>,
}

impl Index<Id> for Account {
    type Output = Object;

    fn index(&self, id: Id) -> &Object {
        &self.objects[id.0]
    }
}

impl IndexMut<Id> for Account {
    fn index_mut(&mut self, id: Id) -> &mut Object {
        &mut self.objects[id.0]
    }
}

impl Account {
    pub fn write(&mut self, session: &mut Session, statement: Write) -> Result<Rows> {
        let actor = self.actor(session)?;
        match statement {
            Write::Create(create) => self.create(&actor, session, create),
            Write::Drop { name, if_exists } => self.drop_named(&actor, &name, if_exists),
            Write::Alter {
                name,
                if_exists,
                change,
            } => self.alter(&actor, &name, if_exists, change),
            Write::Grant(privileges) => self.grant(&actor, &privileges),
            Write::Revoke(privileges) => self.revoke(&actor, &privileges),
            Write::GrantRoles(memberships) => self.grant_roles(&actor, &memberships),
            Write::RevokeRoles(memberships) => self.revoke_roles(&actor, &memberships),
            Write::Transfer {
                target,
                owner,
                current,
            } => self.transfer(&actor, &target, &owner, current),
        }
    }

    fn insert(&mut self, object: Object) -> Id {
        let id = Id(self.objects.len());
        self.objects.push(object);
        self.link(id);
        id
    }

    fn link(&mut self, id: Id) {
        let (parent, key) = (self[id].parent, self[id].key());
        self[parent].children.insert(key, id);
        self.refresh_full_names(id);
    }

    fn unlink(&mut self, id: Id) {
        let (parent, key) = (self[id].parent, self[id].key());
        self[parent].children.remove(&key);
    }

    fn child(&self, parent: Id, kind: &Kind, name: &str, types: &str) -> Option<Id> {
        self[parent]
            .children
            .get(&(kind.namespace, name.to_owned(), types.to_owned()))
            .copied()
    }

    /// Everything at `level` under a container that shares `namespace`, sorted by database, schema and name.
    fn descendants(&self, container: Id, level: Level, namespace: &'static str) -> Vec<Id> {
        let children = |namespace: &'static str| {
            let from = self[container]
                .children
                .range((namespace, String::new(), String::new())..);
            from.take_while(move |(key, _)| key.0 == namespace)
                .map(|(_, id)| *id)
        };
        let next = match (self[container].kind.level, level) {
            (Level::Root, Level::Database | Level::Schema) => "DATABASE",
            (Level::Account, Level::Schema) => "SCHEMA",
            _ => return children(namespace).collect(),
        };
        children(next)
            .flat_map(|child| self.descendants(child, level, namespace))
            .collect()
    }

    /// The object itself, then each container below the account.
    fn lineage(&self, id: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(id), |&id| Some(self[id].parent)).take_while(|&id| id != ROOT)
    }

    fn database_of(&self, id: Id) -> Option<Id> {
        self.lineage(id)
            .last()
            .filter(|&top| self[top].kind == DATABASE)
    }

    /// The database that holds this object, if it comes from a share.
    fn imported_database(&self, id: Id) -> Option<Id> {
        self.database_of(id)
            .filter(|&database| self[database].has("FROM SHARE"))
    }

    fn is_in_managed_schema(&self, id: Id) -> bool {
        self[self[id].parent].has("MANAGED ACCESS")
    }

    /// Adds a row, or the grant option to the row that this grantor already made.
    fn add_grant(&mut self, id: Id, grant: Grant) {
        let grantee = grant.grantee;
        let same = |row: &&mut Grant| {
            row.grantee == grantee
                && row.grantor == grant.grantor
                && row.privilege == grant.privilege
        };
        match self[id].grants.iter_mut().find(same) {
            Some(row) => row.option |= grant.option,
            None => self[id].grants.push(grant),
        }
        self[grantee].holdings.insert(id);
        if self[id].kind.is_role() {
            self[grantee].roles.insert(id);
        }
    }

    fn remove_grants(&mut self, id: Id, doomed: impl Fn(&Grant) -> bool) -> Vec<Grant> {
        let removed: Vec<_> = self[id].grants.extract_if(.., |row| doomed(row)).collect();
        for row in &removed {
            self.reindex(id, row.grantee);
        }
        removed
    }

    fn set_owner(&mut self, id: Id, owner: Option<Id>) {
        if let Some(previous) = std::mem::replace(&mut self[id].owner, owner) {
            self.reindex(id, previous);
        }
        if let Some(owner) = owner {
            self[owner].holdings.insert(id);
        }
    }

    fn reindex(&mut self, id: Id, grantee: Id) {
        if self[id].grants.iter().all(|row| row.grantee != grantee) {
            self[grantee].roles.remove(&id);
            if self[id].owner != Some(grantee) {
                self[grantee].holdings.remove(&id);
            }
        }
    }
}
