//! One request of Juju's RPC protocol.

use serde_json::Value;

/// A request that the simulator received, whether or not it was answered.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// The facade, such as `ApplicationOffers`.
    pub facade: String,
    /// The facade's version.
    pub version: u64,
    /// The method, such as `ModifyOfferAccess`.
    pub method: String,
    /// The parameters exactly as sent, credentials included; `null` if there were none.
    pub params: Value,
}
