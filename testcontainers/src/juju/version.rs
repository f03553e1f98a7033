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

impl Version {
    /// Every simulated version.
    pub const ALL: &'static [Self] = &[Self::V2_9, Self::V3_6, Self::V4_0, Self::Jaas];

    /// 2.9 and 3.6 share a storage layer, and with it most of their quirks.
    pub(super) fn is_classic(self) -> bool {
        matches!(self, Self::V2_9 | Self::V3_6)
    }

    pub(super) fn release(self) -> &'static str {
        match self {
            Self::V2_9 => "2.9.49",
            Self::V3_6 | Self::Jaas => "3.6.14",
            Self::V4_0 => "4.0.12",
        }
    }

    pub(super) fn facades(self) -> Vec<(&'static str, RangeInclusive<u64>)> {
        let [offers, cloud, controller, models, users] = match self {
            Self::V2_9 => [1..=4, 1..=7, 3..=11, 2..=9, 1..=3],
            Self::V3_6 | Self::Jaas => [4..=5, 7..=7, 11..=12, 9..=10, 3..=3],
            Self::V4_0 => [5..=6, 7..=8, 13..=14, 11..=11, 3..=3],
        };
        let mut facades = vec![
            ("ApplicationOffers", offers),
            ("Cloud", cloud),
            ("Controller", controller),
            ("ModelManager", models),
            ("Pinger", 1..=1),
            ("UserManager", users),
        ];
        match self {
            Self::Jaas => facades.extend([("Admin", 3..=4), ("JIMM", 4..=4)]),
            _ => facades.push(("Admin", 3..=3)),
        }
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
        Self::ALL
            .iter()
            .copied()
            .find(|version| version.to_string() == text)
            .ok_or_else(|| Error::Version(text.into()))
    }
}
