//! What a read finds besides the state.

use std::collections::BTreeSet;

use regrant_core::backend::{ObjectId, PrincipalId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::catalogs::Catalog;
use super::partitions::RestrictivePolicy;
use super::{Leaver, Replica};
use crate::password::Hashing;

/// How the login's sessions start in one database, which can have settings of its own.
pub(crate) struct Start {
    pub acting: Option<PrincipalId>,
    pub is_read_only: bool,
    pub has_event_triggers: bool,
}

/// An object that acts with its owner's rights, whoever uses it.
pub(crate) enum Deputy {
    /// A view, a materialized view or a table with rules, and the relations that it reads or writes.
    Relation(Vec<ObjectId>),
    /// A SECURITY DEFINER routine, which may do anything.
    Routine,
}

/// What a read finds that the core has no words for.
#[derive(Default)]
pub(crate) struct Facts {
    pub major: u32,
    /// Whose privileges statements run with. It differs from the login where that has a `role` setting.
    pub acting: Option<PrincipalId>,
    pub is_superuser: bool,
    /// Whether the session cannot write, so that it is not the one that will apply.
    pub is_read_only: bool,
    pub starts: FxHashMap<ObjectId, Start>,
    /// How many locks one transaction can take and leave room for other sessions.
    pub lock_budget: usize,
    /// Each role's stored password, if the policy states any and the login may read them.
    pub verifiers: Option<FxHashMap<String, String>>,
    /// For each parameter that the policy sets for a role and the server knows, who may set it.
    pub parameter_contexts: FxHashMap<String, String>,
    /// Roles with settings that are not read: for one database only, or named like secrets.
    pub has_other_settings: FxHashSet<PrincipalId>,
    /// The custom settings that are stored with capitals. The server finds those only by that spelling.
    pub setting_spellings: Vec<(PrincipalId, String)>,
    pub row_secured: Vec<ObjectId>,
    /// The databases in which the server checks no privilege on large objects.
    pub open_large_objects: Vec<ObjectId>,
    /// For tables with indexes, how many more locks a change of owner takes.
    pub extra_locks: FxHashMap<ObjectId, usize>,
    /// Each foreign server's wrapper, which its new owner must be able to use.
    pub wrappers: FxHashMap<ObjectId, ObjectId>,
    pub leavers: FxHashMap<PrincipalId, Leaver>,
    pub sessions_of_dropped_roles: usize,
    pub replica: Option<Replica>,
    pub hashing: Hashing,
    pub restrictive_policies: Vec<RestrictivePolicy>,
    /// Each database with a role that one of its row security policies names.
    pub policy_roles: Vec<(ObjectId, PrincipalId)>,
    /// Read only if an owner may change.
    pub deputies: FxHashMap<ObjectId, Deputy>,
    /// Each table with a sequence that one of its columns draws on by default.
    pub drawn_sequences: Vec<(ObjectId, ObjectId)>,
    /// The catalogs that the login may not read, each with its database unless all share it.
    pub closed_catalogs: FxHashSet<(Option<ObjectId>, &'static str)>,
    /// The names that are not valid in the database's encoding, as plans show them.
    pub invalid_names: BTreeSet<String>,
}

impl Facts {
    pub fn is_closed(&self, catalog: Catalog, database: Option<ObjectId>) -> bool {
        self.closed_catalogs.contains(&(database, catalog.name))
    }
}
