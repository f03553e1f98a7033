//! The resources of a Terraform or OpenTofu state: the file itself, or `terraform show -json`.

use serde_json::Value;

use super::json::{self, take, take_list};
use super::resources::ResourceList;
use crate::error::{Error, ErrorKind, Result};
use crate::foreign::{ForeignValue, Resource, ResourceHeading};

const HELP: &str = "give it the output of `terraform state pull` or `terraform show -json`";

pub(super) fn parse(text: &str) -> Result<Vec<Resource>> {
    let mut root = json::parse(text, HELP)?;
    let top = ForeignValue(&root);
    if top.text("encrypted_data").is_some() {
        return Err(wrong_file("the state is encrypted"));
    }
    if top.block("planned_values").is_some() {
        return Err(wrong_file("this is a plan, not a state"));
    }
    let is_shown = top.text("format_version").is_some();
    // Pulumi's exports have a `version` too.
    let is_stored = top.number("version") == Some(4) && top.block("deployment").is_none();

    let mut list = ResourceList::new();
    if is_shown {
        let mut values = take(&mut root, "values");
        add_shown_module(take(&mut values, "root_module"), &mut list)?;
    } else if is_stored {
        for resource in take_list(&mut root, "resources") {
            add_stored_resource(resource, &mut list)?;
        }
    } else {
        return Err(wrong_file("this is not a state of Terraform 0.12 or later"));
    }
    Ok(list.resources)
}

fn wrong_file(message: &str) -> Error {
    Error::new(ErrorKind::Input, message).help(HELP)
}

/// Adds each instance of a resource of the state file.
fn add_stored_resource(mut resource: Value, list: &mut ResourceList) -> Result<()> {
    let instances = take_list(&mut resource, "instances");
    let resource = ForeignValue(&resource);
    let kind = resource.text("type").unwrap_or_default();
    let name = resource.text("name").unwrap_or_default();
    let provider = resource.text("provider").unwrap_or_default();
    let address = match resource.text("module") {
        Some(module) => format!("{module}.{kind}.{name}"),
        None => format!("{kind}.{name}"),
    };
    for mut instance in instances {
        let attributes = take(&mut instance, "attributes");
        let instance = ForeignValue(&instance);
        // A deposed instance has been replaced, and is waiting to be destroyed.
        if instance.text("deposed").is_some() {
            continue;
        }
        // OpenTofu gives each instance its own provider where that has a `for_each`.
        let provider = instance.text("provider").unwrap_or(provider);
        let heading = ResourceHeading {
            address: match instance.block("index_key") {
                Some(key) => format!("{address}[{}]", key.0),
                None => address.clone(),
            },
            kind,
            is_managed: resource.text("mode") != Some("data"),
            provider,
            alias: provider_alias(provider),
        };
        list.add(heading, attributes)?;
    }
    Ok(())
}

/// `provider["registry.opentofu.org/cyrilgdn/postgresql"].replica["eu"]` gives `replica_eu`.
fn provider_alias(provider: &str) -> Option<String> {
    let (_, from_source) = provider.rsplit_once("provider[")?;
    let (_, alias) = from_source.split_once("].")?;
    Some(alias.replace("[\"", "_").replace("\"]", ""))
}

/// Adds the resources of a module of `terraform show -json`, and of the modules within it.
fn add_shown_module(mut module: Value, list: &mut ResourceList) -> Result<()> {
    for mut resource in take_list(&mut module, "resources") {
        let attributes = take(&mut resource, "values");
        let resource = ForeignValue(&resource);
        if resource.text("deposed_key").is_some() {
            continue;
        }
        let heading = ResourceHeading {
            address: resource.text("address").unwrap_or_default().to_owned(),
            kind: resource.text("type").unwrap_or_default(),
            is_managed: resource.text("mode") != Some("data"),
            provider: resource.text("provider_name").unwrap_or_default(),
            alias: None,
        };
        list.add(heading, attributes)?;
    }
    for child in take_list(&mut module, "child_modules") {
        add_shown_module(child, list)?;
    }
    Ok(())
}
