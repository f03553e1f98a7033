//! From an account to the section that describes it.

use regrant_core::Result;
use regrant_core::backend::{Draft, Principal, Reading};
use serde_json::{Map, Value};

use crate::section::Spelling;

pub(crate) fn write(reading: &Reading<'_>, draft: &mut Draft) -> Result<()> {
    if let Some(login) = reading.state.login {
        let login = reading.state.name(login);
        draft.note(format!(
            "{login} is the login in use, so a privilege that is later granted straight to it stays"
        ));
    }
    reading.write_rules(&Spelling, role_keys, draft)
}

/// A role's only attribute is its comment. That gives no access, so an import leaves it out.
fn role_keys(_: &Principal, _: &mut Draft) -> Map<String, Value> {
    Map::new()
}
