//! Facades: the parts of Juju's API, each of which has versions of its own.

/// The advice for a server that this backend cannot talk to.
pub(super) const KNOWN_RELEASES: &str = "this release of regrant knows Juju 2.9 to 4.0";

/// A part of the API, with the range of versions whose access calls are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Facade {
    pub name: &'static str,
    pub(super) oldest: u32,
    pub(super) newest: u32,
}

impl Facade {
    pub const OFFERS: Self = Self {
        name: "ApplicationOffers",
        oldest: 3,
        newest: 6,
    };
    pub const MODELS: Self = Self {
        name: "ModelManager",
        oldest: 9,
        newest: 11,
    };
    pub const CLOUDS: Self = Self {
        name: "Cloud",
        oldest: 7,
        newest: 8,
    };
    pub const CONTROLLER: Self = Self {
        name: "Controller",
        oldest: 9,
        newest: 14,
    };
    pub const USERS: Self = Self {
        name: "UserManager",
        oldest: 2,
        newest: 3,
    };
    /// It is served for one model at a time, on a connection of its own.
    pub const KEYS: Self = Self {
        name: "KeyManager",
        oldest: 1,
        newest: 1,
    };
    /// JAAS's own calls. A server that offers this facade is JAAS.
    pub const JIMM: Self = Self {
        name: "JIMM",
        oldest: 4,
        newest: 4,
    };
}
