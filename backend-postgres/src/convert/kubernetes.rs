//! Finding pgroles' policy among the resources of a Kubernetes file.

use regrant_core::backend::{Record, some_of};
use regrant_core::{Error, ErrorKind, Result};

const KIND: &str = "PostgresPolicy";

/// Whether the document is a Kubernetes resource, and not a bare manifest.
pub(super) fn is_resource(document: Record<'_>) -> bool {
    document.text("apiVersion").is_some() || document.text("kind").is_some()
}

/// The `spec` of the one policy among `documents`.
pub(super) fn policy_spec<'a>(documents: impl Iterator<Item = Record<'a>>) -> Result<Record<'a>> {
    let mut resources = Vec::new();
    for document in documents {
        // `kubectl get -o yaml` wraps what it finds.
        if document
            .text("kind")
            .is_some_and(|kind| kind.ends_with("List"))
        {
            resources.extend(document.list("items"));
        } else {
            resources.push(document);
        }
    }
    let policies: Vec<Record<'a>> = resources
        .iter()
        .copied()
        .filter(|resource| is_policy(*resource))
        .collect();
    match policies.as_slice() {
        [policy] => policy.block("spec").ok_or_else(|| {
            Error::new(ErrorKind::Input, format!("the {KIND} has no `spec`"))
                .help("indent its keys under `spec:`")
        }),
        [] => {
            let kinds = resources
                .iter()
                .map(|resource| resource.text("kind").unwrap_or("a document with no `kind`"));
            let others = if resources.is_empty() {
                String::new()
            } else {
                format!(", only: {}", some_of(kinds, 5))
            };
            Err(
                Error::new(ErrorKind::Input, format!("the file has no {KIND}{others}")).help(
                    format!(
                        "give it the file with `kind: {KIND}`, or a pgroles manifest on its own"
                    ),
                ),
            )
        }
        several => {
            let names = several.iter().map(|policy| {
                policy
                    .get("metadata")
                    .text("name")
                    .unwrap_or("one with no name")
            });
            let message = format!(
                "the file has {} resources of the kind {KIND}: {}",
                several.len(),
                some_of(names, 5)
            );
            Err(Error::new(ErrorKind::Input, message)
                .help("each may be for another database, so put each in a file of its own and convert that"))
        }
    }
}

fn is_policy(resource: Record<'_>) -> bool {
    match resource.text("kind") {
        Some(kind) => kind == KIND,
        None => resource
            .text("apiVersion")
            .is_some_and(|version| version.starts_with("pgroles.io/")),
    }
}
