//! The import IDs of version 0.92. They do not say which type of resource they are of, and several share a layout.

use regrant_core::{Error, ErrorKind, Result};
use serde_json::{Value, json};

use super::id::{Read, is_flag, list};
use super::legacy::name_key;
use super::selection::kind;
use crate::kinds;

/// The types of object, by how many fields come before the privilege.
#[rustfmt::skip]
const TYPES: [&[&str]; 5] = [
    &["account"],
    &["database", "warehouse", "integration", "resource_monitor", "user", "failover_group"],
    &["schema"],
    &["table", "view", "materialized_view", "external_table", "stage", "stream", "task", "sequence", "file_format", "pipe",
      "masking_policy", "row_access_policy", "tag"],
    &["procedure", "function"],
];

/// `resource` is the resource's type, if the user gave it. `None` if the ID has none of these layouts.
pub(super) fn read(resource: Option<&str>, fields: &[&str], id: &str) -> Result<Option<Read>> {
    let resource = resource.and_then(|resource| resource.strip_prefix("snowflake_"));
    let first_flag = fields.iter().position(|field| is_flag(field));
    let (kind, attributes) = match (fields, first_flag) {
        ([_, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _], Some(2)) => {
            ("grant_privileges_to_role", to_role(fields))
        }
        (_, Some(at @ 1..=5)) => return grant(resource, &fields[..at - 1], &fields[at - 1..], id),
        ([on, to, "COPY" | "REVOKE"], None) => {
            let kind = resource
                .filter(|kind| *kind == "user_ownership_grant")
                .unwrap_or("role_ownership_grant");
            (
                kind,
                json!({ "on_role_name": on, "on_user_name": on, "to_role_name": to }),
            )
        }
        ([role, roles, users], None) => (
            "role_grants",
            json!({ "role_name": role, "roles": list(roles), "users": list(users) }),
        ),
        _ => return Ok(None),
    };
    Ok(Some((kind.to_owned(), attributes)))
}

/// `names` come before the privilege, with which `rest` starts.
fn grant(resource: Option<&str>, names: &[&str], rest: &[&str], id: &str) -> Result<Option<Read>> {
    // The provider's own manual often leaves `on_all` out.
    let (flags, grantees) =
        rest[1..].split_at(rest[1..].iter().take_while(|field| is_flag(field)).count());
    let (privilege, is_bulk) = (rest[0], flags[1..].contains(&"true"));
    let Some(roles) = grantees.first() else {
        return Ok(None);
    };
    let object_type = match resource.and_then(|resource| resource.strip_suffix("_grant")) {
        Some(object_type) => object_type,
        None => match candidates(names.len(), privilege, grantees.len() > 1)[..] {
            [] => return Ok(None),
            [only] => only,
            // An exact name under `tables` finds any relation.
            ["table", ..] if !is_bulk => "table",
            ref several => {
                return Err(Error::new(
                    ErrorKind::Input,
                    format!("this ID may be of a grant on a {}", several.join(" or a ")),
                )
                .help(format!(
                    "put its resource's type in front: 'snowflake_{}_grant {id}'",
                    several[0]
                )));
            }
        },
    };
    let is_routine = TYPES[4].contains(&object_type);
    if !(TYPES[names.len()].contains(&object_type) || is_routine && names.len() == 3) {
        return Ok(None);
    }
    let mut attributes = json!({
        "database_name": names.first(), "schema_name": names.get(1),
        "argument_data_types": names.get(3), "lacks_types": names.len() < 4,
        "privilege": privilege, "with_grant_option": flags[0], "on_future": flags.get(1), "on_all": flags.get(2),
        "roles": list(roles), "shares": grantees.get(1).map(|shares| list(shares)),
    });
    attributes[name_key(object_type)] = json!(names.get(2).or(names.last()));
    Ok(Some((format!("{object_type}_grant"), attributes)))
}

/// The types whose IDs have this layout and that have this privilege.
fn candidates(names: usize, privilege: &str, has_shares: bool) -> Vec<&'static str> {
    let vocabulary = kinds::vocabulary();
    let fits = |object_type: &&str| {
        let has_it = |kind| {
            privilege.eq_ignore_ascii_case("ownership")
                || vocabulary.privilege(kind, privilege).is_some()
        };
        let is_shareable = matches!(
            *object_type,
            "database" | "table" | "view" | "materialized_view" | "external_table"
        );
        kind(object_type).is_ok_and(has_it)
            && (is_shareable || !has_shares || names.is_multiple_of(2))
    };
    // A routine's ID may lack its argument types.
    let routines = if names == 3 && privilege.eq_ignore_ascii_case("usage") {
        TYPES[4]
    } else {
        &[]
    };
    routines
        .iter()
        .copied()
        .chain(TYPES[names].iter().copied().filter(fits))
        .collect()
}

/// The 17 fields of `snowflake_grant_privileges_to_role`.
fn to_role(fields: &[&str]) -> Value {
    let is = |at: usize| fields[at] == "true";
    let [object_type, object_name, plural, schema, database] =
        [10, 11, 12, 14, 16].map(|at| fields[at]);
    let bulk = json!({ "object_type_plural": plural, "in_schema": is(13).then_some(schema), "in_database": database });
    let objects = json!({
        "object_type": object_type, "object_name": object_name,
        "all": is(8).then_some(&bulk), "future": is(9).then_some(&bulk),
    });
    let schemas = json!({
        "schema_name": schema,
        "all_schemas_in_database": is(8).then_some(database), "future_schemas_in_database": is(9).then_some(database),
    });
    json!({
        "role_name": fields[0], "privileges": list(fields[1]), "all_privileges": is(2), "with_grant_option": is(3),
        "on_account": is(4), "on_account_object": is(5).then_some(&objects), "on_schema": is(6).then_some(schemas),
        "on_schema_object": is(7).then_some(&objects),
    })
}
