//! The resources of terraform-provider-postgresql, which quotes every name.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{Draft, DraftRule, Reach, Record, Resource, RuleList};
use regrant_core::{Error, ErrorKind, Result};
use serde_json::{Map, json};

use super::{
    Converted, VOCABULARY, all_in, attributes, future, inside, kind_under, options, part, role,
    rule, set_scope,
};
use crate::attributes::setting_value;
use crate::names::{PUBLIC, identifier};
use crate::section::Spelling;

type Converter = fn(Record<'_>, &mut Draft) -> Converted;

fn converter(kind: &str) -> Option<Converter> {
    Some(match kind.strip_prefix("postgresql_")? {
        "role" => own_role,
        "grant_role" => membership,
        "grant" => grant,
        // Pulumi once lost the last two letters.
        "default_privileges" | "default_privileg" => default_privileges,
        "schema" => schema,
        "database" => database,
        "user_mapping" | "security_label" => |_, _| Err("a policy has no words for it".to_owned()),
        _ => return None,
    })
}

pub(super) fn write(resources: &[Resource], draft: &mut Draft) -> Result<()> {
    check_one_server(resources)?;
    let mut hides_access = false;
    let mut skipped_grantees = BTreeSet::new();
    for resource in resources.iter().filter(|resource| resource.is_managed) {
        let Some(converter) = converter(&resource.kind) else {
            continue;
        };
        hides_access |= resource.hidden_key().is_some();
        resource.convert(draft, |attributes, draft| {
            let converted = converter(attributes, draft);
            if converted.is_err() && gives_access(&resource.kind) {
                match attributes.text("role") {
                    Some(grantee) => _ = skipped_grantees.insert(grantee.to_owned()),
                    None => hides_access = true,
                }
            }
            converted
        });
    }
    if hides_access {
        draft.release_roles();
    }
    for name in skipped_grantees {
        if let Some(own) = draft.roles.get_mut(&name).filter(|own| own.is_managed) {
            own.is_managed = false;
            own.attributes.clear();
            draft.note(format!(
                "{name} is external, so that it keeps what a skipped resource gave it"
            ));
        }
    }
    draft.tidy(&Spelling);

    let named = draft.rules.iter().flat_map(|rule| {
        if rule.key == "databases" {
            &rule.names
        } else {
            &rule.databases
        }
    });
    let databases: BTreeSet<String> = named.cloned().collect();
    if databases.len() == 1 {
        draft
            .rules
            .iter_mut()
            .for_each(|rule| rule.databases.clear());
    }
    let mut schemas = system_schemas(&draft.rules);
    schemas.extend((!schemas.is_empty()).then(|| "*".to_owned()));
    set_scope(databases, schemas, draft);
    Ok(())
}

/// Whether a managed role may lose something if a resource of this kind is skipped. A skipped role is not managed, and
/// an owner that no rule names stays.
fn gives_access(kind: &str) -> bool {
    let kind = kind.trim_start_matches("postgresql_");
    !matches!(
        kind,
        "role" | "database" | "user_mapping" | "security_label"
    )
}

/// `terraform show -json` does not say which server a resource is on. One target for two would give each the other's
/// access, and a role that is created twice is the one sign of that.
fn check_one_server(resources: &[Resource]) -> Result<()> {
    let mut creators = BTreeMap::new();
    for resource in resources
        .iter()
        .filter(|resource| resource.is_managed && resource.kind == "postgresql_role")
    {
        let Some(name) = resource
            .attributes()
            .text("name")
            .and_then(|name| role(name).ok())
        else {
            continue;
        };
        if let Some(first) = creators.insert(name, &resource.address) {
            let message = format!(
                "{first} and {} both create the role {name}",
                resource.address
            );
            return Err(Error::new(ErrorKind::Input, message)
                .help(
                    "if they are on two servers, convert the output of `terraform state pull`, which tells them apart",
                )
                .help("if they are on one, remove either from the state"));
        }
    }
    Ok(())
}

/// Those that the rules reach into. Only its exact name brings one into scope.
fn system_schemas(rules: &[DraftRule]) -> BTreeSet<String> {
    let names = rules
        .iter()
        .filter(|rule| rule.key != "databases")
        .flat_map(|rule| &rule.names);
    let schemas = names.filter_map(|name| name.split('.').next());
    schemas
        .filter(|schema| matches!(*schema, "pg_catalog" | "information_schema"))
        .map(str::to_owned)
        .collect()
}

fn grantee(name: &str) -> Converted<&str> {
    if name == PUBLIC {
        Ok(PUBLIC)
    } else {
        role(name)
    }
}

fn own_role(resource: Record<'_>, draft: &mut Draft) -> Converted {
    let name = role(resource.require("name")?)?;
    let mut keys = attributes(
        resource,
        [
            "create_database",
            "create_role",
            "bypass_row_level_security",
            "valid_until",
        ],
    )?;
    let outer = resource
        .texts("roles")
        .into_iter()
        .map(role)
        .collect::<Converted<Vec<_>>>()?;

    let mut settings = Map::new();
    let path: Vec<_> = resource
        .texts("search_path")
        .into_iter()
        .map(identifier)
        .collect();
    let path = (!path.is_empty()).then(|| setting_value("search_path", &path.join(", ")));
    settings.extend(path.map(|path| ("search_path".to_owned(), json!(path))));
    for key in ["statement_timeout", "idle_in_transaction_session_timeout"] {
        settings.extend(
            resource
                .number(key)
                .filter(|&limit| limit != 0)
                .map(|limit| (key.to_owned(), json!(limit))),
        );
    }
    settings.extend(
        resource
            .text("assume_role")
            .map(|other| ("role".to_owned(), json!(other))),
    );
    keys.extend((!settings.is_empty()).then(|| ("settings".to_owned(), settings.into())));

    let own = draft.role(name);
    (own.is_managed, own.attributes) = (true, keys);
    outer
        .into_iter()
        .for_each(|outer| _ = own.member_of.entry(outer.to_owned()).or_default());
    let is_set = |key| {
        resource.get(key).0.is_object() || resource.text(key).is_some_and(|text| text != "NULL")
    };
    if is_set("password") || is_set("password_wo_version") {
        draft.note(format!(
            "{name} keeps its password, which is not copied; `password_env` would manage it"
        ));
    }
    Ok(())
}

fn membership(resource: Record<'_>, draft: &mut Draft) -> Converted {
    let (member, outer) = (
        role(resource.require("role")?)?,
        role(resource.require("grant_role")?)?,
    );
    let stated = draft
        .role(member)
        .member_of
        .entry(outer.to_owned())
        .or_default();
    stated.extend(options(resource.is("with_admin_option"), None));
    Ok(())
}

fn grant(resource: Record<'_>, draft: &mut Draft) -> Converted {
    let (object_type, objects) = (resource.require("object_type")?, resource.texts("objects"));
    let in_schema = |is_routine| {
        let schema = resource.require("schema")?;
        match objects.as_slice() {
            [] => Ok(vec![all_in(schema)?]),
            some => some
                .iter()
                .map(|name| inside(schema, name, is_routine))
                .collect(),
        }
    };
    let first = || objects.first().ok_or("it has no `objects`".to_owned());
    let mut columns = Vec::new();
    let (key, names) = match object_type {
        "database" => ("databases", vec![part(resource.require("database")?)?]),
        "schema" => ("schemas", vec![part(resource.require("schema")?)?]),
        "table" => ("tables", in_schema(false)?),
        "sequence" => ("sequences", in_schema(false)?),
        // ALL FUNCTIONS leaves procedures out.
        "function" if objects.is_empty() => ("plain_functions", in_schema(true)?),
        "function" | "routine" => ("functions", in_schema(true)?),
        "procedure" => ("procedures", in_schema(true)?),
        "foreign_data_wrapper" => ("foreign_data_wrappers", vec![part(first()?)?]),
        "foreign_server" => ("foreign_servers", vec![part(first()?)?]),
        "column" => {
            columns = resource.texts("columns");
            if columns.is_empty() || resource.texts("privileges").is_empty() {
                return Err("it has no `columns` or no `privileges`".to_owned());
            }
            ("tables", first().and_then(|_| in_schema(false))?)
        }
        other => return Err(format!("its `object_type` is `{other}`, which is unknown")),
    };
    let given = rule(
        grantee(resource.require("role")?)?,
        &resource.texts("privileges"),
        key,
        names,
        &columns,
    )?;
    add(resource, given, draft)
}

fn default_privileges(resource: Record<'_>, draft: &mut Draft) -> Converted {
    let (key, names) = future(resource.require("object_type")?, resource.text("schema"))?;
    let mut given = rule(
        grantee(resource.require("role")?)?,
        &resource.texts("privileges"),
        key,
        names,
        &[],
    )?;
    (given.reach, given.created_by) = (
        Reach::Future,
        [role(resource.require("owner")?)?.to_owned()].into(),
    );
    add(resource, given, draft)
}

/// The provider revokes everything before it grants, which is how people lock PUBLIC out.
fn add(resource: Record<'_>, mut given: DraftRule, draft: &mut Draft) -> Converted {
    place(resource, &mut given)?;
    let is_container =
        matches!(given.key, "databases" | "schemas") && given.reach == Reach::Existing;
    if given.privileges.is_empty() || (given.who == PUBLIC && is_container) {
        let mut taken = given.clone();
        // `all` would read oddly for the one privilege that there is.
        let only = kind_under(given.key)
            .map(|kind| VOCABULARY.kind(kind).privileges)
            .filter(|known| known.len() == 1);
        (taken.list, taken.privileges) = (RuleList::Revoke, only.unwrap_or(&["all"]).to_vec());
        draft.rules.push(taken);
    }
    given.grant_option = resource.is("with_grant_option");
    draft
        .rules
        .extend((!given.privileges.is_empty()).then_some(given));
    Ok(())
}

fn place(resource: Record<'_>, rule: &mut DraftRule) -> Converted {
    if rule.key != "databases" {
        rule.databases.insert(part(resource.require("database")?)?);
    }
    Ok(())
}

fn owner(resource: Record<'_>, key: &'static str) -> Converted<Option<DraftRule>> {
    let Some(owner) = resource.text("owner") else {
        return Ok(None);
    };
    let mut owned = rule(
        role(owner)?,
        &[],
        key,
        vec![part(resource.require("name")?)?],
        &[],
    )?;
    owned.list = RuleList::Owners;
    place(resource, &mut owned).map(|()| Some(owned))
}

fn database(resource: Record<'_>, draft: &mut Draft) -> Converted {
    owner(resource, "databases").map(|owned| draft.rules.extend(owned))
}

fn schema(resource: Record<'_>, draft: &mut Draft) -> Converted {
    let mut rules = Vec::from_iter(owner(resource, "schemas")?);
    for policy in resource.list("policy").chain(resource.list("policies")) {
        let who = grantee(policy.text("role").unwrap_or(PUBLIC))?;
        for privilege in ["usage", "create"] {
            let mut given = rule(
                who,
                &[privilege],
                "schemas",
                vec![part(resource.require("name")?)?],
                &[],
            )?;
            given.grant_option = policy.is(&format!("{privilege}_with_grant"));
            place(resource, &mut given)?;
            rules.extend((given.grant_option || policy.is(privilege)).then_some(given));
        }
    }
    draft.rules.append(&mut rules);
    Ok(())
}
