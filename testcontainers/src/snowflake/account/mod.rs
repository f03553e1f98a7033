//! The account's state, and what each statement does to it.
//!
//! Everything is an [`Object`] in one tree: the account holds roles, users and databases, a
//! database holds schemas, and so on. A grant is stored on the object that it is on. This file
//! has the types, and most submodules run one family of statements.

mod access;
mod bootstrap;
mod caller;
mod columns;
mod ddl;
mod future;
mod grant_rows;
mod headings;
mod imported;
mod inherited;
mod listing;
mod login;
mod membership;
mod names;
mod ownership;
mod parameters;
mod privileges;
mod raw_rows;
mod revoke;
mod session;
mod shares;
mod show_grants;
mod tree;
mod trial;
mod users;
mod vocabulary;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut};

pub use session::Session;

use self::caller::CallerGrant;
use self::inherited::InheritedGrant;
use self::users::KeyPair;
use self::vocabulary::AddedPrivilege;
use super::error::Result;
use super::kinds::Kind;
use super::sql::{Properties, Signature, Sort, Write};
use super::{Options, RawGrant, Rows};

const ACCOUNT_LOCATOR: &str = "AB12345";
const OWNERSHIP: &str = "OWNERSHIP";
const USAGE: &str = "USAGE";
const MANAGE_GRANTS: &str = "MANAGE GRANTS";
const REFERENCE_USAGE: &str = "REFERENCE_USAGE";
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

/// Who made a grant.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Grantor {
    Role(Id),
    /// `granted_by` is empty, yet whoever could make the grant can revoke it.
    Unrecorded,
    /// `granted_by` is empty, and nothing revokes the grant.
    System,
}

impl Grantor {
    fn role(self) -> Option<Id> {
        match self {
            Self::Role(role) => Some(role),
            Self::Unrecorded | Self::System => None,
        }
    }
}

/// A privilege on an object. Membership is `USAGE` on a role, as Snowflake shows it.
#[derive(Clone, PartialEq, Eq)]
struct Grant {
    privilege: String,
    grantee: Id,
    grantor: Grantor,
    grant_option: bool,
    /// For a timed grant of a role, in seconds since 1970. It is shown, but nothing acts on it.
    expires_on: Option<u64>,
}

impl Grant {
    fn is_revocable(&self) -> bool {
        self.grantor != Grantor::System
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
    inherited_grants: Vec<InheritedGrant>,
    /// For a share: the accounts that may use it.
    consumers: Vec<String>,
    /// For a user: its named key pairs.
    key_pairs: Vec<KeyPair>,
    /// For a grantee: the objects that it owns or holds a grant on.
    held_objects: BTreeSet<Id>,
    /// For a grantee: the roles granted to it.
    roles: BTreeSet<Id>,
    /// For a grantee: the containers in which it has, or once had, a future or inherited grant.
    granting_containers: BTreeSet<Id>,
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
            inherited_grants: Vec::new(),
            consumers: Vec::new(),
            key_pairs: Vec::new(),
            held_objects: BTreeSet::new(),
            roles: BTreeSet::new(),
            granting_containers: BTreeSet::new(),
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
    /// The database SNOWFLAKE, which is an application too.
    snowflake: Id,
    caller_grants: Vec<CallerGrant>,
    added_privileges: Vec<AddedPrivilege>,
    options: Options,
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
            Write::Grant(privileges) => match privileges.sort {
                Sort::Direct => self.grant(&actor, &privileges),
                Sort::Inherited => self.grant_inherited(&actor, &privileges),
                Sort::Caller => self.grant_caller(&actor, &privileges),
            },
            Write::Revoke(privileges) => match privileges.sort {
                Sort::Direct => self.revoke(&actor, &privileges),
                Sort::Inherited => self.revoke_inherited(&actor, &privileges),
                Sort::Caller => self.revoke_caller(&actor, &privileges),
            },
            Write::GrantRoles(memberships) => self.grant_roles(&actor, &memberships),
            Write::RevokeRoles(memberships) => self.revoke_roles(&actor, &memberships),
            Write::Transfer {
                target,
                owner,
                current,
            } => self.transfer(&actor, &target, &owner, current),
        }
    }
}
