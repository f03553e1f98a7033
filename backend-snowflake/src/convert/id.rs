//! The provider's import IDs, each read as the attributes of its resource.

use regrant_core::backend::{Draft, Record};
use regrant_core::{Error, ErrorKind, Result};
use serde_json::{Value, json};

use super::selection::{depth, kind, parts};
use super::{legacy_id, resource};

const EXAMPLE: &str =
    r#"ROLE|false|false|USAGE|OnSchemaObject|OnObject|PROCEDURE|"DB"."S"."P"(VARCHAR)"#;

/// A resource's type without `snowflake_`, and its attributes.
pub(super) type Read = (String, Value);

pub(super) fn write(text: &str, draft: &mut Draft) -> Result<()> {
    // As for `terraform import`, the resource's address may come first.
    let typed = text
        .split_once(' ')
        .filter(|(address, _)| !address.contains('|'))
        .and_then(|(address, id)| {
            let mut steps = address
                .split('.')
                .filter(|step| step.starts_with("snowflake_"));
            let object_type = if address.starts_with("module.") {
                steps.rfind(|step| step.contains("_grant"))
            } else {
                steps.next()
            };
            Some((object_type?, id))
        });
    let (object_type, id) = typed.map_or((None, text), |(object_type, id)| {
        (Some(object_type), id.trim())
    });
    if !id.contains('|') {
        return Ok(());
    }
    let fields = fields(id);
    let (kind, attributes) = match current(&fields, draft) {
        Some(read) => read?,
        None => legacy_id::read(object_type, &fields, id)?
            .ok_or_else(|| unreadable("this ID has no known layout"))?,
    };
    resource(&kind, Record(&attributes), draft)
        .map_err(|why| unreadable(&format!("this ID cannot be converted: {why}")))
}

fn unreadable(why: &str) -> Error {
    Error::new(ErrorKind::Input, why).help(format!(
        "an ID looks like '{EXAMPLE}'; the single quotes are for the shell"
    ))
}

/// The parts between the bars that are outside double quotes.
fn fields(id: &str) -> Vec<&str> {
    let mut is_quoted = false;
    let is_separator = |character| {
        is_quoted ^= character == '"';
        character == '|' && !is_quoted
    };
    id.split(is_separator).map(str::trim).collect()
}

pub(super) fn is_flag(field: &str) -> bool {
    matches!(field, "true" | "false")
}

pub(super) fn list(field: &str) -> Vec<&str> {
    field
        .split(',')
        .map(str::trim)
        .filter(|item| !item.is_empty())
        .collect()
}

/// The privileges in the ID of a resource that grants them, if it has the current layout.
pub(super) fn privileges(id: &str) -> Vec<&str> {
    match fields(id)[..] {
        [_, option, always, privileges, _, ..] if is_flag(option) && is_flag(always) => {
            list(privileges)
        }
        _ => Vec::new(),
    }
}

fn current(fields: &[&str], draft: &mut Draft) -> Option<Result<Read>> {
    let role_key = |role, account_key| {
        if parts(role, 2).is_ok() {
            "database_role_name"
        } else {
            account_key
        }
    };
    let (kind, attributes) = match *fields {
        [role, option, always, privileges, ref target @ ..]
            if is_flag(option) && is_flag(always) =>
        {
            let corrected = corrected(target);
            let Some(mut attributes) = on(&corrected) else {
                return Some(Err(unreadable(&format!(
                    "`{}` is not what a grant can be on",
                    target.join("|")
                ))));
            };
            if corrected != target {
                let id = [&fields[..4], &corrected].concat().join("|");
                draft.note(format!(
                    "the ID lacks a part that says what it is on, and is read as {id}"
                ));
            }
            attributes[role_key(role, "account_role_name")] = json!(role);
            (attributes["privileges"], attributes["with_grant_option"]) =
                (json!(list(privileges)), json!(option));
            ("grant_privileges_to_account_role", attributes)
        }
        [
            to @ ("ToAccountRole" | "ToDatabaseRole"),
            role,
            _,
            ref target @ ..,
        ] => {
            let key = if to == "ToAccountRole" {
                "account_role_name"
            } else {
                "database_role_name"
            };
            let block = objects(target).or_else(|| {
                let [object_type, name] = *target else {
                    return None;
                };
                let id = [&fields[..3], &["OnObject"], target].concat().join("|");
                draft.note(format!(
                    "the ID lacks a part that says what it is on, and is read as {id}"
                ));
                objects(&["OnObject", object_type, name])
            });
            ("grant_ownership", json!({ key: role, "on": block }))
        }
        [
            role,
            to @ ("ROLE" | "USER" | "DATABASE ROLE" | "SHARE"),
            member,
        ] => {
            let key = match to {
                "ROLE" => "parent_role_name",
                "USER" => "user_name",
                "SHARE" => "share_name",
                _ => "parent_database_role_name",
            };
            (
                "grant_account_role",
                json!({ role_key(role, "role_name"): role, key: member }),
            )
        }
        _ => return None,
    };
    Some(Ok((kind.to_owned(), attributes)))
}

/// The target with the parts that people leave out, where there is no doubt about them.
fn corrected<'a>(target: &[&'a str]) -> Vec<&'a str> {
    match *target {
        ["OnSchemaObject" | "OnObject", object_type, name] if depth_of(object_type) != Some(1) => {
            vec!["OnSchemaObject", "OnObject", object_type, name]
        }
        ["OnSchema" | "SCHEMA", name] => vec!["OnSchema", "OnSchema", name],
        ["OnAllSchemasInDatabase" | "OnFutureSchemasInDatabase", _] => {
            [&["OnSchema"], target].concat()
        }
        ["OnAll" | "OnFuture", ..] => [&["OnSchemaObject"], target].concat(),
        [object_type, _] if depth_of(object_type) == Some(1) => {
            [&["OnAccountObject"], target].concat()
        }
        [object_type, _] if depth_of(object_type) == Some(3) => {
            [&["OnSchemaObject", "OnObject"], target].concat()
        }
        _ => target.to_vec(),
    }
}

fn depth_of(object_type: &str) -> Option<usize> {
    kind(object_type).ok().map(depth)
}

fn on(target: &[&str]) -> Option<Value> {
    Some(match *target {
        ["OnAccount"] => json!({ "on_account": true }),
        ["OnDatabase", name] => json!({ "on_database": name }),
        ["OnAccountObject", object_type, name] => {
            json!({ "on_account_object": objects(&["OnObject", object_type, name]) })
        }
        ["OnSchema", "OnSchema", name] => json!({ "on_schema": { "schema_name": name } }),
        ["OnSchema", "OnAllSchemasInDatabase", name] => {
            json!({ "on_schema": { "all_schemas_in_database": name } })
        }
        ["OnSchema", "OnFutureSchemasInDatabase", name] => {
            json!({ "on_schema": { "future_schemas_in_database": name } })
        }
        ["OnSchemaObject", ref rest @ ..] => json!({ "on_schema_object": objects(rest)? }),
        [first, ..] if first.ends_with("Inherited") => json!({ "on_schema": { "inherited": {} } }),
        _ => return None,
    })
}

fn objects(target: &[&str]) -> Option<Value> {
    match *target {
        ["OnObject", object_type, name] => {
            Some(json!({ "object_type": object_type, "object_name": name }))
        }
        [
            reach @ ("OnAll" | "OnFuture"),
            plural,
            place @ ("InDatabase" | "InSchema"),
            container,
        ] => {
            let reach = if reach == "OnAll" { "all" } else { "future" };
            let place = if place == "InSchema" {
                "in_schema"
            } else {
                "in_database"
            };
            Some(json!({ reach: { "object_type_plural": plural, place: container } }))
        }
        _ => None,
    }
}
