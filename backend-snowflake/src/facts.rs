//! What a read finds that a [`State`](regrant_core::backend::State) has no place for.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{KindId, ObjectId, PrincipalId, State};
use serde::{Deserialize, Serialize};

use crate::kinds;
use crate::users::PublicKeys;

/// The parameter by which an account opts in to inherited grants.
pub(crate) const INHERITED_GRANTS_SWITCH: &str = "FEATURE_RBAC_INHERITED_GRANTS";

/// What resolving and rendering need to know of an account besides its state. It holds no secret.
///
/// Principals go by their spelling in a policy, and objects by their paths or their ids. Snapshots
/// hold it, and every later release must open those. So no field is renamed or changes its
/// meaning, and a new one needs `#[serde(default)]`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Facts {
    /// The primary role of the session that will apply.
    pub primary_role: String,
    pub secondary_roles: Vec<String>,
    /// In a plan for another login, a sentence on how far its authority could be judged.
    pub for_login_caveat: Option<String>,
    /// The schemas WITH MANAGED ACCESS, where the schema's owner grants and not the object's.
    pub managed_schemas: BTreeSet<String>,
    /// Each user's default role, where there is one and this login can see it.
    pub default_roles: BTreeMap<String, String>,
    /// By user, the grants that a policy has no words for, and that an offboarding so leaves.
    pub unsupported_user_grants: BTreeMap<String, Vec<String>>,
    pub unsupported_futures: UnsupportedFutures,
    /// The names of the databases whose contents were listed.
    pub listed_databases: BTreeSet<String>,
    pub short_listings: Vec<ShortListing>,
    /// False in a snapshot from a release that read no inherited grants, future owners, shares,
    /// application roles or properties of users.
    #[serde(default)]
    pub has_every_sort_of_grant: bool,
    /// Whether the account is known not to have opted in to inherited grants.
    #[serde(default)]
    pub lacks_inherited_grants: bool,
    /// The shares that are known to take secure views only.
    #[serde(default)]
    pub strict_shares: BTreeSet<String>,
    /// The shares that exist, and whose grants this login cannot read.
    #[serde(default)]
    pub hidden_shares: BTreeSet<String>,
    /// The views that are known not to be secure, where a share may be given one.
    #[serde(default)]
    pub plain_views: BTreeSet<ObjectId>,
    /// The users whose keys were asked for, and are hidden from this login.
    #[serde(default)]
    pub with_hidden_keys: BTreeSet<String>,
    /// The users who have named key pairs, besides the keys in their two slots.
    #[serde(default)]
    pub with_named_keys: BTreeSet<String>,
    /// The fingerprint of the key that the session logs in with, if it is known to use one.
    #[serde(default)]
    pub key_in_use: Option<String>,
    /// Only an import needs these, and it works from a live read.
    #[serde(skip)]
    pub public_keys: PublicKeys,
    /// Only an apply needs these, and it too starts with a live read.
    #[serde(skip)]
    pub without_grantor: BTreeSet<Holding>,
}

impl Facts {
    /// Whether the object is a schema WITH MANAGED ACCESS.
    pub fn is_managed_schema(&self, state: &State, object: ObjectId) -> bool {
        // Most accounts have none, and then no path need be written.
        !self.managed_schemas.is_empty() && self.managed_schemas.contains(&state.path(object))
    }
}

/// A membership, or the privileges of one grantee on one object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Holding {
    Role {
        role: PrincipalId,
        member: PrincipalId,
    },
    Privileges {
        object: ObjectId,
        grantee: PrincipalId,
    },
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

/// The future grants that a policy has no words for, such as one of an unfamiliar privilege. In a
/// schema they hide the database's future grants like any other.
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
