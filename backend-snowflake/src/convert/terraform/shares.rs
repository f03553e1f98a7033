//! The provider's shares, and what it grants to them.

use regrant_core::backend::{Draft, DraftFuture, ForeignValue};

use super::identifiers::{object, parts, share};
use crate::convert::Converted;
use crate::convert::roles::declare_managed;
use crate::convert::selection::{GrantOption, Selection, kind_named};
use crate::kinds::TABLE;

pub(super) const ALL_TABLES: &str = "on_all_tables_in_schema";
/// The kinds for which a grant to a share has an attribute, such as `on_table`.
pub(super) const OBJECT_TYPES: [&str; 6] =
    ["database", "schema", "table", "view", "function", "tag"];

/// Converts a `snowflake_share`.
pub(super) fn declare(resource: ForeignValue<'_>, draft: &mut Draft) -> Converted {
    let name = share(resource.require("name")?)?;
    declare_managed(&name, draft);
    if !resource.texts("accounts").is_empty() {
        draft.note(format!(
            "a policy does not set the accounts that {name} goes to, so they stay as they are"
        ));
    }
    Ok(())
}

/// Converts a `snowflake_grant_privileges_to_share`.
pub(super) fn privileges(resource: ForeignValue<'_>, draft: &mut Draft) -> Converted {
    let grantee = share(resource.require("to_share")?)?;
    let privileges = resource.texts("privileges");
    shared_objects(resource)?.grant(&grantee, &privileges, GrantOption::Without, draft)
}

fn shared_objects(resource: ForeignValue<'_>) -> Converted<Selection> {
    if let Some(schema) = resource.text(ALL_TABLES) {
        return Selection::contents(TABLE, &parts(schema, 2)?, DraftFuture::No);
    }
    for object_type in OBJECT_TYPES {
        if let Some(name) = resource.text(&format!("on_{object_type}")) {
            return object(kind_named(object_type)?, name);
        }
    }
    Err("it does not say what the privileges are on".to_owned())
}
