//! The limits that keep a conversion within 2 GiB. A rule for one object takes far more room than its name did.

use serde_json::Value;

use super::Record;
use crate::draft::Draft;
use crate::error::{Error, ErrorKind, Result};

/// Values in a Permifrost or pgroles file.
pub(super) const MOST_SPEC_VALUES: usize = 500_000;
/// Roles, privileges and objects that a state's resources about access list.
pub(super) const MOST_LISTED: usize = 500_000;
/// Roles, memberships, notes, and grants on one object or column, in all the targets of a conversion.
pub(super) const MOST_ENTRIES: usize = 250_000;
pub(super) const MOST_PROVIDERS: usize = 10_000;

/// A text this long takes about as much room as the rule or the note that repeats it.
const LONG_TEXT_BYTES: usize = 1024;

pub(super) fn too_large(message: String) -> Error {
    Error::new(ErrorKind::Input, message).help(
        "convert it in parts, or read the access from the system itself with `regrant import`",
    )
}

pub(super) fn too_many_entries() -> Error {
    too_large(format!(
        "the conversion has more than {MOST_ENTRIES} roles, memberships and grants"
    ))
}

/// How much converting a resource with these attributes may add: a rule or a note for each item of its lists.
pub(super) fn listed_in(attributes: &Value) -> usize {
    let mut items = 1;
    let mut longest_text = 0;
    let mut waiting = vec![attributes];
    while let Some(value) = waiting.pop() {
        match value {
            Value::String(text) => longest_text = longest_text.max(text.len()),
            Value::Array(list) => {
                items += list.len();
                waiting.extend(list);
            }
            Value::Object(map) => waiting.extend(map.values()),
            _ => {}
        }
    }
    items.saturating_mul(1 + longest_text / LONG_TEXT_BYTES)
}

impl Draft {
    /// Refuses a conversion that has grown too large. It looks at the whole draft.
    pub fn check_size(&self) -> Result<()> {
        if self.is_too_large() {
            Err(too_many_entries())
        } else {
            Ok(())
        }
    }

    pub(super) fn is_too_large(&self) -> bool {
        self.entries() > MOST_ENTRIES
    }

    pub(super) fn entries(&self) -> usize {
        let mut entries = self.notes.len();
        for value in self.keys.values() {
            entries += Record(value).weight();
        }
        for role in self.roles.values() {
            entries += 1 + role.member_of.len();
            for links in [&role.members, &role.users].into_iter().flatten() {
                entries += links.len();
            }
        }
        for rule in &self.rules {
            entries += rule.names.len().max(1) * rule.columns.len().max(1) + rule.except.len();
        }
        entries
    }
}
