//! Terraform's and Pulumi's states, as one list of resources.

use serde_json::Value;

use super::Record;
use crate::draft::Draft;
use crate::error::{Error, ErrorKind, Result};

/// The key by which Pulumi marks a value as a secret.
const SECRET_MARK: &str = "4dabf18193072939515e22adb298388d";

/// One instance of a resource. It has no `Debug`, since its attributes may hold passwords.
#[non_exhaustive]
pub struct Resource {
    /// What its tool calls it.
    pub address: String,
    /// Its type as Terraform names it.
    pub kind: String,
    /// False for one that the state only looks up.
    pub is_managed: bool,
    attributes: Value,
    pub(super) provider: String,
    pub(super) alias: Option<String>,
}

impl Resource {
    /// Its attributes as Terraform names them.
    pub fn attributes(&self) -> Record<'_> {
        Record(&self.attributes)
    }

    /// An attribute, other than a password, that the state marks as a secret.
    pub fn hidden_key(&self) -> Option<&str> {
        let mut attributes = self.attributes().entries();
        attributes.find(|(key, value)| !key.contains("password") && is_secret(value.0)).map(|(key, _)| key)
    }

    /// Runs `convert` on a managed resource's attributes, and lists the resource as skipped if that gives a reason.
    pub fn convert(&self, draft: &mut Draft, convert: impl FnOnce(Record<'_>, &mut Draft) -> Result<(), String>) {
        let result = match self.hidden_key() {
            _ if !self.is_managed => Ok(()),
            // Read as not set, a secret list of objects would mean all of them.
            Some(key) => Err(format!("its `{key}` is a secret")),
            None => convert(self.attributes(), draft),
        };
        draft.notes.extend(result.err().map(|why| format!("skipped {}: {why}", self.address)));
    }
}

fn is_secret(value: &Value) -> bool {
    match value {
        Value::Object(map) => map.contains_key(SECRET_MARK) || map.values().any(is_secret),
        Value::Array(items) => items.iter().any(is_secret),
        _ => false,
    }
}

fn parse(text: &str, help: &str) -> Result<Value> {
    serde_json::from_str(text)
        .map_err(|cause| Error::new(ErrorKind::Input, format!("the state is not JSON: {cause}")).help(help))
}

pub(super) fn terraform(text: &str) -> Result<Vec<Resource>> {
    const HELP: &str = "give it the output of `terraform state pull` or `terraform show -json`";
    let root = parse(text, HELP)?;
    let (root, mut resources) = (Record(&root), Vec::new());
    let refuse = |why: &str| Err(Error::new(ErrorKind::Input, why).help(HELP));
    if root.text("encrypted_data").is_some() {
        return refuse("the state is encrypted");
    } else if root.block("planned_values").is_some() {
        return refuse("this is a plan, not a state");
    } else if root.text("format_version").is_some() {
        shown_module(root.get("values").get("root_module"), &mut resources);
    } else if root.number("version") == Some(4) && root.block("deployment").is_none() {
        root.list("resources").for_each(|resource| stored_resource(resource, &mut resources));
    } else {
        return refuse("this is not a state of Terraform 0.12 or later");
    }
    Ok(resources)
}

fn stored_resource(resource: Record<'_>, resources: &mut Vec<Resource>) {
    let [kind, name, provider] = ["type", "name", "provider"].map(|key| resource.text(key).unwrap_or_default());
    let module = resource.text("module").map(|module| format!("{module}.")).unwrap_or_default();
    for instance in resource.list("instances").filter(|instance| instance.text("deposed").is_none()) {
        let index = instance.block("index_key").map(|key| format!("[{}]", key.0)).unwrap_or_default();
        // OpenTofu gives each instance its own provider where that has a `for_each`.
        let provider = instance.text("provider").unwrap_or(provider);
        let alias = provider.rsplit_once("provider[").and_then(|(_, own)| own.split_once("].")).map(|(_, alias)| alias);
        resources.push(Resource {
            address: format!("{module}{kind}.{name}{index}"),
            kind: kind.to_owned(),
            is_managed: resource.text("mode") != Some("data"),
            attributes: instance.get("attributes").0.clone(),
            provider: provider.to_owned(),
            alias: alias.map(|alias| alias.replace("[\"", "_").replace("\"]", "")),
        });
    }
}

fn shown_module(module: Record<'_>, resources: &mut Vec<Resource>) {
    for resource in module.list("resources").filter(|resource| resource.text("deposed_key").is_none()) {
        let [address, kind, provider] =
            ["address", "type", "provider_name"].map(|key| resource.text(key).unwrap_or_default().to_owned());
        let (is_managed, attributes) = (resource.text("mode") != Some("data"), resource.get("values").0.clone());
        resources.push(Resource { address, kind, is_managed, attributes, provider, alias: None });
    }
    module.list("child_modules").for_each(|child| shown_module(child, resources));
}

pub(super) fn pulumi(text: &str) -> Result<Vec<Resource>> {
    const HELP: &str = "give it the output of `pulumi stack export`";
    let root = parse(text, HELP)?;
    let deployment = Record(&root).block("deployment").or(Record(&root).get("checkpoint").block("latest"));
    let deployment = deployment.ok_or_else(|| Error::new(ErrorKind::Input, "this is not a Pulumi stack").help(HELP))?;
    let read = |resource: Record<'_>| {
        let (package, rest) = resource.text("type")?.split_once(':')?;
        let class = rest.rsplit(':').next()?;
        // A provider is named by its URN and then its ID.
        let provider = resource.text("provider").unwrap_or(package);
        let alias = provider.rsplit("::").nth(1).filter(|name| !name.starts_with("default"));
        let mut attributes = serde_json::Map::new();
        for (key, value) in ["inputs", "outputs"].into_iter().flat_map(|key| resource.get(key).entries()) {
            attributes.extend((!value.0.is_null()).then(|| (snake_case(key), with_snake_keys(value.0))));
        }
        attributes.extend(resource.text("id").map(|id| ("id".to_owned(), id.into())));
        Some(Resource {
            address: format!("{class} {}", resource.text("urn")?.rsplit("::").next()?),
            kind: format!("{package}_{}", snake_case(class)),
            is_managed: !resource.is("external"),
            attributes: attributes.into(),
            provider: alias.map_or(package.to_owned(), |alias| format!("{package} {alias}")),
            alias: alias.map(str::to_owned),
        })
    };
    Ok(deployment.list("resources").filter(|resource| !resource.is("delete")).filter_map(read).collect())
}

fn snake_case(name: &str) -> String {
    let pieces = name
        .char_indices()
        .flat_map(|(at, c)| (at > 0 && c.is_ascii_uppercase()).then_some('_').into_iter().chain([c]));
    pieces.collect::<String>().to_ascii_lowercase()
}

fn with_snake_keys(value: &Value) -> Value {
    match value {
        Value::Object(map) => map.iter().map(|(key, value)| (snake_case(key), with_snake_keys(value))).collect(),
        Value::Array(items) => items.iter().map(with_snake_keys).collect(),
        other => other.clone(),
    }
}
