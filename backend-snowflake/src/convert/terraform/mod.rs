//! The state and the import IDs of Snowflake's Terraform provider.
//!
//! The provider replaced its grant resources in version 0.93. `current` reads the new ones and
//! `legacy` the old; `shares` and `users` read those resources. An import ID is first turned into
//! the attributes of its resource, by `id` or `legacy_id`, and is then converted like one.

mod current;
mod id;
mod id_fields;
mod identifiers;
mod legacy;
mod legacy_id;
mod shares;
mod users;

use regrant_core::backend::{Draft, ForeignValue, Resource};

pub(super) use self::id::write_id;
use super::Converted;
use super::selection::GrantOption;

/// Converts the resources of one provider configuration.
///
/// A managed role loses whatever the policy does not give it. So if the state gives access that
/// cannot be read, every role is made external.
pub(super) fn write_state(resources: &[Resource], draft: &mut Draft) {
    let mut hides_access = false;
    for resource in resources {
        let Some(resource_type) = resource.kind.strip_prefix("snowflake_") else {
            continue;
        };
        if resource.is_managed && is_about_access(resource_type) {
            hides_access |= resource.secret_attribute().is_some();
            resource.convert(draft, |attributes, draft| {
                convert_resource(resource_type, attributes, draft)
            });
        } else if users::is_about_a_user(resource_type) {
            // Pulumi keeps a user's login name and address secret, and a policy needs neither.
            resource.convert_without_secrets(draft, |attributes, draft| {
                users::declare(resource_type, attributes, draft)
            });
        }
    }
    for resource in resources {
        if may_grant_in_sql(resource) {
            hides_access = true;
            // The note does not show the SQL, since that may hold a secret.
            let reason = "it grants in SQL of its own; write that as a rule";
            resource.convert(draft, |_, _| Err(reason.to_owned()));
        }
    }
    if hides_access {
        draft.release_roles();
    }
}

/// `resource_type` lacks its `snowflake_`.
fn is_about_access(resource_type: &str) -> bool {
    // OAuth has grants of another sort.
    if resource_type.ends_with("_code_grant") {
        return false;
    }
    resource_type.starts_with("grant_")
        || resource_type.ends_with("_grant")
        || resource_type.ends_with("_grants")
        || matches!(
            resource_type,
            "role" | "account_role" | "database_role" | "share"
        )
}

/// Whether the resource runs SQL of the user's own that has the word GRANT, or cannot be read.
fn may_grant_in_sql(resource: &Resource) -> bool {
    if !matches!(
        resource.kind.as_str(),
        "snowflake_execute" | "snowflake_unsafe_execute"
    ) {
        return false;
    }
    if resource.secret_attribute().is_some() {
        return true;
    }
    let sql = resource.attributes().text("execute").unwrap_or_default();
    sql.split(is_word_boundary)
        .any(|word| word.eq_ignore_ascii_case("grant"))
}

fn is_word_boundary(character: char) -> bool {
    !character.is_alphanumeric() && character != '_'
}

/// Converts one resource. `resource_type` lacks its `snowflake_`.
fn convert_resource(
    resource_type: &str,
    attributes: ForeignValue<'_>,
    draft: &mut Draft,
) -> Converted {
    match resource_type {
        "role" | "account_role" => current::declare_account_role(attributes, draft),
        "database_role" => current::declare_database_role(attributes, draft),
        "grant_privileges_to_account_role"
        | "grant_privileges_to_database_role"
        | "grant_privileges_to_role" => current::privileges(attributes, draft),
        "grant_account_role" | "grant_database_role" => current::membership(attributes, draft),
        "grant_application_role" => current::application_membership(attributes, draft),
        "share" => shares::declare(attributes, draft),
        "grant_privileges_to_share" => shares::privileges(attributes, draft),
        "grant_ownership" => current::ownership(attributes, draft),
        "role_grants" => legacy::members(attributes, draft),
        "role_ownership_grant" => legacy::ownership("role", attributes, draft),
        "user_ownership_grant" => legacy::ownership("user", attributes, draft),
        other => match other.strip_suffix("_grant") {
            Some(object_type) => legacy::grant(object_type, attributes, draft),
            None => Err("a policy has no words for it".to_owned()),
        },
    }
}

fn grant_option(attributes: ForeignValue<'_>) -> GrantOption {
    if attributes.is("with_grant_option") {
        GrantOption::With
    } else {
        GrantOption::Without
    }
}
