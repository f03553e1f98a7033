//! The provider's import IDs, each read as the attributes of its resource.
//!
//! For example, `READER|false|false|USAGE|OnDatabase|DB` is read as a
//! `snowflake_grant_privileges_to_account_role` with `account_role_name = "READER"`,
//! `privileges = ["USAGE"]` and `on_database = "DB"`.

use regrant_core::backend::{Draft, ForeignValue};
use regrant_core::{Error, ErrorKind, Result};
use serde_json::{Value, json};

use super::id_fields::{IdResource, PrivilegesId, fields, list};
use super::identifiers::parts;
use super::{convert_resource, legacy_id, shares};
use crate::convert::selection::{kind_named, part_count};

const EXAMPLE: &str =
    r#"ROLE|false|false|USAGE|OnSchemaObject|OnObject|PROCEDURE|"DB"."S"."P"(VARCHAR)"#;

/// Leaves the draft empty if the ID is not one of this provider's.
pub(in crate::convert) fn write_id(text: &str, draft: &mut Draft) -> Result<()> {
    let mut id = text;
    let mut stated_type = None;
    // As for `terraform import`, the resource's address may come first.
    if let Some((address, rest)) = text.split_once(' ')
        && let Some(resource_type) = type_in_address(address)
    {
        id = rest.trim();
        stated_type = Some(resource_type);
    }
    if !id.contains('|') {
        return Ok(());
    }

    let fields = fields(id);
    let resource = if let Some(resource) = read_current(&fields, draft)? {
        resource
    } else if let Some(resource) = legacy_id::read(stated_type, &fields, id)? {
        resource
    } else {
        return Err(unreadable("this ID has no known layout"));
    };
    convert_resource(
        &resource.resource_type,
        ForeignValue(&resource.attributes),
        draft,
    )
    .map_err(|reason| unreadable(format!("this ID cannot be converted: {reason}")))
}

/// The type, without `snowflake_`, in an address such as `snowflake_table_grant.reader`.
fn type_in_address(address: &str) -> Option<&str> {
    // With a bar, this is the start of an ID that has a space in it.
    if address.contains('|') {
        return None;
    }
    let mut steps = address
        .split('.')
        .filter(|step| step.starts_with("snowflake_"));
    // A module's own name may start with `snowflake_` too.
    let step = if address.starts_with("module.") {
        steps.rfind(|step| step.contains("_grant"))
    } else {
        steps.next()
    };
    step?.strip_prefix("snowflake_")
}

fn unreadable(message: impl Into<String>) -> Error {
    let advice = format!("an ID looks like '{EXAMPLE}'; the single quotes are for the shell");
    Error::new(ErrorKind::Input, message).help(advice)
}

/// Gives `None` if the ID has none of the layouts of version 0.93 and later.
fn read_current(fields: &[&str], draft: &mut Draft) -> Result<Option<IdResource>> {
    if let Some(id) = PrivilegesId::parse(fields) {
        return read_privileges(&id, fields, draft).map(Some);
    }
    let resource = match *fields {
        ["ToAccountRole", _, _, ..] => read_ownership("account_role_name", fields, draft),
        ["ToDatabaseRole", _, _, ..] => read_ownership("database_role_name", fields, draft),
        [role, "ROLE", member] => membership(role, "parent_role_name", member),
        [role, "DATABASE ROLE", member] => membership(role, "parent_database_role_name", member),
        [role, "USER", member] => membership(role, "user_name", member),
        [role, "SHARE", member] => membership(role, "share_name", member),
        [role, "ACCOUNT_ROLE", member] => {
            application_membership(role, "parent_account_role_name", member)
        }
        [role, "APPLICATION", member] => application_membership(role, "application_name", member),
        [share, privileges, target, name] => {
            let Some(key) = shared_objects_key(target) else {
                return Ok(None);
            };
            let attributes =
                json!({ "to_share": share, "privileges": list(privileges), key: name });
            IdResource::new("grant_privileges_to_share", attributes)
        }
        _ => return Ok(None),
    };
    Ok(Some(resource))
}

/// The attribute for a field such as `OnTable`, in the ID of a grant to a share.
fn shared_objects_key(target: &str) -> Option<String> {
    if target == "OnAllTablesInSchema" {
        return Some(shares::ALL_TABLES.to_owned());
    }
    let object_type = target.strip_prefix("On")?.to_ascii_lowercase();
    let is_known = shares::OBJECT_TYPES.contains(&object_type.as_str());
    is_known.then(|| format!("on_{object_type}"))
}

fn read_privileges(
    id: &PrivilegesId<'_>,
    fields: &[&str],
    draft: &mut Draft,
) -> Result<IdResource> {
    let target = complete_target(id.target);
    let Some(mut attributes) = target_attributes(&target) else {
        let target = id.target.join("|");
        return Err(unreadable(format!(
            "`{target}` is not what a grant can be on"
        )));
    };
    if target != id.target {
        let before_target = &fields[..fields.len() - id.target.len()];
        note_completion(before_target, &target, draft);
    }
    attributes[role_key(id.role)] = json!(id.role);
    attributes["privileges"] = json!(id.privileges);
    attributes["with_grant_option"] = json!(id.with_grant_option);
    Ok(IdResource::new(
        "grant_privileges_to_account_role",
        attributes,
    ))
}

/// Reads an ID such as `ToAccountRole|OWNER|COPY|OnObject|DATABASE|DB`.
fn read_ownership(owner_key: &str, fields: &[&str], draft: &mut Draft) -> IdResource {
    let owner = fields[1];
    let target = &fields[3..];
    let block = if let [object_type, name] = *target {
        let completed = ["OnObject", object_type, name];
        note_completion(&fields[..3], &completed, draft);
        objects_block(&completed)
    } else {
        objects_block(target)
    };
    IdResource::new("grant_ownership", json!({ owner_key: owner, "on": block }))
}

fn membership(role: &str, member_key: &str, member: &str) -> IdResource {
    let attributes = json!({ role_key(role): role, member_key: member });
    IdResource::new("grant_account_role", attributes)
}

fn application_membership(role: &str, member_key: &str, member: &str) -> IdResource {
    let attributes = json!({ "application_role_name": role, member_key: member });
    IdResource::new("grant_application_role", attributes)
}

/// The attribute for a role. An ID tells a database role only by the two parts of its name.
fn role_key(role: &str) -> &'static str {
    if parts(role, 2).is_ok() {
        "database_role_name"
    } else {
        "account_role_name"
    }
}

fn note_completion(before_target: &[&str], target: &[&str], draft: &mut Draft) {
    let id = [before_target, target].concat().join("|");
    draft.note(format!(
        "the ID lacks a part that says what it is on, and is read as {id}"
    ));
}

/// Adds the fields that people leave out, where there is no doubt about them. For example,
/// `TABLE|DB.S.T` becomes `OnSchemaObject|OnObject|TABLE|DB.S.T`.
fn complete_target<'a>(target: &[&'a str]) -> Vec<&'a str> {
    match *target {
        ["OnSchemaObject" | "OnObject", object_type, name] if !is_account_object(object_type) => {
            vec!["OnSchemaObject", "OnObject", object_type, name]
        }
        ["OnSchema" | "SCHEMA", name] => vec!["OnSchema", "OnSchema", name],
        ["OnAllSchemasInDatabase" | "OnFutureSchemasInDatabase", _] => {
            [&["OnSchema"], target].concat()
        }
        ["OnAll" | "OnFuture", ..] => [&["OnSchemaObject"], target].concat(),
        [object_type, name] if is_account_object(object_type) => {
            vec!["OnAccountObject", object_type, name]
        }
        [object_type, name] if is_schema_object(object_type) => {
            vec!["OnSchemaObject", "OnObject", object_type, name]
        }
        _ => target.to_vec(),
    }
}

fn is_account_object(object_type: &str) -> bool {
    kind_named(object_type).map(part_count) == Ok(1)
}

fn is_schema_object(object_type: &str) -> bool {
    kind_named(object_type).map(part_count) == Ok(3)
}

/// The `on_` attribute that says what privileges are on.
fn target_attributes(target: &[&str]) -> Option<Value> {
    let attributes = match *target {
        ["OnAccount"] => json!({ "on_account": true }),
        ["OnDatabase", name] => json!({ "on_database": name }),
        ["OnAccountObject", object_type, name] => {
            json!({ "on_account_object": objects_block(&["OnObject", object_type, name]) })
        }
        ["OnSchema", "OnSchema", name] => json!({ "on_schema": { "schema_name": name } }),
        ["OnSchema", "OnAllSchemasInDatabase", name] => {
            json!({ "on_schema": { "all_schemas_in_database": name } })
        }
        ["OnSchema", "OnFutureSchemasInDatabase", name] => {
            json!({ "on_schema": { "future_schemas_in_database": name } })
        }
        ["OnSchemaObject", ref rest @ ..] => json!({ "on_schema_object": objects_block(rest)? }),
        ["OnAccountObjectInherited", plural] => {
            json!({ "on_account_object": { "inherited": { "object_type_plural": plural } } })
        }
        ["OnSchemaInherited", ref rest @ ..] => {
            let block = inherited_block(&[&["SCHEMAS"], rest].concat())?;
            json!({ "on_schema": { "inherited": block } })
        }
        ["OnSchemaObjectInherited", ref rest @ ..] => {
            json!({ "on_schema_object": { "inherited": inherited_block(rest)? } })
        }
        _ => return None,
    };
    Some(attributes)
}

/// The block for one object, or for the present or future objects of a container.
fn objects_block(target: &[&str]) -> Option<Value> {
    match *target {
        ["OnObject", object_type, name] => {
            Some(json!({ "object_type": object_type, "object_name": name }))
        }
        ["OnAll", ref rest @ ..] => Some(json!({ "all": contents_block(rest)? })),
        ["OnFuture", ref rest @ ..] => Some(json!({ "future": contents_block(rest)? })),
        _ => None,
    }
}

fn inherited_block(target: &[&str]) -> Option<Value> {
    match *target {
        [plural, "InAccount"] => Some(json!({ "object_type_plural": plural, "in_account": true })),
        _ => contents_block(target),
    }
}

fn contents_block(target: &[&str]) -> Option<Value> {
    match *target {
        [plural, "InDatabase", name] => {
            Some(json!({ "object_type_plural": plural, "in_database": name }))
        }
        [plural, "InSchema", name] => {
            Some(json!({ "object_type_plural": plural, "in_schema": name }))
        }
        _ => None,
    }
}
