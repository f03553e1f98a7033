//! The import IDs of version 0.92.
//!
//! They do not say which type of resource they are of, and several types share a layout. The ID of
//! a grant has the parts of a name, a privilege, some flags, the roles and perhaps the shares:
//!
//! ```text
//! DB|SALES|ORDERS|SELECT|false|false|false|READER,ANALYST|
//! ```
//!
//! Three parts of a name mean an object in a schema, and SELECT narrows that down to the types that
//! have this privilege. If the type is still in doubt, the user is asked to name the resource.

use regrant_core::{Error, ErrorKind, Result};
use serde_json::{Value, json};

use super::id_fields::{IdResource, is_flag, list};
use super::legacy::name_key;
use crate::convert::selection::kind_named;
use crate::kinds;

const ACCOUNT_OBJECT_TYPES: &[&str] = &[
    "database",
    "warehouse",
    "integration",
    "resource_monitor",
    "user",
    "failover_group",
];
const SCHEMA_OBJECT_TYPES: &[&str] = &[
    "table",
    "view",
    "materialized_view",
    "external_table",
    "stage",
    "stream",
    "task",
    "sequence",
    "file_format",
    "pipe",
    "masking_policy",
    "row_access_policy",
    "tag",
];
const ROUTINE_TYPES: &[&str] = &["procedure", "function"];
/// The types of object, by how many fields come before the privilege. A routine's fourth field
/// holds its argument types.
const TYPES_BY_NAME_COUNT: [&[&str]; 5] = [
    &["account"],
    ACCOUNT_OBJECT_TYPES,
    &["schema"],
    SCHEMA_OBJECT_TYPES,
    ROUTINE_TYPES,
];
/// The account objects and schema objects whose IDs have a field for shares.
const SHAREABLE_TYPES: &[&str] = &[
    "database",
    "table",
    "view",
    "materialized_view",
    "external_table",
];

/// Gives `None` if the ID has none of these layouts. `stated_type` is the resource's type without
/// `snowflake_`, if the user gave it.
pub(super) fn read(
    stated_type: Option<&str>,
    fields: &[&str],
    id: &str,
) -> Result<Option<IdResource>> {
    let Some(first_flag) = fields.iter().position(|field| is_flag(field)) else {
        return Ok(read_without_flags(stated_type, fields));
    };
    if first_flag == 2
        && let Some(attributes) = privileges_to_role(fields)
    {
        return Ok(Some(IdResource::new(
            "grant_privileges_to_role",
            attributes,
        )));
    }
    let Some(grant) = GrantId::parse(fields, first_flag) else {
        return Ok(None);
    };
    let object_type = match stated_type.and_then(|stated| stated.strip_suffix("_grant")) {
        Some(stated) => Some(stated),
        None => grant.infer_type(id)?,
    };
    match object_type {
        Some(object_type) if grant.has_layout_of(object_type) => {
            Ok(Some(grant.resource(object_type)))
        }
        _ => Ok(None),
    }
}

/// Reads the ID of the ownership of a role or a user, or of a role's members.
fn read_without_flags(stated_type: Option<&str>, fields: &[&str]) -> Option<IdResource> {
    match *fields {
        [user, owner, "COPY" | "REVOKE"] if stated_type == Some("user_ownership_grant") => {
            let attributes = json!({ "on_user_name": user, "to_role_name": owner });
            Some(IdResource::new("user_ownership_grant", attributes))
        }
        [role, owner, "COPY" | "REVOKE"] => {
            let attributes = json!({ "on_role_name": role, "to_role_name": owner });
            Some(IdResource::new("role_ownership_grant", attributes))
        }
        [role, roles, users] => {
            let attributes =
                json!({ "role_name": role, "roles": list(roles), "users": list(users) });
            Some(IdResource::new("role_grants", attributes))
        }
        _ => None,
    }
}

/// The fields of the ID of a `snowflake_<object_type>_grant`.
struct GrantId<'a> {
    /// There are at most four.
    names: &'a [&'a str],
    privilege: &'a str,
    /// `with_grant_option`, and then perhaps `on_future` and `on_all`. The provider's own manual
    /// often leaves `on_all` out.
    flags: &'a [&'a str],
    roles: &'a str,
    shares: Option<&'a str>,
}

impl<'a> GrantId<'a> {
    fn parse(fields: &'a [&'a str], first_flag: usize) -> Option<Self> {
        let [names @ .., privilege] = &fields[..first_flag] else {
            return None;
        };
        if names.len() >= TYPES_BY_NAME_COUNT.len() {
            return None;
        }
        let rest = &fields[first_flag..];
        let roles_index = rest.iter().position(|field| !is_flag(field))?;
        Some(Self {
            names,
            privilege,
            flags: &rest[..roles_index],
            roles: rest[roles_index],
            shares: rest.get(roles_index + 1).copied(),
        })
    }

    /// The type of object, or `None` if no type fits. It is an error if several do.
    fn infer_type(&self, id: &str) -> Result<Option<&'static str>> {
        let candidates = self.candidate_types();
        let is_bulk = self.flags[1..].contains(&"true");
        match candidates[..] {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            // An exact name under `tables` finds any relation.
            ["table", ..] if !is_bulk => Ok(Some("table")),
            [first, ..] => {
                let message = format!(
                    "this ID may be of a grant on a {}",
                    candidates.join(" or a ")
                );
                let advice =
                    format!("put its resource's type in front: 'snowflake_{first}_grant {id}'");
                Err(Error::new(ErrorKind::Input, message).help(advice))
            }
        }
    }

    /// The types whose IDs have this layout, and that have this privilege.
    fn candidate_types(&self) -> Vec<&'static str> {
        let mut candidates = Vec::new();
        if self.may_be_routine_without_types() && self.privilege.eq_ignore_ascii_case("usage") {
            candidates.extend(ROUTINE_TYPES);
        }
        // A field for shares tells types apart only among account objects and schema objects.
        let needs_shareable = self.shares.is_some() && matches!(self.names.len(), 1 | 3);
        for &object_type in TYPES_BY_NAME_COUNT[self.names.len()] {
            if has_privilege(object_type, self.privilege)
                && (!needs_shareable || SHAREABLE_TYPES.contains(&object_type))
            {
                candidates.push(object_type);
            }
        }
        candidates
    }

    /// A routine's ID may lack its argument types, and then looks like any schema object's.
    fn may_be_routine_without_types(&self) -> bool {
        self.names.len() == 3
    }

    fn has_layout_of(&self, object_type: &str) -> bool {
        TYPES_BY_NAME_COUNT[self.names.len()].contains(&object_type)
            || (self.may_be_routine_without_types() && ROUTINE_TYPES.contains(&object_type))
    }

    fn resource(&self, object_type: &str) -> IdResource {
        let mut attributes = json!({
            "database_name": self.names.first(),
            "schema_name": self.names.get(1),
            "argument_data_types": self.names.get(3),
            "lacks_types": self.names.len() < 4,
            "privilege": self.privilege,
            "with_grant_option": self.flags[0],
            "on_future": self.flags.get(1),
            "on_all": self.flags.get(2),
            "roles": list(self.roles),
            "shares": self.shares.map(list),
        });
        let object_name = self.names.get(2).or(self.names.last());
        attributes[name_key(object_type)] = json!(object_name);
        IdResource::new(format!("{object_type}_grant"), attributes)
    }
}

fn has_privilege(object_type: &str, privilege: &str) -> bool {
    let Ok(kind) = kind_named(object_type) else {
        return false;
    };
    privilege.eq_ignore_ascii_case("ownership")
        || kinds::vocabulary().privilege(kind, privilege).is_some()
}

/// The attributes of a `snowflake_grant_privileges_to_role`, if there are its 17 fields.
fn privileges_to_role(fields: &[&str]) -> Option<Value> {
    let &[
        role,
        privileges,
        all_privileges,
        with_grant_option,
        on_account,
        on_account_object,
        on_schema,
        on_schema_object,
        all,
        future,
        object_type,
        object_name,
        plural,
        in_schema,
        schema,
        _in_database,
        database,
    ] = fields
    else {
        return None;
    };
    let contents = json!({
        "object_type_plural": plural,
        "in_schema": only_if(in_schema, schema),
        "in_database": database,
    });
    let objects = json!({
        "object_type": object_type,
        "object_name": object_name,
        "all": only_if(all, &contents),
        "future": only_if(future, &contents),
    });
    let schemas = json!({
        "schema_name": schema,
        "all_schemas_in_database": only_if(all, database),
        "future_schemas_in_database": only_if(future, database),
    });
    Some(json!({
        "role_name": role,
        "privileges": list(privileges),
        "all_privileges": all_privileges == "true",
        "with_grant_option": with_grant_option == "true",
        "on_account": on_account == "true",
        "on_account_object": only_if(on_account_object, &objects),
        "on_schema": only_if(on_schema, &schemas),
        "on_schema_object": only_if(on_schema_object, &objects),
    }))
}

/// An attribute that is null unless the ID's `flag` is true.
fn only_if<T>(flag: &str, value: T) -> Option<T> {
    if flag == "true" { Some(value) } else { None }
}
