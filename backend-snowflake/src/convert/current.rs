//! The provider's resources since version 0.93, and `snowflake_grant_privileges_to_role`, which has the same blocks.

use regrant_core::backend::{Draft, Reach, Record};

use super::selection::{Selection, account_role, database_role, kind, parts, user};
use super::{Converted, id, join, manage, principal};
use crate::kinds::{DATABASE, SCHEMA};
use crate::names::Grantee;

pub(super) fn role(kind: &str, resource: Record<'_>, draft: &mut Draft) -> Converted {
    let name = parts(resource.require("name")?, 1)?.concat();
    let grantee = match kind {
        "database_role" => Grantee::DatabaseRole {
            database: parts(resource.require("database")?, 1)?.concat(),
            name,
        },
        _ => Grantee::Role(name),
    };
    manage(&principal(&grantee)?, draft);
    Ok(())
}

/// The role that gets privileges, or that is itself granted.
fn own_role(resource: Record<'_>) -> Converted<String> {
    match (
        resource.text("database_role_name"),
        resource.text("role_name"),
    ) {
        (Some(name), _) => database_role(name),
        (_, Some(name)) => account_role(name),
        _ => account_role(resource.require("account_role_name")?),
    }
}

pub(super) fn membership(resource: Record<'_>, draft: &mut Draft) -> Converted {
    let member = match ["parent_role_name", "parent_database_role_name", "user_name"]
        .map(|key| resource.text(key))
    {
        [Some(name), ..] => account_role(name)?,
        [_, Some(name), _] => database_role(name)?,
        [.., Some(name)] => user(name)?,
        _ if resource.text("share_name").is_some() => {
            return Err("a policy has no words for shares".to_owned());
        }
        _ => return Err("it does not say who gets the role".to_owned()),
    };
    join(member, &own_role(resource)?, draft);
    Ok(())
}

pub(super) fn ownership(resource: Record<'_>, draft: &mut Draft) -> Converted {
    objects(resource.block("on").ok_or("it has no `on`")?)?.give(
        &own_role(resource)?,
        &["ownership"],
        false,
        draft,
    )
}

pub(super) fn privileges(resource: Record<'_>, draft: &mut Draft) -> Converted {
    let (who, selection) = (own_role(resource)?, selection(resource)?);
    let mut words = if resource.is("all_privileges") {
        vec!["all"]
    } else {
        resource.texts("privileges")
    };
    // A refresh can drop privileges from the attribute that are still granted, while the ID keeps them.
    let mut lost = resource.text("id").map(id::privileges).unwrap_or_default();
    lost.retain(|word| {
        !resource.is("all_privileges") && !words.iter().any(|own| own.eq_ignore_ascii_case(word))
    });
    words.extend(&lost);
    selection.give(&who, &words, resource.is("with_grant_option"), draft)?;
    if !lost.is_empty() {
        let id = resource.text("id").unwrap_or_default();
        draft.note(format!(
            "{} is in the ID {id} but not in its `privileges`, and is granted all the same",
            lost.join(", ")
        ));
    }
    Ok(())
}

fn selection(resource: Record<'_>) -> Converted<Selection> {
    let blocks =
        ["on_account_object", "on_schema", "on_schema_object"].map(|key| resource.block(key));
    if blocks
        .iter()
        .flatten()
        .any(|block| block.block("inherited").is_some())
    {
        return Err("a policy has no words for inherited grants".to_owned());
    }
    match (blocks, resource.text("on_database")) {
        _ if resource.is("on_account") => Ok(Selection::account()),
        (_, Some(database)) => Selection::object(DATABASE, database),
        ([Some(block), ..] | [.., Some(block)], _) => objects(block),
        ([_, Some(block), _], _) => {
            match ["all_schemas_in_database", "future_schemas_in_database"]
                .map(|key| block.text(key))
            {
                [Some(database), _] => {
                    Selection::contents(SCHEMA, &parts(database, 1)?, Reach::Existing)
                }
                [_, Some(database)] => {
                    Selection::contents(SCHEMA, &parts(database, 1)?, Reach::Future)
                }
                _ => Selection::object(SCHEMA, block.require("schema_name")?),
            }
        }
        _ => Err("it does not say what the privileges are on".to_owned()),
    }
}

fn objects(block: Record<'_>) -> Converted<Selection> {
    let (bulk, reach) = match (block.block("all"), block.block("future")) {
        (Some(all), _) => (all, Reach::Existing),
        (_, Some(future)) => (future, Reach::Future),
        _ => {
            return Selection::object(
                kind(block.require("object_type")?)?,
                block.require("object_name")?,
            );
        }
    };
    let container = match bulk.text("in_schema") {
        Some(schema) => parts(schema, 2)?,
        None => parts(bulk.require("in_database")?, 1)?,
    };
    Selection::contents(
        kind(bulk.require("object_type_plural")?)?,
        &container,
        reach,
    )
}
