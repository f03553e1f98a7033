//! The provider's resources for privileges and owners.

use regrant_core::backend::{Draft, DraftFuture, DraftRule, ForeignValue, RuleList};

use crate::convert::rules::{Selection, kind_under, make_default};
use crate::convert::spelling::{all_in, name_part, object_name, role_name, routine_name};
use crate::convert::{Converted, VOCABULARY};
use crate::names::PUBLIC;

/// Converts a `postgresql_grant`.
pub(super) fn grant(resource: ForeignValue<'_>, draft: &mut Draft) -> Converted {
    let selection = granted_objects(resource)?;
    let grantee = grantee(resource.require("role")?)?;
    let rule = selection.grant(grantee, &resource.texts("privileges"))?;
    add_grant(resource, rule, draft)
}

/// Converts a `postgresql_default_privileges`.
pub(super) fn default_privileges(resource: ForeignValue<'_>, draft: &mut Draft) -> Converted {
    let object_type = resource.require("object_type")?;
    let selection = Selection::for_defaults(object_type, resource.text("schema"))?;
    let grantee = grantee(resource.require("role")?)?;
    let mut rule = selection.grant(grantee, &resource.texts("privileges"))?;
    make_default(&mut rule, resource.require("owner")?)?;
    add_grant(resource, rule, draft)
}

/// Converts the owner of a `postgresql_database`.
pub(super) fn database(resource: ForeignValue<'_>, draft: &mut Draft) -> Converted {
    if let Some(owner) = resource.text("owner") {
        draft.rules.push(ownership(resource, "databases", owner)?);
    }
    Ok(())
}

/// Converts the owner of a `postgresql_schema`, and the grants in its `policy` blocks.
pub(super) fn schema(resource: ForeignValue<'_>, draft: &mut Draft) -> Converted {
    // The rules are gathered first, so that a resource which is skipped leaves none in the draft.
    let mut rules = Vec::new();
    if let Some(owner) = resource.text("owner") {
        rules.push(ownership(resource, "schemas", owner)?);
    }
    for policy in resource.list("policy").chain(resource.list("policies")) {
        let grantee = grantee(policy.text("role").unwrap_or(PUBLIC))?;
        for privilege in ["usage", "create"] {
            let selection = named_by(resource, "name", "schemas")?;
            let mut rule = selection.grant(grantee, &[privilege])?;
            rule.grant_option = policy.is(&format!("{privilege}_with_grant"));
            set_database(resource, &mut rule)?;
            if rule.grant_option || policy.is(privilege) {
                rules.push(rule);
            }
        }
    }
    draft.rules.append(&mut rules);
    Ok(())
}

fn grantee(name: &str) -> Converted<&str> {
    if name == PUBLIC {
        Ok(PUBLIC)
    } else {
        role_name(name)
    }
}

fn granted_objects(resource: ForeignValue<'_>) -> Converted<Selection> {
    let objects = resource.texts("objects");
    let selection = match resource.require("object_type")? {
        "database" => named_by(resource, "database", "databases")?,
        "schema" => named_by(resource, "schema", "schemas")?,
        "table" => Selection::several("tables", names_in_schema(resource, object_name)?),
        "sequence" => Selection::several("sequences", names_in_schema(resource, object_name)?),
        // ALL FUNCTIONS leaves procedures out.
        "function" if objects.is_empty() => {
            Selection::several("plain_functions", names_in_schema(resource, routine_name)?)
        }
        "function" | "routine" => {
            Selection::several("functions", names_in_schema(resource, routine_name)?)
        }
        "procedure" => Selection::several("procedures", names_in_schema(resource, routine_name)?),
        "foreign_data_wrapper" => {
            Selection::one("foreign_data_wrappers", name_part(first_object(&objects)?)?)
        }
        "foreign_server" => Selection::one("foreign_servers", name_part(first_object(&objects)?)?),
        "column" => {
            let columns = resource.texts("columns");
            if columns.is_empty() || resource.texts("privileges").is_empty() {
                return Err("it has no `columns` or no `privileges`".to_owned());
            }
            // Without a table, the grant must not be read as one on every table.
            first_object(&objects)?;
            Selection::columns(names_in_schema(resource, object_name)?, &columns)
        }
        other => return Err(format!("its `object_type` is `{other}`, which is unknown")),
    };
    Ok(selection)
}

/// The one object whose name is the resource's `attribute`, under the policy's `key`.
fn named_by(
    resource: ForeignValue<'_>,
    attribute: &str,
    key: &'static str,
) -> Converted<Selection> {
    let name = name_part(resource.require(attribute)?)?;
    Ok(Selection::one(key, name))
}

/// The full names of a grant's `objects`. A grant that lists none is on all in its schema.
fn names_in_schema(
    resource: ForeignValue<'_>,
    full_name: fn(&str, &str) -> Converted<String>,
) -> Converted<Vec<String>> {
    let schema = resource.require("schema")?;
    let mut names = Vec::new();
    for object in resource.texts("objects") {
        names.push(full_name(schema, object)?);
    }
    if names.is_empty() {
        names.push(all_in(schema)?);
    }
    Ok(names)
}

fn first_object<'a>(objects: &[&'a str]) -> Converted<&'a str> {
    match objects.first() {
        Some(first) => Ok(first),
        None => Err("it has no `objects`".to_owned()),
    }
}

/// Adds a grant to the draft, with the revoke that it implies.
///
/// The provider revokes everything before it grants, which is how people lock PUBLIC out. So a
/// grant with no privileges is a revoke, and a grant of CONNECT to PUBLIC takes TEMPORARY away.
fn add_grant(resource: ForeignValue<'_>, mut rule: DraftRule, draft: &mut Draft) -> Converted {
    set_database(resource, &mut rule)?;
    let is_on_container =
        matches!(rule.key, "databases" | "schemas") && rule.future == DraftFuture::No;
    if rule.privileges.is_empty() || (rule.who == PUBLIC && is_on_container) {
        let mut revoke = rule.clone();
        revoke.list = RuleList::Revoke;
        revoke.privileges = vec![word_for_all_privileges(rule.key)];
        draft.rules.push(revoke);
    }
    if !rule.privileges.is_empty() {
        rule.grant_option = resource.is("with_grant_option");
        draft.rules.push(rule);
    }
    Ok(())
}

/// `all` would read oddly for a kind that has only one privilege, so that one is named.
fn word_for_all_privileges(key: &str) -> &'static str {
    if let Some(kind) = kind_under(key)
        && let [only] = VOCABULARY.kind(kind).privileges
    {
        return only;
    }
    "all"
}

/// Limits a rule to the resource's database, unless the rule is about a database itself.
fn set_database(resource: ForeignValue<'_>, rule: &mut DraftRule) -> Converted {
    if rule.key != "databases" {
        rule.databases
            .insert(name_part(resource.require("database")?)?);
    }
    Ok(())
}

fn ownership(resource: ForeignValue<'_>, key: &'static str, owner: &str) -> Converted<DraftRule> {
    let owner = role_name(owner)?;
    let mut rule = named_by(resource, "name", key)?.owned_by(owner);
    set_database(resource, &mut rule)?;
    Ok(rule)
}
