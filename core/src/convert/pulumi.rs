//! The resources of a Pulumi stack, under Terraform's names.
//!
//! Pulumi's providers wrap Terraform's. So the type `postgresql:index/grantRole:GrantRole` with
//! the input `withAdminOption` is read as `postgresql_grant_role` with `with_admin_option`.

use serde_json::{Map, Value};

use super::json::{self, take, take_list};
use super::resources::ResourceList;
use crate::error::{Error, ErrorKind, Result};
use crate::foreign::{ForeignValue, Resource, ResourceHeading};

const HELP: &str = "give it the output of `pulumi stack export`";

pub(super) fn parse(text: &str) -> Result<Vec<Resource>> {
    let mut root = json::parse(text, HELP)?;
    let mut deployment = take(&mut root, "deployment");
    if deployment.is_null() {
        // The file in which a self-managed backend keeps the stack.
        let mut checkpoint = take(&mut root, "checkpoint");
        deployment = take(&mut checkpoint, "latest");
    }
    if deployment.is_null() {
        return Err(Error::new(ErrorKind::Input, "this is not a Pulumi stack").help(HELP));
    }
    let mut list = ResourceList::new();
    for resource in take_list(&mut deployment, "resources") {
        add_resource(resource, &mut list)?;
    }
    Ok(list.resources)
}

fn add_resource(mut resource: Value, list: &mut ResourceList) -> Result<()> {
    let mut attributes = take_attributes(&mut resource);
    let resource = ForeignValue(&resource);
    let Some(urn) = resource.text("urn") else {
        return Ok(());
    };
    let type_token = resource.text("type").unwrap_or_default();
    let Some((package, module_and_class)) = type_token.split_once(':') else {
        return Ok(());
    };
    // It has been replaced, and is waiting to be deleted.
    if resource.is("delete") {
        return Ok(());
    }
    if let Some(id) = resource.text("id") {
        attributes.insert("id".to_owned(), id.into());
    }
    let class = module_and_class
        .rsplit(':')
        .next()
        .unwrap_or(module_and_class);
    let name = urn.rsplit("::").next().unwrap_or(urn);
    let alias = resource.text("provider").and_then(provider_alias);
    let provider = match alias {
        Some(alias) => format!("{package} {alias}"),
        None => package.to_owned(),
    };
    let heading = ResourceHeading {
        address: format!("{class} {name}"),
        kind: &format!("{package}_{}", snake_case(class)),
        is_managed: !resource.is("external"),
        provider: &provider,
        alias: alias.map(str::to_owned),
    };
    list.add(heading, attributes.into())
}

/// A resource's inputs, overridden by those of its outputs that are set.
fn take_attributes(resource: &mut Value) -> Map<String, Value> {
    let mut attributes = Map::new();
    for side in ["inputs", "outputs"] {
        let Value::Object(values) = with_snake_case_keys(take(resource, side)) else {
            continue;
        };
        for (key, value) in values {
            if !value.is_null() {
                attributes.insert(key, value);
            }
        }
    }
    attributes
}

/// The name of a provider that is not the default one. A reference to it ends in `::NAME::ID`.
fn provider_alias(reference: &str) -> Option<&str> {
    let name = reference.rsplit("::").nth(1)?;
    if name.starts_with("default") {
        return None;
    }
    Some(name)
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for character in name.chars() {
        if character.is_ascii_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(character.to_ascii_lowercase());
    }
    snake
}

fn with_snake_case_keys(value: Value) -> Value {
    match value {
        Value::Object(map) => {
            let mut renamed = Map::with_capacity(map.len());
            for (key, inner) in map {
                renamed.insert(snake_case(&key), with_snake_case_keys(inner));
            }
            Value::Object(renamed)
        }
        Value::Array(items) => items.into_iter().map(with_snake_case_keys).collect(),
        other => other,
    }
}
