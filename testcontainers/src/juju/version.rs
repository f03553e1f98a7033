//! The simulated releases and the facades that each offers.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use super::Error;

/// The kind of controller to simulate. Parses from `2.9`, `3.6`, `4.0` or `jaas`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Version {
    /// Juju 2.9.49.
    V2_9,
    /// Juju 3.6.14.
    #[default]
    V3_6,
    /// Juju 4.0.12.
    V4_0,
    /// JAAS: JIMM in front of Juju 3.6.
    Jaas,
}

/// A part of the API, and the versions of it that a controller serves.
pub(super) struct Facade {
    pub name: &'static str,
    pub versions: RangeInclusive<u64>,
}

fn facade(name: &'static str, versions: RangeInclusive<u64>) -> Facade {
    Facade { name, versions }
}

impl Version {
    /// Every simulated version.
    pub const ALL: &'static [Self] = &[Self::V2_9, Self::V3_6, Self::V4_0, Self::Jaas];

    /// Whether this is 2.9 or 3.6, which share a storage layer, and with it most of their quirks.
    /// JAAS does not count, since it keeps access itself.
    pub(super) fn is_before_4_0(self) -> bool {
        matches!(self, Self::V2_9 | Self::V3_6)
    }

    /// The version that the controller reports. JAAS reports that of the Juju behind it.
    pub(super) fn release(self) -> &'static str {
        match self {
            Self::V2_9 => "2.9.49",
            Self::V3_6 | Self::Jaas => "3.6.14",
            Self::V4_0 => "4.0.12",
        }
    }

    /// The facades of the controller's endpoint, in the order in which a login lists them.
    pub(super) fn facades(self) -> Vec<Facade> {
        let mut facades = match self {
            Self::V2_9 => vec![
                facade("ApplicationOffers", 1..=4),
                facade("Cloud", 1..=7),
                facade("Controller", 3..=11),
                facade("ModelManager", 2..=9),
                facade("Pinger", 1..=1),
                facade("UserManager", 1..=3),
            ],
            Self::V3_6 | Self::Jaas => vec![
                facade("ApplicationOffers", 4..=5),
                facade("Cloud", 7..=7),
                facade("Controller", 11..=12),
                facade("ModelManager", 9..=10),
                facade("Pinger", 1..=1),
                facade("UserManager", 3..=3),
            ],
            Self::V4_0 => vec![
                facade("ApplicationOffers", 5..=6),
                facade("Cloud", 7..=8),
                facade("Controller", 13..=14),
                facade("ModelManager", 11..=11),
                facade("Pinger", 1..=1),
                facade("UserManager", 3..=3),
            ],
        };
        if self == Self::Jaas {
            facades.push(facade("Admin", 3..=4));
            facades.push(facade("JIMM", 4..=4));
        } else {
            facades.push(facade("Admin", 3..=3));
        }
        facades
    }

    /// The facades of a model's endpoint.
    pub(super) fn model_facades(self) -> Vec<Facade> {
        let mut facades = self.facades();
        facades.retain(|facade| matches!(facade.name, "Admin" | "Pinger"));
        facades.push(facade("KeyManager", 1..=1));
        facades
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::V2_9 => "2.9",
            Self::V3_6 => "3.6",
            Self::V4_0 => "4.0",
            Self::Jaas => "jaas",
        })
    }
}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        for &version in Self::ALL {
            if version.to_string() == text {
                return Ok(version);
            }
        }
        Err(Error::Version(text.into()))
    }
}
