//! From an account to the section that describes it.

use regrant_core::Result;
use regrant_core::backend::{Draft, Reading};
use serde_json::Map;

use crate::section::Spelling;

pub(crate) fn write(reading: &Reading<'_>, draft: &mut Draft) -> Result<()> {
    if let Some(login) = reading.state.login.map(|login| reading.state.name(login)) {
        draft.note(format!(
            "{login} is the login in use, so a privilege that is later granted straight to it stays"
        ));
    }
    // A role's only attribute is its comment, which gives no access.
    reading.write_rules(&Spelling, |_, _| Map::new(), draft)
}
