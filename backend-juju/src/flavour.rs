//! The families of server that this backend tells apart.

use serde::{Deserialize, Serialize};

/// A family of servers. They differ in how they behave, and not just in their API versions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Flavour {
    Juju2,
    Juju3,
    Juju4,
    Jaas,
}

impl Flavour {
    /// The flavour of a Juju release such as `3.6.1`. An unknown release is taken for the newest.
    pub fn of_release(version: &str) -> Self {
        match version.split('.').next() {
            Some("2") => Self::Juju2,
            Some("3") => Self::Juju3,
            _ => Self::Juju4,
        }
    }

    pub fn is_juju_2_or_3(self) -> bool {
        matches!(self, Self::Juju2 | Self::Juju3)
    }

    /// The spelling under which the server looks a user up. `Bob@local` is `bob` to Juju 2 and 3,
    /// and `Bob` to the others.
    pub fn fold(self, user: &str) -> String {
        let user = user.strip_suffix("@local").unwrap_or(user);
        if self.is_juju_2_or_3() {
            user.to_ascii_lowercase()
        } else {
            user.to_owned()
        }
    }
}
