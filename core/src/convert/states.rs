//! Terraform's and Pulumi's states, as one list of resources.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Map, Value};

use super::size::{MOST_LISTED, listed_in, too_large};
use super::{Record, json};
use crate::draft::Draft;
use crate::error::{Error, ErrorKind, Result};
use crate::problems::{char_boundary, shortened};
use crate::yaml::{Budget, weight_of_length};

/// A name is kept for each instance, and stands in each note about it.
const LONGEST_ADDRESS: usize = 500;
/// How many values a [`Resource`] counts as, without its attributes.
const RESOURCE_WEIGHT: usize = 4;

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
    /// What it lists, until that has been added to `converted`.
    uncounted: AtomicUsize,
    /// What all the resources that were converted so far list. Only a backend knows which are about access.
    converted: Arc<AtomicUsize>,
}

/// Where a resource is, and what it is, as its state says.
struct Heading<'a> {
    address: String,
    kind: &'a str,
    is_managed: bool,
    provider: &'a str,
    alias: Option<String>,
}

/// The resources of a state.
struct State {
    resources: Vec<Resource>,
    budget: Budget,
    converted: Arc<AtomicUsize>,
}

impl State {
    fn new() -> Self {
        Self {
            resources: Vec::new(),
            budget: Budget::new(json::MOST_VALUES),
            converted: Arc::default(),
        }
    }

    fn add(&mut self, heading: Heading<'_>, attributes: Value) -> Result<()> {
        let Heading {
            address,
            kind,
            is_managed,
            provider,
            alias,
        } = heading;
        // Each instance has a copy of what its resource says once.
        let copied =
            weight_of_length(&address) + weight_of_length(kind) + 2 * weight_of_length(provider);
        if !self
            .budget
            .spend(RESOURCE_WEIGHT + copied + Record(&attributes).weight())
        {
            return Err(json::too_many_values());
        }
        self.resources.push(Resource {
            address: address[..char_boundary(&address, LONGEST_ADDRESS)].to_owned(),
            kind: kind.to_owned(),
            is_managed,
            provider: provider.to_owned(),
            alias,
            uncounted: AtomicUsize::new(listed_in(&attributes)),
            attributes,
            converted: self.converted.clone(),
        });
        Ok(())
    }
}

impl Resource {
    /// Its attributes as Terraform names them.
    pub fn attributes(&self) -> Record<'_> {
        Record(&self.attributes)
    }

    /// An attribute, other than a password, that the state marks as a secret.
    pub fn hidden_key(&self) -> Option<&str> {
        let mut attributes = self.attributes().entries();
        attributes
            .find(|(key, value)| !key.contains("password") && is_secret(value.0))
            .map(|(key, _)| key)
    }

    /// Refuses the state if the resources that were offered to [`Resource::convert`] list too much.
    pub(super) fn check_converted(&self) -> Result<()> {
        if self.converted.load(Ordering::Relaxed) > MOST_LISTED {
            return Err(too_large(format!(
                "the state's roles and grants list more than {MOST_LISTED} values"
            )));
        }
        Ok(())
    }

    /// Runs `convert` on a managed resource's attributes, and lists the resource as skipped if that gives a reason.
    pub fn convert(
        &self,
        draft: &mut Draft,
        convert: impl FnOnce(Record<'_>, &mut Draft) -> Result<(), String>,
    ) {
        self.converted
            .fetch_add(self.uncounted.swap(0, Ordering::Relaxed), Ordering::Relaxed);
        if self.check_converted().is_err() {
            return;
        }
        let result = match self.hidden_key() {
            _ if !self.is_managed => Ok(()),
            // Read as not set, a secret list of objects would mean all of them.
            Some(key) => Err(format!("its `{key}` is a secret")),
            None => convert(self.attributes(), draft),
        };
        draft.notes.extend(
            result
                .err()
                .map(|why| shortened(format!("skipped {}: {why}", self.address))),
        );
    }
}

fn is_secret(value: &Value) -> bool {
    match value {
        Value::Object(map) => map.contains_key(SECRET_MARK) || map.values().any(is_secret),
        Value::Array(items) => items.iter().any(is_secret),
        _ => false,
    }
}

/// Moves the value at `key` out, so that a large state is in memory only once.
fn take(parent: &mut Value, key: &str) -> Value {
    parent.get_mut(key).map(Value::take).unwrap_or_default()
}

/// Moves the items of the list at `key` out, for which one value will do.
fn take_list(parent: &mut Value, key: &str) -> Vec<Value> {
    let mut items = match take(parent, key) {
        Value::Array(items) => items,
        one => vec![one],
    };
    items.retain(|item| !item.is_null());
    items
}

pub(super) fn terraform(text: &str) -> Result<Vec<Resource>> {
    const HELP: &str = "give it the output of `terraform state pull` or `terraform show -json`";
    let mut root = json::parse(text, HELP)?;
    let top = Record(&root);
    let mut state = State::new();
    let refuse = |why: &str| Err(Error::new(ErrorKind::Input, why).help(HELP));
    if top.text("encrypted_data").is_some() {
        return refuse("the state is encrypted");
    } else if top.block("planned_values").is_some() {
        return refuse("this is a plan, not a state");
    } else if top.text("format_version").is_some() {
        shown_module(
            take(&mut take(&mut root, "values"), "root_module"),
            &mut state,
        )?;
    } else if top.number("version") == Some(4) && top.block("deployment").is_none() {
        for resource in take_list(&mut root, "resources") {
            stored_resource(resource, &mut state)?;
        }
    } else {
        return refuse("this is not a state of Terraform 0.12 or later");
    }
    Ok(state.resources)
}

fn stored_resource(mut resource: Value, state: &mut State) -> Result<()> {
    let instances = take_list(&mut resource, "instances");
    let resource = Record(&resource);
    let [kind, name, provider] =
        ["type", "name", "provider"].map(|key| resource.text(key).unwrap_or_default());
    let module = resource
        .text("module")
        .map(|module| format!("{module}."))
        .unwrap_or_default();
    for mut instance in instances {
        let attributes = take(&mut instance, "attributes");
        let instance = Record(&instance);
        if instance.text("deposed").is_some() {
            continue;
        }
        let index = instance
            .block("index_key")
            .map(|key| format!("[{}]", key.0))
            .unwrap_or_default();
        // OpenTofu gives each instance its own provider where that has a `for_each`.
        let provider = instance.text("provider").unwrap_or(provider);
        let alias = provider
            .rsplit_once("provider[")
            .and_then(|(_, own)| own.split_once("]."))
            .map(|(_, alias)| alias);
        let heading = Heading {
            address: format!("{module}{kind}.{name}{index}"),
            kind,
            is_managed: resource.text("mode") != Some("data"),
            provider,
            alias: alias.map(|alias| alias.replace("[\"", "_").replace("\"]", "")),
        };
        state.add(heading, attributes)?;
    }
    Ok(())
}

fn shown_module(mut module: Value, state: &mut State) -> Result<()> {
    for mut resource in take_list(&mut module, "resources") {
        let attributes = take(&mut resource, "values");
        let resource = Record(&resource);
        if resource.text("deposed_key").is_some() {
            continue;
        }
        let heading = Heading {
            address: resource.text("address").unwrap_or_default().to_owned(),
            kind: resource.text("type").unwrap_or_default(),
            is_managed: resource.text("mode") != Some("data"),
            provider: resource.text("provider_name").unwrap_or_default(),
            alias: None,
        };
        state.add(heading, attributes)?;
    }
    for child in take_list(&mut module, "child_modules") {
        shown_module(child, state)?;
    }
    Ok(())
}

pub(super) fn pulumi(text: &str) -> Result<Vec<Resource>> {
    const HELP: &str = "give it the output of `pulumi stack export`";
    let mut root = json::parse(text, HELP)?;
    let mut deployment = take(&mut root, "deployment");
    if deployment.is_null() {
        deployment = take(&mut take(&mut root, "checkpoint"), "latest");
    }
    if deployment.is_null() {
        return Err(Error::new(ErrorKind::Input, "this is not a Pulumi stack").help(HELP));
    }
    let mut state = State::new();
    for resource in take_list(&mut deployment, "resources") {
        pulumi_resource(resource, &mut state)?;
    }
    Ok(state.resources)
}

fn pulumi_resource(mut resource: Value, state: &mut State) -> Result<()> {
    let mut attributes = Map::new();
    for side in ["inputs", "outputs"] {
        if let Value::Object(own) = with_snake_keys(take(&mut resource, side)) {
            attributes.extend(own.into_iter().filter(|(_, value)| !value.is_null()));
        }
    }
    let resource = Record(&resource);
    let (Some(token), Some(urn)) = (resource.text("type"), resource.text("urn")) else {
        return Ok(());
    };
    let Some((package, rest)) = token.split_once(':') else {
        return Ok(());
    };
    if resource.is("delete") {
        return Ok(());
    }
    attributes.extend(resource.text("id").map(|id| ("id".to_owned(), id.into())));
    let class = rest.rsplit(':').next().unwrap_or(rest);
    // A provider is named by its URN and then its ID.
    let provider = resource.text("provider").unwrap_or(package);
    let alias = provider
        .rsplit("::")
        .nth(1)
        .filter(|name| !name.starts_with("default"));
    let heading = Heading {
        address: format!("{class} {}", urn.rsplit("::").next().unwrap_or(urn)),
        kind: &format!("{package}_{}", snake_case(class)),
        is_managed: !resource.is("external"),
        provider: &alias.map_or(package.to_owned(), |alias| format!("{package} {alias}")),
        alias: alias.map(str::to_owned),
    };
    state.add(heading, attributes.into())
}

fn snake_case(name: &str) -> String {
    let pieces = name.char_indices().flat_map(|(at, c)| {
        (at > 0 && c.is_ascii_uppercase())
            .then_some('_')
            .into_iter()
            .chain([c])
    });
    pieces.collect::<String>().to_ascii_lowercase()
}

fn with_snake_keys(value: Value) -> Value {
    match value {
        Value::Object(map) => map
            .into_iter()
            .map(|(key, value)| (snake_case(&key), with_snake_keys(value)))
            .collect(),
        Value::Array(items) => items.into_iter().map(with_snake_keys).collect(),
        other => other,
    }
}
