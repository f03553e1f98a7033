//! Finding pgroles' policy among the resources of a Kubernetes file.

use regrant_core::backend::{ForeignValue, some_of};
use regrant_core::{Error, ErrorKind, Result};
use serde_json::Value;

const KIND: &str = "PostgresPolicy";

/// Whether the document is a Kubernetes resource, and not a bare manifest.
pub(super) fn is_resource(document: ForeignValue<'_>) -> bool {
    document.text("apiVersion").is_some() || document.text("kind").is_some()
}

/// The `spec` of the one policy among `documents`.
pub(super) fn policy_spec(documents: &[Value]) -> Result<ForeignValue<'_>> {
    let resources = resources(documents);
    let mut policies = resources.clone();
    policies.retain(|resource| is_policy(*resource));
    let policy = match policies[..] {
        [policy] => policy,
        [] => return Err(no_policy(&resources)),
        _ => return Err(several_policies(&policies)),
    };
    let Some(spec) = policy.block("spec") else {
        let message = format!("the {KIND} has no `spec`");
        return Err(Error::new(ErrorKind::Input, message).help("indent its keys under `spec:`"));
    };
    Ok(spec)
}

fn resources(documents: &[Value]) -> Vec<ForeignValue<'_>> {
    let mut resources = Vec::new();
    for document in documents.iter().map(ForeignValue) {
        // `kubectl get -o yaml` wraps what it finds in a list.
        match document.text("kind") {
            Some(kind) if kind.ends_with("List") => resources.extend(document.list("items")),
            _ => resources.push(document),
        }
    }
    resources
}

/// A resource that lacks its `kind` is known by its API group.
fn is_policy(resource: ForeignValue<'_>) -> bool {
    if let Some(kind) = resource.text("kind") {
        return kind == KIND;
    }
    let api_version = resource.text("apiVersion").unwrap_or_default();
    api_version.starts_with("pgroles.io/")
}

fn no_policy(resources: &[ForeignValue<'_>]) -> Error {
    let mut kinds = Vec::new();
    for resource in resources {
        kinds.push(resource.text("kind").unwrap_or("a document with no `kind`"));
    }
    let mut message = format!("the file has no {KIND}");
    if !kinds.is_empty() {
        message += &format!(", only: {}", some_of(kinds, 5));
    }
    let advice = format!("give it the file with `kind: {KIND}`, or a pgroles manifest on its own");
    Error::new(ErrorKind::Input, message).help(advice)
}

fn several_policies(policies: &[ForeignValue<'_>]) -> Error {
    let mut names = Vec::new();
    for policy in policies {
        let name = policy.get("metadata").text("name");
        names.push(name.unwrap_or("one with no name"));
    }
    let message = format!(
        "the file has {} resources of the kind {KIND}: {}",
        policies.len(),
        some_of(names, 5)
    );
    Error::new(ErrorKind::Input, message)
        .help("each may be for another database, so put each in a file of its own and convert that")
}
