//! Loading a policy: its files, its people, and each backend's section.

mod expansion;
mod files;
mod include;
mod merge;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::backend::{AnyTarget, Backend, Section};
use crate::error::{Error, ErrorKind, Result};
use crate::people::{Accounts, People};
use crate::problems::{Problem, Problems};
use crate::source::{Sources, Span};
use crate::text_file::read_text;
use crate::words::did_you_mean;
use crate::yaml::{Fields, Node};

/// A policy that has passed every check that needs no server.
#[derive(Clone)]
pub struct Policy {
    pub(crate) sources: Arc<Sources>,
    pub(crate) people: Arc<People>,
    pub(crate) targets: Vec<NamedTarget>,
}

#[derive(Clone)]
pub(crate) struct NamedTarget {
    pub name: String,
    pub backend: &'static str,
    pub target: AnyTarget,
    /// The server that it must be, if the policy says.
    pub identity: Option<String>,
}

impl Policy {
    /// Reads the file at `path` and those that it includes. The error holds every mistake in them.
    pub fn load(path: impl AsRef<Path>, backends: &[&dyn Backend]) -> Result<Self> {
        Self::parse(path.as_ref(), read_text(path.as_ref())?, backends)
    }

    /// Like [`Policy::load`], for YAML or JSON that is already in memory. Messages call it `path`, and `include` is
    /// relative to that.
    pub fn parse(
        path: impl AsRef<Path>,
        text: impl Into<String>,
        backends: &[&dyn Backend],
    ) -> Result<Self> {
        let (path, problems) = (path.as_ref(), Problems::default());
        let mut loader = files::Loader::new(&problems);
        let read = loader
            .load(path, text.into())
            .map(|root| read_top(&root, path, backends, &problems));
        let sources = Arc::new(loader.sources);
        match read {
            Some((people, targets)) if !problems.has_errors() => Ok(Self {
                sources,
                people: Arc::new(people),
                targets,
            }),
            _ => Err(Error::from_problems(problems.take(), &sources)),
        }
    }

    /// A policy built in code, in the shape of the file, as `serde_json::json!` makes it.
    pub fn from_json(policy: &serde_json::Value, backends: &[&dyn Backend]) -> Result<Self> {
        Self::parse("policy", format!("{policy:#}"), backends)
    }

    /// The names of the targets.
    pub fn targets(&self) -> impl Iterator<Item = &str> {
        self.targets.iter().map(|target| target.name.as_str())
    }

    /// The files that it was read from.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.sources.names().map(Path::new)
    }

    /// The policy with just the targets in `names`.
    pub fn only(mut self, names: &[impl AsRef<str>]) -> Result<Self> {
        Error::all(
            names
                .iter()
                .map(AsRef::as_ref)
                .filter(|name| self.targets().all(|known| known != *name))
                .map(|name| {
                    let listed = || {
                        format!(
                            "its targets are {}",
                            self.targets().collect::<Vec<_>>().join(", ")
                        )
                    };
                    Error::new(
                        ErrorKind::Input,
                        format!("the policy has no target `{name}`"),
                    )
                    .help(did_you_mean(name, self.targets()).unwrap_or_else(listed))
                }),
        )?;
        self.targets
            .retain(|target| names.iter().any(|name| name.as_ref() == target.name));
        Ok(self)
    }
}

impl fmt::Debug for Policy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Policy")
            .field("targets", &self.targets().collect::<Vec<_>>())
            .finish_non_exhaustive()
    }
}

fn read_top(
    root: &Node,
    path: &Path,
    backends: &[&dyn Backend],
    problems: &Problems,
) -> (People, Vec<NamedTarget>) {
    let mut top = root.fields("the policy", problems);
    check_version(&mut top);
    // Includes and the keys for anchors are gone from the merged tree, but a slip should still be offered them.
    top.get("include");
    top.get("x-NAME");
    let mut sections = Vec::new();
    for backend in backends {
        let entries: Vec<_> = top
            .get(backend.key())
            .into_iter()
            .flat_map(|node| node.entries(problems))
            .collect();
        let is_sole = entries.len() == 1;
        sections.extend(
            entries
                .into_iter()
                .map(|(name, node)| (*backend, name, node, is_sole)),
        );
    }
    sections.sort_by_key(|(_, name, ..)| name.span);
    let names: Vec<&str> = sections.iter().map(|(_, name, ..)| name.value).collect();
    let people = People::read(&mut top, &names);
    drop(top);
    if sections.is_empty() && !problems.has_errors() {
        let keys: Vec<_> = backends
            .iter()
            .map(|backend| format!("`{}`", backend.key()))
            .collect();
        let problem = Problem::new(
            Span {
                end: root.span.start,
                ..root.span
            },
            "the policy has no target",
        );
        problems.error(problem.help(format!("add one under {}", keys.join(" or "))));
    }
    let mut targets = Vec::new();
    for (at, (backend, name, node, is_sole)) in sections.iter().enumerate() {
        if let Some((_, first, ..)) = sections[..at]
            .iter()
            .find(|(_, other, ..)| other.value == name.value)
        {
            let problem =
                Problem::new(name.span, format!("two targets are named `{}`", name.value));
            problems.error(
                problem
                    .related(first.span, "the first")
                    .help("target names are unique across systems"),
            );
        }
        if node.is_empty() {
            problems.error(
                Problem::new(name.span, format!("target `{}` has no value", name.value))
                    .help("indent its keys under it"),
            );
            continue;
        }
        let mut fields = node.fields("a target", problems);
        let identity = fields
            .text("identity")
            .map(|identity| identity.value.to_owned());
        let target = backend.target(Section {
            name: name.clone(),
            fields,
            accounts: Accounts {
                people: &people,
                target: name.value,
            },
            folder: path.parent().unwrap_or(Path::new("")),
            is_sole: *is_sole,
        });
        targets.push(NamedTarget {
            name: name.value.to_owned(),
            backend: backend.key(),
            target,
            identity,
        });
    }
    (people, targets)
}

fn check_version(top: &mut Fields<'_>) {
    let problem = match top.text("version") {
        Some(version) if version.value == "1" => return,
        Some(version) => Problem::new(
            version.span,
            format!(
                "this release reads policies of version 1, not `{}`",
                version.value
            ),
        )
        .help("write `version: 1`, or upgrade regrant"),
        None if top.has("version") => return,
        None => Problem::new(
            Span {
                file: 0,
                start: 0,
                end: 0,
            },
            "the policy needs `version`",
        )
        .help("start it with `version: 1`"),
    };
    top.problems().error(problem);
}
