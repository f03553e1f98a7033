//! From another tool's state or spec to a policy, offline.
//!
//! The input is parsed here, and offered to each backend, which drafts a target from the part
//! that is its own.

mod json;
mod offer;
mod pulumi;
mod resources;
mod spec;
mod terraform;

use serde_json::Value;

use self::offer::{TargetDraft, offer, offer_resources};
use crate::backend::Backend;
use crate::draft::Draft;
use crate::drafted::Drafted;
use crate::error::{Error, ErrorKind, Result};
use crate::foreign::{Foreign, ForeignValue};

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

impl Original<'_> {
    /// What messages call it.
    fn name(self) -> String {
        match self {
            Self::Terraform(_) => "Terraform state".to_owned(),
            Self::Pulumi(_) => "Pulumi stack".to_owned(),
            Self::Id(_) => "import ID".to_owned(),
            Self::Spec { tool, .. } => format!("{tool} spec"),
        }
    }
}

/// Writes the policy that gives what `original` gives. It connects to nothing, and copies no
/// secret.
pub fn convert(original: Original<'_>, backends: &[&dyn Backend]) -> Result<Drafted> {
    let offered = match original {
        Original::Terraform(text) => offer_resources(terraform::parse(text)?, backends)?,
        Original::Pulumi(text) => offer_resources(pulumi::parse(text)?, backends)?,
        Original::Id(id) => offer(Foreign::Id(id.trim()), backends)?,
        Original::Spec { tool, text } => offer_spec(tool, text, backends)?,
    };
    let mut drafts = Vec::new();
    let mut notes = Vec::new();
    for TargetDraft { system, mut draft } in offered {
        if draft.is_empty() {
            notes.append(&mut draft.notes);
        } else {
            ignore_unlisted_roles(&mut draft);
            drafts.push((system, draft));
        }
    }
    if drafts.is_empty() {
        return Err(nothing_to_convert(original, notes));
    }
    let heading = format!(
        "Converted from the {}. Read `regrant plan` before the first apply.",
        original.name()
    );
    let (drafted, _) = Drafted::write(&heading, drafts, notes, backends)?;
    Ok(drafted)
}

/// `notes` say why each resource was skipped.
fn nothing_to_convert(original: Original<'_>, notes: Vec<String>) -> Error {
    let message = format!(
        "the {} holds no access that can be converted",
        original.name()
    );
    let mut error = Error::new(ErrorKind::Input, message);
    for note in notes {
        error = error.help(note);
    }
    error.help("`regrant import` reads the access from the system itself")
}

/// The other tool never judged the roles that it did not name, so they must not make a check for
/// drift fail.
fn ignore_unlisted_roles(draft: &mut Draft) {
    // A system without roles and rules, such as Juju, has no `scope` either.
    if !draft.roles.is_empty() || !draft.rules.is_empty() || draft.keys.contains_key("scope") {
        let scope = draft.keys.entry("scope").or_insert(Value::Null);
        scope["unlisted"] = "ignore".into();
    }
}

fn offer_spec(tool: &str, text: &str, backends: &[&dyn Backend]) -> Result<Vec<TargetDraft>> {
    let documents = spec::parse(text)?;
    if let [only] = documents.as_slice() {
        return offer(Foreign::Spec(tool, ForeignValue(only)), backends);
    }
    let drafts = offer(Foreign::Documents(tool, &documents), backends)?;
    if drafts.iter().all(|target| target.draft.is_empty()) {
        let message = format!(
            "none of the file's {} YAML documents was converted",
            documents.len()
        );
        let help = format!("give it a file with just the {tool} spec");
        return Err(Error::new(ErrorKind::Input, message).help(help));
    }
    Ok(drafts)
}
