//! From an account to the section that describes it.

use regrant_core::Result;
use regrant_core::backend::{Draft, Reading};
use serde_json::Map;

use crate::section::Spelling;

pub(crate) fn write(reading: &Reading<'_>, draft: &mut Draft) -> Result<()> {
    draft.note("users and the system's roles, other than PUBLIC, are not managed: a later grant straight to one stays");
    // A role's only attribute is its comment, which gives no access.
    reading.write_rules(&Spelling, |_, _| Map::new(), draft)
}
