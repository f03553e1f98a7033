//! From other tools' states and specs to the section that gives the same access.

mod current;
mod id;
mod legacy;
mod legacy_id;
mod permifrost;
mod selection;

use regrant_core::Result;
use regrant_core::backend::{Dialect, Draft, Foreign, Links, Record, Resource, can_name};

use crate::names::{Grantee, USER_PREFIX};
use crate::section::Spelling;

/// A part of a conversion, or why it cannot be made.
type Converted<T = ()> = std::result::Result<T, String>;

pub(crate) fn write(foreign: &Foreign<'_>, draft: &mut Draft) -> Result<()> {
    draft.connection = Some(|target| ("connection", target.to_owned()));
    match foreign {
        Foreign::Resources(resources) => state(resources, draft),
        Foreign::Id(id) => id::write(id, draft)?,
        Foreign::Spec("permifrost", spec) => permifrost::write(*spec, draft)?,
        _ => return Ok(()),
    }
    draft.tidy(&Spelling);
    list_users(draft);
    Ok(())
}

fn state(resources: &[Resource], draft: &mut Draft) {
    let mut hides_access = false;
    for own in resources
        .iter()
        .filter(|own| own.is_managed && is_about_access(&own.kind))
    {
        hides_access |= own.hidden_key().is_some();
        own.convert(draft, |attributes, draft| {
            resource(&own.kind, attributes, draft)
        });
    }
    // Its SQL is not shown, since it may hold a secret.
    let grants = |sql: &str| {
        sql.split(|c: char| !c.is_alphanumeric() && c != '_')
            .any(|word| word.eq_ignore_ascii_case("grant"))
    };
    for own in resources
        .iter()
        .filter(|own| matches!(&*own.kind, "snowflake_execute" | "snowflake_unsafe_execute"))
    {
        if own.hidden_key().is_some() || own.attributes().text("execute").is_some_and(grants) {
            hides_access = true;
            own.convert(draft, |_, _| {
                Err("it grants in SQL of its own; write that as a rule".to_owned())
            });
        }
    }
    if hides_access {
        draft.release_roles();
    }
}

fn is_about_access(kind: &str) -> bool {
    kind.strip_prefix("snowflake_").is_some_and(|kind| {
        let is_grant =
            kind.starts_with("grant_") || kind.ends_with("_grant") || kind.ends_with("_grants");
        // OAuth has grants of another sort.
        (is_grant && !kind.ends_with("_code_grant"))
            || matches!(kind, "role" | "account_role" | "database_role")
    })
}

fn resource(kind: &str, attributes: Record<'_>, draft: &mut Draft) -> Converted {
    match kind.strip_prefix("snowflake_").unwrap_or(kind) {
        kind @ ("role" | "account_role" | "database_role") => {
            current::role(kind, attributes, draft)
        }
        "grant_privileges_to_account_role"
        | "grant_privileges_to_database_role"
        | "grant_privileges_to_role" => current::privileges(attributes, draft),
        "grant_account_role" | "grant_database_role" => current::membership(attributes, draft),
        "grant_ownership" => current::ownership(attributes, draft),
        "role_grants" => legacy::members(attributes, draft),
        "role_ownership_grant" => legacy::ownership("role", attributes, draft),
        "user_ownership_grant" => legacy::ownership("user", attributes, draft),
        other => match other.strip_suffix("_grant") {
            Some(object_type) => legacy::grant(object_type, attributes, draft),
            None => Err("a policy has no words for it".to_owned()),
        },
    }
}

/// The principal as a policy writes it.
fn principal(grantee: &Grantee) -> Converted<String> {
    let name = grantee.principal();
    if can_name(&Spelling, &name) {
        Ok(name)
    } else {
        Err(format!("a policy cannot name `{name}`"))
    }
}

/// States a membership at the member's end, where it takes nothing from the role's other members.
fn join(member: String, role: &str, draft: &mut Draft) {
    // Everyone is in PUBLIC without a grant.
    if role != "PUBLIC" {
        draft
            .role(&member)
            .member_of
            .entry(role.to_owned())
            .or_default();
    }
}

/// Moves the users of each managed role into its `users`, so that deleting one there takes the role away.
fn list_users(draft: &mut Draft) {
    let users: Vec<_> = draft
        .roles
        .keys()
        .filter(|name| name.starts_with(USER_PREFIX))
        .cloned()
        .collect();
    for user in users {
        let mut elsewhere = Links::new();
        for (name, options) in draft.roles.remove(&user).unwrap_or_default().member_of {
            match draft.roles.get_mut(&name).filter(|role| role.is_managed) {
                Some(role) => role
                    .users
                    .get_or_insert_default()
                    .insert(user[USER_PREFIX.len()..].to_owned(), options),
                None => elsewhere.insert(name, options),
            };
        }
        if !elsewhere.is_empty() {
            draft.role(&user).member_of = elsewhere;
        }
    }
}

/// Declares a role as the policy's own, unless it is Snowflake's.
fn manage(role: &str, draft: &mut Draft) {
    if !Spelling.is_external(role) {
        draft.role(role).is_managed = true;
    }
}
