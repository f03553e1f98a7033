//! The families of server that this backend tells apart.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// What an e-mail address may have and a Juju name may not.
const REWRITTEN_BY_JAAS: [char; 13] = [
    '~', '!', '$', '%', '^', '&', '*', '_', '=', '{', '}', '\'', '?',
];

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
        match self {
            Self::Juju2 | Self::Juju3 => user.to_ascii_lowercase(),
            Self::Juju4 => user.to_owned(),
            Self::Jaas => rewrite_address(user),
        }
    }

    /// The same for a name in which `*` and `?` are wildcards.
    pub fn fold_pattern(self, pattern: &str) -> String {
        if self == Self::Jaas && has_wildcard(pattern) {
            return pattern.to_owned();
        }
        self.fold(pattern)
    }
}

pub(crate) fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?'])
}

/// The name that JAAS gives someone at login. The hash keeps `a_b@x.com` apart from `a-b@x.com`.
fn rewrite_address(address: &str) -> String {
    if !address.contains('@') || !address.contains(REWRITTEN_BY_JAAS) {
        return address.to_owned();
    }
    let hash = Sha256::digest(address);
    let suffix = format!("{:02x}{:02x}{:02x}@", hash[0], hash[1], hash[2]);
    let replaced = address.replace(REWRITTEN_BY_JAAS, "-");
    replaced.replacen('@', &suffix, 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jaas_rewrites_an_address_once() {
        for (typed, stored) in [
            ("john_doe@example.com", "john-doe833295@example.com"),
            ("john-doe833295@example.com", "john-doe833295@example.com"),
            ("Ann.Lee+x@example.com", "Ann.Lee+x@example.com"),
            ("jaas-group:data_team", "jaas-group:data_team"),
        ] {
            assert_eq!(Flavour::Jaas.fold(typed), stored);
        }
        assert_eq!(Flavour::Jaas.fold_pattern("*@example.com"), "*@example.com");
    }
}
