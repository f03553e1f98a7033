//! From another tool's state or spec to a policy, offline.

mod json;
mod record;
mod size;
mod states;
mod tidy;

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde_json::Value;

pub use self::record::Record;
use self::size::{MOST_ENTRIES, MOST_PROVIDERS, MOST_SPEC_VALUES, too_large};
pub use self::states::Resource;
use crate::backend::Backend;
use crate::draft::{Draft, Drafted};
use crate::error::{Error, ErrorKind, Result};
use crate::problems::{Problems, mask_secrets, shortened};
use crate::yaml::{self, Budget};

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
    /// A tool's name, and the documents of a file that has several, as one for Kubernetes may.
    Documents(&'a str, &'a [Value]),
}

/// Writes the policy that gives what `original` gives. It connects to nothing, and copies no secret.
pub fn convert(original: Original<'_>, backends: &[&dyn Backend]) -> Result<Drafted> {
    let offer = |foreign: Foreign<'_>| offer(&[(foreign, None)], backends);
    let (source, offered) = match original {
        Original::Terraform(text) => (
            "Terraform state".to_owned(),
            offer_each(states::terraform(text)?, backends)?,
        ),
        Original::Pulumi(text) => (
            "Pulumi stack".to_owned(),
            offer_each(states::pulumi(text)?, backends)?,
        ),
        Original::Id(id) => ("import ID".to_owned(), offer(Foreign::Id(id.trim()))?),
        Original::Spec { tool, text } => {
            (format!("{tool} spec"), offer_spec(tool, text, backends)?)
        }
    };
    let (empty, mut drafts): (Vec<_>, Vec<_>) =
        offered.into_iter().partition(|(_, draft)| draft.is_empty());
    let notes: Vec<_> = empty
        .into_iter()
        .flat_map(|(_, draft)| draft.notes)
        .collect();
    if drafts.is_empty() {
        let nothing = Error::new(
            ErrorKind::Input,
            format!("the {source} holds no access that can be converted"),
        );
        let nothing = notes.into_iter().fold(nothing, Error::help);
        return Err(nothing.help("`regrant import` reads the access from the system itself"));
    }
    for (_, draft) in &mut drafts {
        ignore_unlisted_roles(draft);
    }
    let heading =
        format!("Converted from the {source}. Read `regrant plan` before the first apply.");
    Drafted::write(&heading, drafts, notes, backends).map(|(drafted, _)| drafted)
}

/// The other tool never judged the roles that it did not name, so they must not make `plan --exit-code` fail.
fn ignore_unlisted_roles(draft: &mut Draft) {
    // A system without roles and rules, such as Juju, has no `scope` either.
    if !draft.roles.is_empty() || !draft.rules.is_empty() || draft.keys.contains_key("scope") {
        draft.keys.entry("scope").or_insert(Value::Null)["unlisted"] = "ignore".into();
    }
}

fn offer_spec(
    tool: &str,
    text: &str,
    backends: &[&dyn Backend],
) -> Result<Vec<(&'static str, Draft)>> {
    let documents = documents(text)?;
    if let [only] = documents.as_slice() {
        return offer(&[(Foreign::Spec(tool, Record(only)), None)], backends);
    }
    let drafts = offer(&[(Foreign::Documents(tool, &documents), None)], backends)?;
    if drafts.iter().all(|(_, draft)| draft.is_empty()) {
        let message = format!(
            "none of the file's {} YAML documents was converted",
            documents.len()
        );
        return Err(Error::new(ErrorKind::Input, message)
            .help(format!("give it a file with just the {tool} spec")));
    }
    Ok(drafts)
}

/// Offers the resources of each provider configuration, which may each reach another server.
fn offer_each(
    resources: Vec<Resource>,
    backends: &[&dyn Backend],
) -> Result<Vec<(&'static str, Draft)>> {
    let mut providers: IndexMap<String, Vec<Resource>> = IndexMap::new();
    for resource in resources {
        providers
            .entry(resource.provider.clone())
            .or_default()
            .push(resource);
        if providers.len() > MOST_PROVIDERS {
            return Err(too_large(format!(
                "the state has more than {MOST_PROVIDERS} provider configurations"
            )));
        }
    }
    let parts = providers
        .values()
        .map(|resources| (Foreign::Resources(resources), resources[0].alias.as_deref()));
    offer(&parts.collect::<Vec<_>>(), backends)
}

/// Each backend's draft of each part, under the part's name if it has one.
fn offer(
    parts: &[(Foreign<'_>, Option<&str>)],
    backends: &[&dyn Backend],
) -> Result<Vec<(&'static str, Draft)>> {
    let mut drafts = Vec::new();
    let mut entries = Budget::new(MOST_ENTRIES);
    for (foreign, name) in parts {
        for backend in backends {
            let draft = draft(foreign, *name, *backend, BTreeSet::new())?;
            if !entries.spend(draft.entries()) {
                return Err(size::too_many_entries());
            }
            drafts.push((backend.key(), draft));
        }
    }
    // Two parts may reach one server. A role that one of them manages would then lose what the other gives it.
    let mut borrowed: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    if parts.len() > 1 {
        for (key, draft) in &drafts {
            borrowed
                .entry(*key)
                .or_default()
                .extend(draft.borrowed_roles().cloned());
        }
    }
    for (index, (key, own)) in drafts.iter_mut().enumerate() {
        let Some(borrowed) = borrowed.get(key) else {
            continue;
        };
        let managed = own
            .roles
            .iter()
            .filter(|(name, role)| role.is_managed && borrowed.contains(*name));
        let shared: BTreeSet<String> = managed.map(|(name, _)| name.clone()).collect();
        if !shared.is_empty() {
            let (foreign, name) = &parts[index / backends.len()];
            *own = draft(foreign, *name, backends[index % backends.len()], shared)?;
        }
    }
    Ok(drafts)
}

/// One backend's draft of one part, which does not manage the `shared` roles.
fn draft(
    foreign: &Foreign<'_>,
    name: Option<&str>,
    backend: &dyn Backend,
    shared: BTreeSet<String>,
) -> Result<Draft> {
    let mut draft = Draft {
        name: backend.key().to_owned(),
        shared,
        ..Draft::default()
    };
    backend.convert(foreign, &mut draft)?;
    if let Foreign::Resources([any, ..]) = foreign {
        any.check_converted()?;
    }
    draft.check_size()?;
    if let Some(name) = name {
        name.clone_into(&mut draft.name);
    }
    draft.notes = draft.notes.into_iter().map(shortened).collect();
    Ok(draft)
}

/// The error gives a place and no excerpt, since a spec may hold passwords.
fn documents(text: &str) -> Result<Vec<Value>> {
    let problems = Problems::default();
    let documents = yaml::parse_documents(0, text, &mut Budget::new(MOST_SPEC_VALUES), &problems)
        .unwrap_or_default();
    if let Some(problem) = problems.take().errors.first() {
        let line = text
            .bytes()
            .take(problem.span.start as usize)
            .filter(|&byte| byte == b'\n')
            .count()
            + 1;
        let message = format!(
            "line {line} of the spec: {}",
            mask_secrets(&problem.message)
        );
        return Err(Error::new(ErrorKind::Input, message));
    }
    if documents.is_empty() {
        return Err(Error::new(ErrorKind::Input, "the spec is empty")
            .help("check the command or file that gave it"));
    }
    if !documents.iter().any(|document| document.is_map()) {
        return Err(Error::new(
            ErrorKind::Input,
            "the spec is not a YAML map of keys and values",
        ));
    }
    Ok(documents.iter().map(yaml::Node::to_json).collect())
}
