//! The provider's resources for roles and memberships.

use regrant_core::backend::{Draft, ForeignValue};
use serde_json::{Map, Value, json};

use crate::convert::Converted;
use crate::convert::roles::{AttributeNames, MembershipOptions, attributes};
use crate::convert::spelling::role_name;
use crate::names::identifier;
use crate::role_settings::setting_value;

const ATTRIBUTE_NAMES: AttributeNames = AttributeNames {
    createdb: "create_database",
    createrole: "create_role",
    bypassrls: "bypass_row_level_security",
    valid_until: "valid_until",
};

/// Converts a `postgresql_role`.
pub(super) fn role(resource: ForeignValue<'_>, draft: &mut Draft) -> Converted {
    let name = role_name(resource.require("name")?)?;
    let mut keys = attributes(resource, &ATTRIBUTE_NAMES)?;
    let settings = settings(resource);
    if !settings.is_empty() {
        keys.insert("settings".to_owned(), settings.into());
    }
    // Every name is checked first, so that a resource which is skipped leaves nothing in the draft.
    let mut granted_roles = Vec::new();
    for granted in resource.texts("roles") {
        granted_roles.push(role_name(granted)?);
    }

    let role = draft.role(name);
    role.is_managed = true;
    role.attributes = keys;
    for granted in granted_roles {
        role.member_of.entry(granted.to_owned()).or_default();
    }
    if has_value(resource, "password") || has_value(resource, "password_wo_version") {
        draft.note(format!(
            "{name} keeps its password, which is not copied; `password_env` would manage it"
        ));
    }
    Ok(())
}

/// The attributes that the provider sets with `ALTER ROLE ... SET`.
fn settings(resource: ForeignValue<'_>) -> Map<String, Value> {
    let mut settings = Map::new();
    let schemas: Vec<String> = resource
        .texts("search_path")
        .into_iter()
        .map(identifier)
        .collect();
    if !schemas.is_empty() {
        let path = setting_value("search_path", &schemas.join(", "));
        settings.insert("search_path".to_owned(), json!(path));
    }
    for key in ["statement_timeout", "idle_in_transaction_session_timeout"] {
        // The provider stores zero for a timeout that is not set.
        if let Some(limit) = resource.number(key)
            && limit != 0
        {
            settings.insert(key.to_owned(), json!(limit));
        }
    }
    if let Some(assumed) = resource.text("assume_role") {
        settings.insert("role".to_owned(), json!(assumed));
    }
    settings
}

/// Whether an attribute that may be a secret is set. Pulumi wraps a secret in an object, and the
/// provider takes the text `NULL` to mean none.
fn has_value(resource: ForeignValue<'_>, key: &str) -> bool {
    resource.get(key).0.is_object() || resource.text(key).is_some_and(|text| text != "NULL")
}

/// Converts a `postgresql_grant_role`.
pub(super) fn membership(resource: ForeignValue<'_>, draft: &mut Draft) -> Converted {
    let member = role_name(resource.require("role")?)?;
    let granted = role_name(resource.require("grant_role")?)?;
    let options = MembershipOptions {
        admin: resource.is("with_admin_option"),
        inherit: None,
    };
    // The member's own resource may state the same membership.
    let stated = draft.role(member).member_of.entry(granted.to_owned());
    stated.or_default().extend(options.keys());
    Ok(())
}
