//! The shape of a seed file.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use serde::Deserialize;

use crate::juju::ssh::SshKey;
use crate::juju::tuples::Tuple;

/// The seed file, as `docs/simulator-juju.md` describes it.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Seed {
    pub users: BTreeMap<String, UserSeed>,
    pub clouds: BTreeMap<String, CloudSeed>,
    pub models: BTreeMap<String, ModelSeed>,
    pub offers: BTreeMap<String, OfferSeed>,
    pub service_accounts: BTreeMap<String, ServiceAccountSeed>,
    pub groups: BTreeMap<String, Vec<String>>,
    pub roles: BTreeMap<String, Vec<String>>,
    pub controllers: BTreeMap<String, ControllerSeed>,
    pub tuples: Vec<Tuple>,
    pub stale_tuples: Vec<Tuple>,
    pub max_page_size: Option<NonZeroUsize>,
    pub changes_blocked: bool,
    pub strict_offer_revoke: bool,
    pub vary_offer_users: bool,
}

/// A user. `access` is the level on the controller.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct UserSeed {
    pub password: Option<String>,
    pub display_name: String,
    pub access: Option<String>,
    pub disabled: bool,
    pub removed: bool,
}

/// A JAAS service account, which is stored as the user `ID@serviceaccount`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ServiceAccountSeed {
    pub secret: Option<String>,
    pub access: Option<String>,
}

/// A cloud, with each holder's level.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct CloudSeed {
    pub users: BTreeMap<String, String>,
}

/// An offer, with each holder's level and the users who have a relation to it.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct OfferSeed {
    pub users: BTreeMap<String, String>,
    pub relations: Vec<String>,
}

/// A model. `controller` names the one behind JAAS that hosts it.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ModelSeed {
    pub users: BTreeMap<String, String>,
    pub controller: Option<String>,
    pub broken_credential: bool,
    pub offer_listing_fails: bool,
    pub ssh_keys: Vec<SshKey>,
}

/// A controller behind JAAS, with each holder's level.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ControllerSeed {
    pub users: BTreeMap<String, String>,
    pub down: bool,
}
