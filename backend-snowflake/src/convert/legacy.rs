//! The resources that the provider had up to version 0.92. Their names are exact and have no quotes.

use regrant_core::backend::{Draft, KindId, Reach, Record};

use super::selection::{Selection, account_role, depth, kind, user};
use super::{Converted, join};
use crate::kinds::{self, ACCOUNT, SCHEMA};

/// The attribute that holds the object's own name.
pub(super) fn name_key(object_type: &str) -> String {
    format!(
        "{}_name",
        object_type.strip_prefix("resource_").unwrap_or(object_type)
    )
}

/// `snowflake_<object_type>_grant`
pub(super) fn grant(object_type: &str, resource: Record<'_>, draft: &mut Draft) -> Converted {
    let selection = selection(kind(object_type)?, &name_key(object_type), resource)?;
    let roles = resource
        .texts("roles")
        .into_iter()
        .map(account_role)
        .collect::<Converted<Vec<_>>>()?;
    for role in &roles {
        selection.give(
            role,
            &[resource.require("privilege")?],
            resource.is("with_grant_option"),
            draft,
        )?;
    }
    match (resource.texts("shares").as_slice(), roles.is_empty()) {
        ([], false) => Ok(()),
        ([], true) => Err("it has no `roles`".to_owned()),
        (shares, _) => Err(format!(
            "a policy has no words for its grant to the share {}",
            shares.join(", ")
        )),
    }
}

fn selection(kind: KindId, name_key: &str, resource: Record<'_>) -> Converted<Selection> {
    if kind == ACCOUNT {
        return Ok(Selection::account());
    } else if depth(kind) == 1 {
        return Selection::exact(kind, &[resource.require(name_key)?], None);
    }
    let mut parts = vec![resource.require("database_name")?];
    if resource.is("on_future") || resource.is("on_all") {
        parts.extend(resource.text("schema_name").filter(|_| kind != SCHEMA));
        return Selection::contents(
            kind,
            &parts,
            if resource.is("on_future") {
                Reach::Future
            } else {
                Reach::Existing
            },
        );
    }
    parts.push(resource.require("schema_name")?);
    if kind != SCHEMA {
        parts.push(resource.require(name_key)?);
    }
    // Before about 0.56 each argument was a block.
    let mut types = resource.texts("argument_data_types");
    if types.is_empty() {
        types.extend(
            resource
                .list("arguments")
                .filter_map(|argument| argument.text("type")),
        );
    }
    let has_types = kinds::vocabulary().kind(kind).has_signature && !resource.is("lacks_types");
    Selection::exact(kind, &parts, has_types.then(|| types.join(", ")).as_deref())
}

/// `snowflake_role_grants`
pub(super) fn members(resource: Record<'_>, draft: &mut Draft) -> Converted {
    let role = account_role(resource.require("role_name")?)?;
    let members = resource
        .texts("roles")
        .into_iter()
        .map(account_role)
        .chain(resource.texts("users").into_iter().map(user));
    members
        .collect::<Converted<Vec<_>>>()?
        .into_iter()
        .for_each(|member| join(member, &role, draft));
    Ok(())
}

/// `snowflake_role_ownership_grant` and `snowflake_user_ownership_grant`
pub(super) fn ownership(object_type: &str, resource: Record<'_>, draft: &mut Draft) -> Converted {
    let owned = Selection::object(
        kind(object_type)?,
        resource.require(&format!("on_{object_type}_name"))?,
    )?;
    owned.give(
        &account_role(resource.require("to_role_name")?)?,
        &["ownership"],
        false,
        draft,
    )
}
