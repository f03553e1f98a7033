//! From another tool's state or spec to a policy, offline.

mod record;
mod states;
mod tidy;

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

pub use self::record::Record;
pub(crate) use self::record::to_json;
pub use self::states::Resource;
use crate::backend::Backend;
use crate::draft::{Draft, Drafted};
use crate::error::{Error, ErrorKind, Result};
use crate::problems::{Problems, mask_secrets};

/// What [`convert`] reads.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Original<'a> {
    /// A Terraform or OpenTofu state file, or the output of `terraform show -json`.
    Terraform(&'a str),
    /// The output of `pulumi stack export`.
    Pulumi(&'a str),
    /// The import ID of one Terraform resource.
    Id(&'a str),
    /// The YAML of a tool that one backend knows.
    Spec {
        /// The tool's name in lower case.
        tool: &'a str,
        /// The YAML.
        text: &'a str,
    },
}

/// What a backend is asked to convert. It leaves the draft empty if none of it is its own.
#[non_exhaustive]
pub enum Foreign<'a> {
    /// The resources of one provider configuration.
    Resources(&'a [Resource]),
    /// One import ID.
    Id(&'a str),
    /// A tool's name and its spec.
    Spec(&'a str, Record<'a>),
}

/// Writes the policy that gives what `original` gives. It connects to nothing, and copies no secret.
pub fn convert(original: Original<'_>, backends: &[&dyn Backend]) -> Result<Drafted> {
    let offer = |foreign: Foreign<'_>| offer(&[(foreign, None)], backends);
    let (source, offered) = match original {
        Original::Terraform(text) => ("Terraform state".to_owned(), offer_each(states::terraform(text)?, backends)?),
        Original::Pulumi(text) => ("Pulumi stack".to_owned(), offer_each(states::pulumi(text)?, backends)?),
        Original::Id(id) => ("import ID".to_owned(), offer(Foreign::Id(id.trim()))?),
        Original::Spec { tool, text } => (format!("{tool} spec"), offer(Foreign::Spec(tool, Record(&spec(text)?)))?),
    };
    let (empty, drafts): (Vec<_>, Vec<_>) = offered.into_iter().partition(|(_, draft)| draft.is_empty());
    let notes: Vec<_> = empty.into_iter().flat_map(|(_, draft)| draft.notes).collect();
    if drafts.is_empty() {
        let nothing = Error::new(ErrorKind::Input, format!("the {source} holds no access that can be converted"));
        let nothing = notes.into_iter().fold(nothing, Error::help);
        return Err(nothing.help("`regrant import` reads the access from the system itself"));
    }
    let heading = format!("Converted from the {source}. Read `regrant plan` before the first apply.");
    Drafted::write(&heading, drafts, notes, backends).map(|(drafted, _)| drafted)
}

/// Offers the resources of each provider configuration, which may each reach another server.
fn offer_each(resources: Vec<Resource>, backends: &[&dyn Backend]) -> Result<Vec<(&'static str, Draft)>> {
    let mut providers: IndexMap<String, Vec<Resource>> = IndexMap::new();
    resources.into_iter().for_each(|resource| providers.entry(resource.provider.clone()).or_default().push(resource));
    let parts = providers.values().map(|resources| (Foreign::Resources(resources), resources[0].alias.as_deref()));
    offer(&parts.collect::<Vec<_>>(), backends)
}

/// Each backend's draft of each part, under the part's name if it has one.
fn offer(parts: &[(Foreign<'_>, Option<&str>)], backends: &[&dyn Backend]) -> Result<Vec<(&'static str, Draft)>> {
    let write = |shared: &BTreeMap<&str, BTreeSet<String>>| {
        let pairs = parts.iter().flat_map(|part| backends.iter().map(move |backend| (part, backend)));
        let drafts = pairs.map(|((foreign, name), backend)| {
            let (key, mut draft) = (backend.key(), Draft::default());
            (draft.name, draft.shared) = (key.to_owned(), shared.get(key).cloned().unwrap_or_default());
            backend.convert(foreign, &mut draft)?;
            draft.name = name.map_or(draft.name, str::to_owned);
            Ok((key, draft))
        });
        drafts.collect::<Result<Vec<_>>>()
    };
    // Two parts may reach one server. A role that one of them manages would then lose what the other gives it.
    let mut shared: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    let drafts = write(&shared)?;
    if parts.len() == 1 {
        return Ok(drafts);
    }
    for (key, draft) in drafts {
        shared.entry(key).or_default().extend(draft.borrowed_roles().cloned());
    }
    write(&shared)
}

/// The error gives a place and no excerpt, since a spec may hold passwords.
fn spec(text: &str) -> Result<serde_json::Value> {
    let problems = Problems::default();
    let root = crate::yaml::parse(0, text, &problems).filter(|root| root.is_map());
    match (root, problems.take().errors.first()) {
        (Some(root), None) => Ok(to_json(&root)),
        (None, None) => Err(Error::new(ErrorKind::Input, "the spec is not a YAML map of keys and values")),
        (_, Some(problem)) => {
            let line = text.bytes().take(problem.span.start as usize).filter(|&byte| byte == b'\n').count() + 1;
            Err(Error::new(ErrorKind::Input, format!("line {line} of the spec: {}", mask_secrets(&problem.message))))
        }
    }
}
