//! From another tool's state or spec to a policy, offline.

mod record;
mod states;
mod tidy;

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
    let (mut drafts, mut notes) = (Vec::new(), Vec::new());
    let mut offer = |foreign: Foreign<'_>, name: Option<&str>| {
        backends.iter().try_for_each(|backend| {
            let mut draft = Draft { name: backend.key().to_owned(), ..Draft::default() };
            backend.convert(&foreign, &mut draft)?;
            draft.name = name.map_or(draft.name, str::to_owned);
            if draft.is_empty() {
                notes.append(&mut draft.notes)
            } else {
                drafts.push((backend.key(), draft))
            }
            Ok(())
        })
    };
    let mut offer_all = |resources: Vec<Resource>| {
        let mut providers: IndexMap<String, Vec<Resource>> = IndexMap::new();
        resources
            .into_iter()
            .for_each(|resource| providers.entry(resource.provider.clone()).or_default().push(resource));
        providers.values().try_for_each(|resources| offer(Foreign::Resources(resources), resources[0].alias.as_deref()))
    };
    let source = match original {
        Original::Terraform(text) => offer_all(states::terraform(text)?).map(|()| "Terraform state".to_owned()),
        Original::Pulumi(text) => offer_all(states::pulumi(text)?).map(|()| "Pulumi stack".to_owned()),
        Original::Id(id) => offer(Foreign::Id(id.trim()), None).map(|()| "import ID".to_owned()),
        Original::Spec { tool, text } => {
            offer(Foreign::Spec(tool, Record(&spec(text)?)), None).map(|()| format!("{tool} spec"))
        }
    }?;
    if drafts.is_empty() {
        let nothing = Error::new(ErrorKind::Input, format!("the {source} holds no access that can be converted"));
        let nothing = notes.into_iter().fold(nothing, Error::help);
        return Err(nothing.help("`regrant import` reads the access from the system itself"));
    }
    let heading = format!("Converted from the {source}. Read `regrant plan` before the first apply.");
    Drafted::write(&heading, drafts, notes, backends).map(|(drafted, _)| drafted)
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
