//! The syntax that import IDs of every version share: fields with `|` between them.

use serde_json::Value;

use super::identifiers::find_unquoted;

/// The resource that an import ID stands for.
pub(super) struct IdResource {
    /// Its type, without `snowflake_`.
    pub resource_type: String,
    /// Its attributes, as a state would hold them.
    pub attributes: Value,
}

impl IdResource {
    pub(super) fn new(resource_type: impl Into<String>, attributes: Value) -> Self {
        Self {
            resource_type: resource_type.into(),
            attributes,
        }
    }
}

/// The parts between the bars that are outside double quotes.
pub(super) fn fields(id: &str) -> Vec<&str> {
    let mut fields = Vec::new();
    let mut rest = id;
    while let Some(index) = find_unquoted(rest, '|') {
        fields.push(rest[..index].trim());
        rest = &rest[index + 1..];
    }
    fields.push(rest.trim());
    fields
}

pub(super) fn is_flag(field: &str) -> bool {
    matches!(field, "true" | "false")
}

/// The items of a field that has commas between them.
pub(super) fn list(field: &str) -> Vec<&str> {
    field
        .split(',')
        .map(str::trim)
        .filter(|item| !item.is_empty())
        .collect()
}

/// The fields of the ID of `snowflake_grant_privileges_to_account_role` or `..._to_database_role`,
/// such as `READER|false|false|USAGE,MONITOR|OnAccountObject|DATABASE|"DB"`.
pub(super) struct PrivilegesId<'a> {
    pub role: &'a str,
    pub with_grant_option: &'a str,
    pub privileges: Vec<&'a str>,
    /// The fields that say what the privileges are on.
    pub target: &'a [&'a str],
}

impl<'a> PrivilegesId<'a> {
    /// Gives `None` if the fields have another layout.
    pub(super) fn parse(fields: &'a [&'a str]) -> Option<Self> {
        let [
            role,
            with_grant_option,
            always_apply,
            privileges,
            target @ ..,
        ] = fields
        else {
            return None;
        };
        if !is_flag(with_grant_option) || !is_flag(always_apply) {
            return None;
        }
        Some(Self {
            role,
            with_grant_option,
            privileges: list(privileges),
            target,
        })
    }
}
