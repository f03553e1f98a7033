//! The resources that the provider had up to version 0.92. They give each part of an object's name
//! in an attribute of its own, exactly and without quotes.

use regrant_core::backend::{Draft, DraftFuture, ForeignValue};

use super::grant_option;
use super::identifiers::{account_role, object, share, user};
use crate::convert::Converted;
use crate::convert::roles::add_membership;
use crate::convert::selection::{GrantOption, Selection, kind_named, part_count};
use crate::kinds::{self, ACCOUNT, SCHEMA};

/// The attribute that holds the object's own name: `table_name` for a table, and `monitor_name` for
/// a resource monitor.
pub(super) fn name_key(object_type: &str) -> String {
    format!(
        "{}_name",
        object_type.strip_prefix("resource_").unwrap_or(object_type)
    )
}

/// Converts a `snowflake_<object_type>_grant`.
pub(super) fn grant(object_type: &str, resource: ForeignValue<'_>, draft: &mut Draft) -> Converted {
    let selection = granted_objects(object_type, resource)?;
    let roles = listed_roles(resource)?;
    let shares = resource.texts("shares").into_iter().map(share);
    let shares = shares.collect::<Converted<Vec<_>>>()?;
    if roles.is_empty() && shares.is_empty() {
        return Err("it has no `roles`".to_owned());
    }
    let privileges = [resource.require("privilege")?];
    for role in &roles {
        selection.grant(role, &privileges, grant_option(resource), draft)?;
    }
    for share in &shares {
        if resource.is("on_future") {
            return Err(format!("{share} can have no future grant"));
        }
        selection.grant(share, &privileges, GrantOption::Without, draft)?;
    }
    Ok(())
}

/// Converts a `snowflake_role_grants`.
pub(super) fn members(resource: ForeignValue<'_>, draft: &mut Draft) -> Converted {
    let role = account_role(resource.require("role_name")?)?;
    // Every name is checked first, so that a resource which is skipped leaves nothing in the draft.
    let mut members = listed_roles(resource)?;
    for name in resource.texts("users") {
        members.push(user(name)?);
    }
    for member in &members {
        add_membership(member, &role, draft);
    }
    Ok(())
}

/// Converts a `snowflake_role_ownership_grant` or a `snowflake_user_ownership_grant`.
pub(super) fn ownership(
    object_type: &str,
    resource: ForeignValue<'_>,
    draft: &mut Draft,
) -> Converted {
    let kind = kind_named(object_type)?;
    let owned = object(kind, resource.require(&format!("on_{object_type}_name"))?)?;
    let owner = account_role(resource.require("to_role_name")?)?;
    owned.set_owner(&owner, draft)
}

fn listed_roles(resource: ForeignValue<'_>) -> Converted<Vec<String>> {
    resource
        .texts("roles")
        .into_iter()
        .map(account_role)
        .collect()
}

fn granted_objects(object_type: &str, resource: ForeignValue<'_>) -> Converted<Selection> {
    let kind = kind_named(object_type)?;
    let name_key = name_key(object_type);
    if kind == ACCOUNT {
        return Ok(Selection::account());
    }
    if part_count(kind) == 1 {
        return Selection::exact(kind, &[resource.require(&name_key)?], None);
    }

    let mut parts = vec![resource.require("database_name")?];
    if let Some(future) = bulk_future(resource) {
        if kind != SCHEMA
            && let Some(schema) = resource.text("schema_name")
        {
            parts.push(schema);
        }
        return Selection::contents(kind, &parts, future);
    }

    parts.push(resource.require("schema_name")?);
    if kind != SCHEMA {
        parts.push(resource.require(&name_key)?);
    }
    // The provider has no `lacks_types`. It is set for an import ID that leaves the types out.
    if kinds::vocabulary().kind(kind).has_signature && !resource.is("lacks_types") {
        Selection::exact(kind, &parts, Some(&argument_types(resource)))
    } else {
        Selection::exact(kind, &parts, None)
    }
}

/// Whether the grant is on a container's future objects or on all that it has. It is `None` for a
/// grant on one object.
fn bulk_future(resource: ForeignValue<'_>) -> Option<DraftFuture> {
    if resource.is("on_future") {
        Some(DraftFuture::Only)
    } else if resource.is("on_all") {
        Some(DraftFuture::No)
    } else {
        None
    }
}

/// A routine's argument types, with commas between them.
fn argument_types(resource: ForeignValue<'_>) -> String {
    let mut types = resource.texts("argument_data_types");
    // Before about version 0.56, each argument was a block.
    if types.is_empty() {
        for argument in resource.list("arguments") {
            if let Some(argument_type) = argument.text("type") {
                types.push(argument_type);
            }
        }
    }
    types.join(", ")
}
