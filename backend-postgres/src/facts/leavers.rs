//! What a role that is to be dropped or offboarded has anywhere on the server, in scope or not.

use std::collections::BTreeSet;

use regrant_core::backend::{ObjectId, PrincipalId};
use serde::{Deserialize, Serialize};

/// A role that the policy may drop or offboard.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Leaver {
    /// The databases in which anything depends on it.
    pub databases: BTreeSet<ObjectId>,
    /// The databases in which it owns something, of any kind.
    pub owns_in: BTreeSet<ObjectId>,
    /// The databases in which an extension's initial privileges name it.
    pub initial_privileges_in: BTreeSet<ObjectId>,
    /// Whether it owns something that only a superuser can be given.
    pub needs_superuser_as_heir: bool,
    pub dependencies: Vec<Dependency>,
    pub owned_objects: Vec<OwnedObject>,
}

/// Something that keeps a role from being dropped, besides its privileges and what it owns.
#[derive(Serialize, Deserialize)]
pub(crate) struct Dependency {
    pub database: ObjectId,
    pub kind: DependencyKind,
}

/// What a [`Dependency`] is.
#[derive(Serialize, Deserialize)]
pub(crate) enum DependencyKind {
    /// A row security policy that names the role.
    Policy(RowPolicy),
    /// The role's user mapping for a foreign server.
    UserMapping { server: String },
    /// A table's row type on which the role was granted something, and which it then came to own.
    /// `pg_shdepend` keeps its row for that grant through every change of owner.
    RowTypeGrant(ObjectId),
}

/// A row security policy, with all that it takes to create it again.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RowPolicy {
    pub name: String,
    pub schema: String,
    pub table: String,
    pub roles: Vec<PrincipalId>,
    /// Its AS and FOR clauses, such as `AS RESTRICTIVE FOR SELECT`.
    pub kind_and_command: String,
    /// Its USING and WITH CHECK clauses.
    pub conditions: String,
}

/// An object without an ACL, which REASSIGN OWNED hands over only if the login and the heir have
/// the right to it.
#[derive(Serialize, Deserialize)]
pub(crate) struct OwnedObject {
    /// As the server describes it, such as `publication outbox`.
    pub description: String,
    pub needs: ReassignNeeds,
}

/// What it takes to give an [`OwnedObject`] to the heir.
#[derive(Serialize, Deserialize)]
pub(crate) enum ReassignNeeds {
    /// The heir needs CREATE on this schema or database.
    HeirCreatesIn(ObjectId),
    /// The login needs CREATE on this database.
    LoginCreatesIn(ObjectId),
    /// It takes a superuser.
    Superuser,
}
