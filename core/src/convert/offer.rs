//! Offering an input to each backend, and gathering their drafts.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use crate::backend::Backend;
use crate::draft::{Draft, MOST_ENTRIES, too_large, too_many_entries};
use crate::error::Result;
use crate::foreign::{Foreign, Resource};
use crate::problems::shortened;
use crate::yaml::Budget;

const MOST_PROVIDERS: usize = 10_000;

/// One backend's draft, which is empty if the input held nothing of its own.
pub(super) struct TargetDraft {
    /// The backend's key.
    pub system: &'static str,
    pub draft: Draft,
}

/// A share of the input that is about one server.
struct Input<'a> {
    foreign: Foreign<'a>,
    /// The name for its target, in place of the backend's choice.
    target_name: Option<&'a str>,
}

/// Each backend's draft of `foreign`.
pub(super) fn offer(foreign: Foreign<'_>, backends: &[&dyn Backend]) -> Result<Vec<TargetDraft>> {
    draft_all(
        &[Input {
            foreign,
            target_name: None,
        }],
        backends,
    )
}

/// Each backend's draft for each provider configuration, since each may reach another server.
pub(super) fn offer_resources(
    resources: Vec<Resource>,
    backends: &[&dyn Backend],
) -> Result<Vec<TargetDraft>> {
    let mut by_provider: IndexMap<String, Vec<Resource>> = IndexMap::new();
    for resource in resources {
        by_provider
            .entry(resource.provider.clone())
            .or_default()
            .push(resource);
        if by_provider.len() > MOST_PROVIDERS {
            return Err(too_large(format!(
                "the state has more than {MOST_PROVIDERS} provider configurations"
            )));
        }
    }
    let mut inputs = Vec::new();
    for resources in by_provider.values() {
        inputs.push(Input {
            foreign: Foreign::Resources(resources),
            target_name: resources[0].alias.as_deref(),
        });
    }
    let mut drafts = draft_all(&inputs, backends)?;
    if inputs.len() > 1 {
        release_shared_roles(&mut drafts, &inputs, backends)?;
    }
    Ok(drafts)
}

/// The drafts of the first input, in the order of `backends`, then those of the second, and so on.
fn draft_all(inputs: &[Input<'_>], backends: &[&dyn Backend]) -> Result<Vec<TargetDraft>> {
    let mut drafts = Vec::new();
    let mut entries = Budget::new(MOST_ENTRIES);
    for input in inputs {
        for backend in backends {
            let draft = draft_one(input, *backend, BTreeSet::new())?;
            if !entries.spend(draft.count_entries()) {
                return Err(too_many_entries());
            }
            drafts.push(TargetDraft {
                system: backend.key(),
                draft,
            });
        }
    }
    Ok(drafts)
}

/// Two provider configurations may reach one server. A role that one of them manages would then
/// lose what the other gives it. So a draft with such roles is made again, with them as external.
fn release_shared_roles(
    drafts: &mut [TargetDraft],
    inputs: &[Input<'_>],
    backends: &[&dyn Backend],
) -> Result<()> {
    let mut borrowed_by_system: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    for target in drafts.iter() {
        let borrowed = borrowed_by_system.entry(target.system).or_default();
        borrowed.extend(target.draft.borrowed_roles());
    }
    for (index, target) in drafts.iter_mut().enumerate() {
        let borrowed = &borrowed_by_system[target.system];
        let mut shared_roles = BTreeSet::new();
        for (name, role) in &target.draft.roles {
            if role.is_managed && borrowed.contains(name) {
                shared_roles.insert(name.clone());
            }
        }
        if !shared_roles.is_empty() {
            let input = &inputs[index / backends.len()];
            let backend = backends[index % backends.len()];
            target.draft = draft_one(input, backend, shared_roles)?;
        }
    }
    Ok(())
}

/// One backend's draft of one input, which does not manage the `shared_roles`.
fn draft_one(
    input: &Input<'_>,
    backend: &dyn Backend,
    shared_roles: BTreeSet<String>,
) -> Result<Draft> {
    let mut draft = Draft {
        name: backend.key().to_owned(),
        shared_roles,
        ..Draft::default()
    };
    backend.convert(&input.foreign, &mut draft)?;
    // All the resources of a state share one count, so any of them can tell.
    if let Foreign::Resources([resource, ..]) = input.foreign {
        resource.check_converted()?;
    }
    draft.check_size()?;
    if let Some(name) = input.target_name {
        draft.name = name.to_owned();
    }
    draft.notes = draft.notes.into_iter().map(shortened).collect();
    Ok(draft)
}
