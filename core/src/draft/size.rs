//! The limit that keeps a conversion's drafts within 2 GiB. A rule for one object takes far more
//! room than its name did in the input.

use super::Draft;
use crate::error::{Error, ErrorKind, Result};
use crate::yaml::weight_of_json;

/// Roles, memberships, notes, and grants on one object or column, in all the targets of a
/// conversion.
pub(crate) const MOST_ENTRIES: usize = 250_000;

/// The error for a conversion that has passed any of its limits.
pub(crate) fn too_large(message: String) -> Error {
    Error::new(ErrorKind::Input, message).help(
        "convert it in parts, or read the access from the system itself with `regrant import`",
    )
}

pub(crate) fn too_many_entries() -> Error {
    too_large(format!(
        "the conversion has more than {MOST_ENTRIES} roles, memberships and grants"
    ))
}

impl Draft {
    /// Refuses a conversion that has grown too large. It looks at the whole draft.
    pub fn check_size(&self) -> Result<()> {
        if self.count_entries() > MOST_ENTRIES {
            return Err(too_many_entries());
        }
        Ok(())
    }

    /// How much the draft counts towards [`MOST_ENTRIES`].
    pub(crate) fn count_entries(&self) -> usize {
        let mut entries = self.notes.len();
        for value in self.keys.values() {
            entries += weight_of_json(value);
        }
        for role in self.roles.values() {
            entries += 1 + role.member_of.len();
            if let Some(members) = &role.members {
                entries += members.len();
            }
            if let Some(users) = &role.users {
                entries += users.len();
            }
        }
        for rule in &self.rules {
            entries += rule.names.len().max(1) * rule.columns.len().max(1) + rule.except.len();
        }
        entries
    }
}
