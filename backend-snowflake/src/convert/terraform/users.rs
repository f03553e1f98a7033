//! The provider's users, and their keys.

use regrant_core::backend::{Draft, ForeignValue};
use serde_json::{Map, Value, json};

use super::identifiers::{account_role, user};
use crate::convert::Converted;
use crate::names::USER_PREFIX;
use crate::section::{DISABLED, USERS};
use crate::users::{
    self, DEFAULT_ROLE, DEFAULT_SECONDARY_ROLES, DEFAULT_WAREHOUSE, KEY_SLOTS, NONE, PublicKey,
    TYPE,
};

/// `resource_type` lacks its `snowflake_`.
pub(super) fn is_about_a_user(resource_type: &str) -> bool {
    matches!(
        resource_type,
        "user" | "service_user" | "legacy_service_user" | "user_public_keys"
    )
}

/// Declares the user with the properties that the resource sets. One that it leaves empty is not
/// stated, since another resource, or a person, may have set it.
pub(super) fn declare(
    resource_type: &str,
    resource: ForeignValue<'_>,
    draft: &mut Draft,
) -> Converted {
    let principal = user(resource.require("name")?)?;
    let name = principal.strip_prefix(USER_PREFIX).unwrap_or(&principal);
    let stated = properties(resource_type, resource)?;
    let declared = draft.keys.entry(USERS.name()).or_insert(Value::Null);
    let body = &mut declared[name];
    for (key, value) in stated {
        body[key] = value;
    }
    Ok(())
}

fn properties(resource_type: &str, resource: ForeignValue<'_>) -> Converted<Map<String, Value>> {
    let mut stated = Map::new();
    // A plain `snowflake_user` was once the only sort, so its type says nothing.
    if let Some(user_type) = resource_type.strip_suffix("_user") {
        stated.insert(TYPE.into(), json!(user_type));
    }
    for key in [DEFAULT_ROLE, DEFAULT_WAREHOUSE] {
        if let Some(name) = resource.text(key) {
            // A warehouse's name has the form of a role's.
            stated.insert(key.into(), json!(users::written_name(&account_role(name)?)));
        }
    }
    if let Some(option) = resource.text("default_secondary_roles_option") {
        let option = option.to_ascii_lowercase();
        if option == users::ALL || option == NONE {
            stated.insert(DEFAULT_SECONDARY_ROLES.into(), json!(option));
        }
    }
    if resource.is("disabled") {
        stated.insert(DISABLED.name().into(), json!(true));
    }
    for slot in KEY_SLOTS {
        if let Some(text) = resource.text(slot) {
            let key = PublicKey::parse(text).map_err(|what| format!("its `{slot}` {what}"))?;
            stated.insert(slot.into(), json!(key.base64()));
        }
    }
    Ok(stated)
}
