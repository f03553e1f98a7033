//! What a read finds that a [`State`](regrant_core::backend::State) has no place for.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{KindId, ObjectId};
use serde::{Deserialize, Serialize};

use crate::kinds;

/// What resolving and rendering need to know of an account besides its state. It holds no secret.
///
/// Principals go by their spelling in a policy, and objects by their paths or their ids. Snapshots
/// hold it, and every later release must open those. So no field is renamed or removed, and a new
/// one needs `#[serde(default)]`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Facts {
    /// The primary role of the session that will apply.
    pub primary_role: String,
    pub secondary_roles: Vec<String>,
    /// In a plan for another login, a sentence on how far its authority could be judged.
    pub for_login_caveat: Option<String>,
    /// The schemas WITH MANAGED ACCESS, where the schema's owner grants and not the object's.
    pub managed_schemas: BTreeSet<String>,
    /// The databases and schemas that have a future grant of OWNERSHIP.
    pub with_future_owner: BTreeSet<ObjectId>,
    /// Each user's default role, where there is one and this login can see it.
    pub default_roles: BTreeMap<String, String>,
    /// By user, the grants that a policy has no words for, and that an offboarding so leaves.
    pub unsupported_user_grants: BTreeMap<String, Vec<String>>,
    pub unsupported_futures: UnsupportedFutures,
    /// The names of the databases whose contents were listed.
    pub listed_databases: BTreeSet<String>,
    pub short_listings: Vec<ShortListing>,
}

/// A listing that failed or was cut short, which matters only to a policy that needs it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ShortListing {
    /// The name of the kind.
    pub kind: String,
    /// The database that it was of or in, unless it was of the whole account.
    pub database: Option<String>,
    pub is_refused: bool,
    pub blind_spot: String,
}

/// The future grants that a policy has no words for, such as one of OWNERSHIP. In a schema they
/// hide the database's future grants like any other.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct UnsupportedFutures(BTreeMap<String, GranteesByKind>);

type GranteesByKind = BTreeMap<String, Vec<String>>;

impl UnsupportedFutures {
    /// Records a grant on the future objects of `kind` in the container with this path.
    pub fn add(&mut self, container: String, kind: KindId, grantee: String) {
        let by_kind = self.0.entry(container).or_default();
        let kind = kinds::info(kind).name.to_owned();
        by_kind.entry(kind).or_default().push(grantee);
    }

    /// Who has such a grant on the future objects of `kind` in the container with this path.
    pub fn grantees(&self, container: &str, kind: KindId) -> &[String] {
        if let Some(by_kind) = self.0.get(container)
            && let Some(grantees) = by_kind.get(kinds::info(kind).name)
        {
            return grantees;
        }
        &[]
    }
}
