//! What a read finds that the core's state has no words for.
//!
//! Together with the state, these facts are all that resolving and rendering know of a server.
//! They can be stored, so they hold no secret: not even a password's hash. Every later release
//! must open them, so no field is renamed or removed, and a new one needs `#[serde(default)]`.

pub(crate) mod catalogs;
mod inventory;
mod leavers;
mod renumber;

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{ObjectId, PrincipalId, SecretSource};
use serde::{Deserialize, Serialize};

use self::catalogs::Catalog;
pub(crate) use self::inventory::{
    ClosedTo, Contents, DatabaseRecord, Demand, Inventory, SYSTEM_SCHEMAS,
};
pub(crate) use self::leavers::{
    Dependency, DependencyKind, Leaver, OwnedObject, ReassignNeeds, RowPolicy,
};
use crate::password::Hashing;

/// What one read found besides the state. Every id belongs to the state of the same read.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Facts {
    /// The server's major version, such as 17.
    pub major: u32,
    /// `None` on a primary.
    pub replica: Option<Replica>,
    /// How many locks one transaction can take and still leave room for other sessions.
    pub lock_budget: usize,

    /// Whose privileges statements run with. That is the login, unless it has a `role` setting.
    pub current_role: Option<PrincipalId>,
    /// Whether `current_role` is a superuser.
    pub is_superuser: bool,
    /// Whether the session cannot write, so that it is not the one that will apply.
    pub is_read_only: bool,
    /// Whether the login that will apply may depend on its password to get in.
    pub logs_in_by_password: bool,
    /// How the login's sessions start in each database that was read.
    pub session_defaults: BTreeMap<ObjectId, SessionDefaults>,

    /// How the server hashes new passwords.
    pub hashing: Hashing,
    /// Whether the policy states a password and the login may read the stored ones.
    pub compares_passwords: bool,
    /// Each role whose password was compared and differs, with the labels of the places that it
    /// differs from.
    pub differing_passwords: BTreeMap<PrincipalId, BTreeSet<String>>,
    /// The labels of the places from which no password could be read.
    #[serde(skip)]
    pub missing_passwords: BTreeSet<String>,

    /// The `context` in `pg_settings`, which says who may set it, of each parameter that the
    /// policy names and the server knows.
    pub parameter_contexts: BTreeMap<String, String>,
    /// The bootstrap superuser, if any parameter was read.
    pub owner_of_parameters: Option<PrincipalId>,
    /// Whether the settings for one database only were read. Older snapshots lack them.
    #[serde(default)]
    pub has_database_settings: bool,
    /// Roles with settings that are not read, such as those that are named like secrets.
    pub has_other_settings: BTreeSet<PrincipalId>,
    /// The custom settings that are stored with capitals.
    pub setting_spellings: Vec<SettingSpelling>,

    /// The roles that the policy may drop or offboard.
    pub leavers: BTreeMap<PrincipalId, Leaver>,
    /// How many connections are still open under a role that no longer exists.
    pub sessions_of_dropped_roles: usize,

    /// The tables that have row security enabled.
    pub row_secured: BTreeSet<ObjectId>,
    /// The restrictive policies of those tables.
    pub restrictive_policies: Vec<RestrictivePolicy>,
    /// The roles that row security policies name, in every database, read or not.
    pub policy_roles: Vec<PolicyRole>,

    /// For tables with indexes or TOAST, how many more locks a change of owner takes.
    pub extra_locks: BTreeMap<ObjectId, usize>,
    /// Each foreign server's wrapper, which its new owner must be able to use.
    pub wrappers: BTreeMap<ObjectId, ObjectId>,
    /// The objects that act with their owner's rights. They are read only if an owner may change.
    pub runs_as_owner: BTreeMap<ObjectId, RunsAsOwner>,
    /// The sequences that column defaults use. They are read only if the policy grants INSERT.
    pub default_sequences: Vec<DefaultSequence>,
    /// The databases in which the server checks no privilege on large objects.
    pub open_large_objects: Vec<ObjectId>,

    /// By the name of each catalog that the login may not read, the databases in which that is so.
    /// `None` stands for a catalog that all databases share.
    pub closed_catalogs: BTreeMap<String, BTreeSet<Option<ObjectId>>>,
    /// The names that are not valid in the database's encoding, as plans show them.
    pub invalid_names: BTreeSet<String>,

    /// `None` unless these facts are those of a stored snapshot.
    pub inventory: Option<Inventory>,
}

impl Facts {
    /// Whether the login may not read `catalog` in `database`. Pass `None` for a shared catalog.
    pub fn is_closed(&self, catalog: Catalog, database: Option<ObjectId>) -> bool {
        let closed_in = self.closed_catalogs.get(catalog.name);
        closed_in.is_some_and(|databases| databases.contains(&database))
    }

    /// Whether `role` is known to have another password than the one in `source`.
    pub fn password_differs(&self, role: PrincipalId, source: &SecretSource) -> bool {
        let labels = self.differing_passwords.get(&role);
        labels.is_some_and(|labels| labels.contains(&source.label()))
    }
}

/// Whether a replica shows its primary as it is now.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Replica {
    /// It has replayed all that it had received when the read began.
    Current,
    /// Someone has paused its replay.
    Paused,
    /// It did not catch up in the time that it was given.
    Behind,
    /// It receives nothing, so the primary may be anywhere ahead.
    NotStreaming,
    /// The server does not say, as Aurora does not.
    Unknown,
}

/// How the login's sessions start in one database, which can have settings of its own.
#[derive(Serialize, Deserialize)]
pub(crate) struct SessionDefaults {
    /// Whose privileges statements run with there.
    pub current_role: Option<PrincipalId>,
    pub is_read_only: bool,
    pub has_event_triggers: bool,
}

/// A custom setting as one role has it stored, such as `App.Tenant`. The server finds it only by
/// that spelling.
#[derive(Serialize, Deserialize)]
pub(crate) struct SettingSpelling {
    pub role: PrincipalId,
    /// `None` if the setting holds in every database.
    #[serde(default)]
    pub database: Option<String>,
    pub name: String,
}

/// A row security policy that hides rows from its roles, so that leaving one of them shows more.
#[derive(Serialize, Deserialize)]
pub(crate) struct RestrictivePolicy {
    pub name: String,
    pub table: ObjectId,
    pub roles: Vec<PrincipalId>,
}

/// A role that some row security policy of a database names.
#[derive(Serialize, Deserialize)]
pub(crate) struct PolicyRole {
    pub database: ObjectId,
    pub role: PrincipalId,
}

/// An object that acts with its owner's rights, whoever uses it.
#[derive(Serialize, Deserialize)]
pub(crate) enum RunsAsOwner {
    /// A view, a materialized view or a table with rules, and the relations that it reads or
    /// writes.
    Relation(Vec<ObjectId>),
    /// A SECURITY DEFINER routine, which may do anything.
    Routine,
}

/// A sequence that the default of one of a table's columns draws on, as that of a `serial` does.
#[derive(Serialize, Deserialize)]
pub(crate) struct DefaultSequence {
    pub table: ObjectId,
    pub sequence: ObjectId,
}
