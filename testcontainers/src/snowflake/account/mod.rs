//! The account's state, and what each statement does to it.
//!
//! Everything is an [`Object`] in one tree: the account holds roles, users and databases, a
//! database holds schemas, and so on. A grant is stored on the object that it is on. This file
//! keeps the tree and its indexes in step, and each submodule runs one family of statements.

mod access;
mod bootstrap;
mod columns;
mod ddl;
mod future;
mod listing;
mod login;
mod membership;
mod names;
mod ownership;
mod parameters;
mod privileges;
mod revoke;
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

/// An index into the account's objects. It is never reused, so a dropped and re-created role is a
/// different role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id(usize);

/// The account itself.
const ROOT: Id = Id(0);

/// What tells a container's children apart, in the order in which listings show them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    namespace: &'static str,
    name: String,
    /// Empty for anything but a routine.
    argument_types: String,
}

impl Key {
    fn new(namespace: &'static str, name: &str, argument_types: &str) -> Self {
        Self {
            namespace,
            name: name.to_owned(),
            argument_types: argument_types.to_owned(),
        }
    }
}

/// A privilege on an object. Membership is `USAGE` on a role, as Snowflake shows it.
#[derive(Clone, PartialEq, Eq)]
struct Grant {
    privilege: String,
    grantee: Id,
    /// `None` if the system made it, and then nothing revokes it.
    grantor: Option<Id>,
    grant_option: bool,
}

impl Grant {
    fn is_revocable(&self) -> bool {
        self.grantor.is_some()
    }
}

/// A grant that a database or schema makes on each new object of one kind.
#[derive(Clone)]
struct FutureGrant {
    kind: &'static Kind,
    privilege: String,
    grantee: Id,
    grant_option: bool,
}

/// Anything that has a name: a container, a table, a role or a user.
pub struct Object {
    kind: &'static Kind,
    name: String,
    /// As `SHOW GRANTS` prints it. Kept because large results print it once per row.
    full_name: String,
    parent: Id,
    signature: Option<Signature>,
    properties: Properties,
    /// The statement that created a view or a dynamic table. A rename does not rewrite it.
    definition: Option<String>,
    /// A dropped object stays in the account's list, since a session may still refer to it.
    dropped: bool,
    /// `None` for what Snowflake itself provides.
    owner: Option<Id>,
    children: BTreeMap<Key, Id>,
    grants: Vec<Grant>,
    future_grants: Vec<FutureGrant>,
    /// For a grantee: the objects that it owns or holds a grant on.
    held_objects: BTreeSet<Id>,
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
            definition: None,
            dropped: false,
            owner: None,
            children: BTreeMap::new(),
            grants: Vec::new(),
            future_grants: Vec::new(),
            held_objects: BTreeSet::new(),
            roles: BTreeSet::new(),
            future_containers: BTreeSet::new(),
        }
    }

    fn key(&self) -> Key {
        let argument_types = match &self.signature {
            Some(signature) => signature.types(),
            None => String::new(),
        };
        Key {
            namespace: self.kind.namespace,
            name: self.name.clone(),
            argument_types,
        }
    }

    fn is_owned_by_any(&self, roles: &BTreeSet<Id>) -> bool {
        self.owner.is_some_and(|owner| roles.contains(&owner))
    }

    /// Whether the object has a property or clause, such as `URL` or `MANAGED ACCESS`.
    fn has(&self, property: &str) -> bool {
        self.properties.contains_key(property)
    }

    fn is_true(&self, property: &str) -> bool {
        self.properties
            .get(property)
            .is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }
}

/// Every object and grant of the simulated account.
pub struct Account {
    objects: Vec<Object>,
    /// The role PUBLIC.
    public: Id,
    /// The role ACCOUNTADMIN.
    account_admin: Id,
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
    /// Runs a statement that can change the account. One that fails may have taken effect in part.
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

    /// Enters an object among its parent's children.
    fn link(&mut self, id: Id) {
        let parent = self[id].parent;
        let key = self[id].key();
        self[parent].children.insert(key, id);
        self.refresh_full_names(id);
    }

    fn unlink(&mut self, id: Id) {
        let parent = self[id].parent;
        let key = self[id].key();
        self[parent].children.remove(&key);
    }

    fn child(&self, parent: Id, kind: &Kind, name: &str, types: &str) -> Option<Id> {
        self[parent]
            .children
            .get(&Key::new(kind.namespace, name, types))
            .copied()
    }

    /// Everything at `level` under a container that shares `namespace`, sorted by database, schema
    /// and name.
    fn descendants(&self, container: Id, level: Level, namespace: &'static str) -> Vec<Id> {
        let inner_containers = match (self[container].kind.level, level) {
            (Level::Root, Level::Database | Level::Schema) => "DATABASE",
            (Level::Account, Level::Schema) => "SCHEMA",
            _ => return self.children_in(container, namespace),
        };
        let mut found = Vec::new();
        for child in self.children_in(container, inner_containers) {
            found.extend(self.descendants(child, level, namespace));
        }
        found
    }

    /// A container's own children in one namespace, sorted by name.
    fn children_in(&self, container: Id, namespace: &'static str) -> Vec<Id> {
        let mut found = Vec::new();
        for (key, &id) in self[container]
            .children
            .range(Key::new(namespace, "", "")..)
        {
            if key.namespace != namespace {
                break;
            }
            found.push(id);
        }
        found
    }

    /// The object itself, then each container below the account.
    fn self_and_containers(&self, id: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(id), |&id| Some(self[id].parent)).take_while(|&id| id != ROOT)
    }

    /// The database that is or holds this object.
    fn database_of(&self, id: Id) -> Option<Id> {
        let outermost = self.self_and_containers(id).last()?;
        if self[outermost].kind == DATABASE {
            Some(outermost)
        } else {
            None
        }
    }

    /// The database that holds this object, if it comes from a share.
    fn imported_database(&self, id: Id) -> Option<Id> {
        self.database_of(id)
            .filter(|&database| self[database].has("FROM SHARE"))
    }

    /// Whether the object's schema has managed access, so that its owner decides on grants.
    fn is_in_managed_schema(&self, id: Id) -> bool {
        self[self[id].parent].has("MANAGED ACCESS")
    }

    /// Adds a row, or the grant option to the row that this grantor already made.
    fn add_grant(&mut self, id: Id, grant: Grant) {
        let grantee = grant.grantee;
        let existing = self[id].grants.iter_mut().find(|row| {
            row.grantee == grantee
                && row.grantor == grant.grantor
                && row.privilege == grant.privilege
        });
        match existing {
            Some(row) => row.grant_option |= grant.grant_option,
            None => self[id].grants.push(grant),
        }
        self[grantee].held_objects.insert(id);
        if self[id].kind.is_role() {
            self[grantee].roles.insert(id);
        }
    }

    /// Removes the matching grants on an object, and returns them.
    fn remove_grants(&mut self, id: Id, matches: impl Fn(&Grant) -> bool) -> Vec<Grant> {
        let removed: Vec<_> = self[id].grants.extract_if(.., |row| matches(row)).collect();
        for row in &removed {
            self.reindex(id, row.grantee);
        }
        removed
    }

    /// Changes the owner, and both roles' indexes. Grants are left as they are.
    fn set_owner(&mut self, id: Id, owner: Option<Id>) {
        if let Some(previous) = std::mem::replace(&mut self[id].owner, owner) {
            self.reindex(id, previous);
        }
        if let Some(owner) = owner {
            self[owner].held_objects.insert(id);
        }
    }

    /// Takes an object out of a grantee's indexes, if the grantee has nothing left on it.
    fn reindex(&mut self, id: Id, grantee: Id) {
        if self[id].grants.iter().all(|row| row.grantee != grantee) {
            self[grantee].roles.remove(&id);
            if self[id].owner != Some(grantee) {
                self[grantee].held_objects.remove(&id);
            }
        }
    }
}
