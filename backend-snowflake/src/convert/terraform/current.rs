//! The provider's resources since version 0.93, and the older `snowflake_grant_privileges_to_role`,
//! which has the same blocks.

use regrant_core::backend::{Draft, DraftFuture, ForeignValue, KindId};

use super::grant_option;
use super::id_fields::{PrivilegesId, fields};
use super::identifiers::{
    account_role, application_role, database_role, object, parts, share, single_part, user,
};
use crate::convert::Converted;
use crate::convert::roles::{add_membership, declare_managed, principal_name};
use crate::convert::selection::{Selection, kind_named, part_count};
use crate::kinds::{self, DATABASE, SCHEMA};
use crate::names::Grantee;

/// Converts a `snowflake_account_role` or a `snowflake_role`.
pub(super) fn declare_account_role(resource: ForeignValue<'_>, draft: &mut Draft) -> Converted {
    declare_managed(&account_role(resource.require("name")?)?, draft);
    Ok(())
}

/// Converts a `snowflake_database_role`.
pub(super) fn declare_database_role(resource: ForeignValue<'_>, draft: &mut Draft) -> Converted {
    let name = single_part(resource.require("name")?)?;
    let database = single_part(resource.require("database")?)?;
    let role = principal_name(&Grantee::DatabaseRole { database, name })?;
    declare_managed(&role, draft);
    Ok(())
}

/// Converts a `snowflake_grant_account_role` or a `snowflake_grant_database_role`.
pub(super) fn membership(resource: ForeignValue<'_>, draft: &mut Draft) -> Converted {
    let member = if let Some(name) = resource.text("parent_role_name") {
        account_role(name)?
    } else if let Some(name) = resource.text("parent_database_role_name") {
        database_role(name)?
    } else if let Some(name) = resource.text("user_name") {
        user(name)?
    } else if let Some(name) = resource.text("share_name") {
        share(name)?
    } else {
        return Err("it does not say who gets the role".to_owned());
    };
    add_membership(&member, &role_of(resource)?, draft);
    Ok(())
}

/// Converts a `snowflake_grant_application_role`.
pub(super) fn application_membership(resource: ForeignValue<'_>, draft: &mut Draft) -> Converted {
    if resource.text("application_name").is_some() {
        return Err("a policy does not say what an application holds".to_owned());
    }
    let member = account_role(resource.require("parent_account_role_name")?)?;
    let role = application_role(resource.require("application_role_name")?)?;
    add_membership(&member, &role, draft);
    Ok(())
}

/// Converts a `snowflake_grant_ownership`.
pub(super) fn ownership(resource: ForeignValue<'_>, draft: &mut Draft) -> Converted {
    let block = resource.block("on").ok_or("it has no `on`")?;
    objects_in(block)?.set_owner(&role_of(resource)?, draft)
}

/// Converts a `snowflake_grant_privileges_to_account_role`, or its like for another sort of role.
pub(super) fn privileges(resource: ForeignValue<'_>, draft: &mut Draft) -> Converted {
    let grantee = role_of(resource)?;
    let selection = granted_objects(resource)?;
    let option = grant_option(resource);
    if resource.is("all_privileges") {
        return selection.grant(&grantee, &["all"], option, draft);
    }

    // A refresh can drop privileges from the attribute that are still granted. The ID keeps them.
    let mut privileges = resource.texts("privileges");
    let id = resource.text("id").unwrap_or_default();
    let id_fields = fields(id);
    let only_in_id = missing_privileges(&id_fields, &privileges);
    privileges.extend(&only_in_id);
    selection.grant(&grantee, &privileges, option, draft)?;
    if !only_in_id.is_empty() {
        draft.note(format!(
            "{} is in the ID {id} but not in its `privileges`, and is granted all the same",
            only_in_id.join(", ")
        ));
    }
    Ok(())
}

/// The privileges that an ID has and `listed` lacks. An ID with an older layout gives none.
fn missing_privileges<'a>(id_fields: &'a [&'a str], listed: &[&str]) -> Vec<&'a str> {
    let mut missing = Vec::new();
    if let Some(id) = PrivilegesId::parse(id_fields)
        && !id.target.is_empty()
    {
        for privilege in id.privileges {
            if !listed
                .iter()
                .any(|word| word.eq_ignore_ascii_case(privilege))
            {
                missing.push(privilege);
            }
        }
    }
    missing
}

/// The role that gets the privileges or, in a membership, the role that is granted.
fn role_of(resource: ForeignValue<'_>) -> Converted<String> {
    if let Some(name) = resource.text("database_role_name") {
        database_role(name)
    } else if let Some(name) = resource.text("role_name") {
        account_role(name)
    } else {
        account_role(resource.require("account_role_name")?)
    }
}

/// What the privileges are on, by whichever `on_` attribute is set.
fn granted_objects(resource: ForeignValue<'_>) -> Converted<Selection> {
    if resource.is("on_account") {
        Ok(Selection::account())
    } else if let Some(database) = resource.text("on_database") {
        object(DATABASE, database)
    } else if let Some(block) = resource.block("on_account_object") {
        objects_in(block)
    } else if let Some(block) = resource.block("on_schema_object") {
        objects_in(block)
    } else if let Some(block) = resource.block("on_schema") {
        schemas_in(block)
    } else {
        Err("it does not say what the privileges are on".to_owned())
    }
}

/// Reads an `on_schema` block.
fn schemas_in(block: ForeignValue<'_>) -> Converted<Selection> {
    if let Some(inherited) = block.block("inherited") {
        Selection::inherited(SCHEMA, &inheriting_container(inherited)?)
    } else if let Some(database) = block.text("all_schemas_in_database") {
        Selection::contents(SCHEMA, &parts(database, 1)?, DraftFuture::No)
    } else if let Some(database) = block.text("future_schemas_in_database") {
        Selection::contents(SCHEMA, &parts(database, 1)?, DraftFuture::Only)
    } else {
        object(SCHEMA, block.require("schema_name")?)
    }
}

/// Reads a block that names one object, or has `all`, `future` or `inherited` for the contents of a
/// container.
fn objects_in(block: ForeignValue<'_>) -> Converted<Selection> {
    if let Some(inherited) = block.block("inherited") {
        let kind = whole_kind(inherited, "an inherited grant")?;
        // What lies directly in the account has no other container to name.
        if part_count(kind) == 1 {
            return Selection::inherited(kind, &[""; 0]);
        }
        Selection::inherited(kind, &inheriting_container(inherited)?)
    } else if let Some(all) = block.block("all") {
        contents_in(all, DraftFuture::No)
    } else if let Some(future) = block.block("future") {
        contents_in(future, DraftFuture::Only)
    } else {
        let kind = kind_named(block.require("object_type")?)?;
        object(kind, block.require("object_name")?)
    }
}

/// Reads an `all` or a `future` block.
fn contents_in(block: ForeignValue<'_>, future: DraftFuture) -> Converted<Selection> {
    let kind = whole_kind(block, "a grant")?;
    Selection::contents(kind, &container(block)?, future)
}

/// The kind whose objects a block is about. A part of a kind is refused: hybrid tables, say, are
/// among `tables`, and a pattern would give access to all of those.
fn whole_kind(block: ForeignValue<'_>, grant: &str) -> Converted<KindId> {
    let plural = block.require("object_type_plural")?;
    let kind = kind_named(plural)?;
    let whole = kinds::info(kind).plural;
    if !whole.eq_ignore_ascii_case(&plural.trim().replace('_', " ")) {
        return Err(format!(
            "a policy has no words for {grant} on {plural} alone; list them by name under a rule \
             for {whole}"
        ));
    }
    Ok(kind)
}

/// The parts of the name of the schema or the database that a block is about.
fn container(block: ForeignValue<'_>) -> Converted<Vec<String>> {
    match block.text("in_schema") {
        Some(schema) => parts(schema, 2),
        None => parts(block.require("in_database")?, 1),
    }
}

/// The same for an `inherited` block, where the account has no parts.
fn inheriting_container(block: ForeignValue<'_>) -> Converted<Vec<String>> {
    if block.is("in_account") {
        Ok(Vec::new())
    } else {
        container(block)
    }
}
