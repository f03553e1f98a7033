//! Loading a policy: its files, its people, and each backend's section.
//!
//! `files` reads the main file and those that it includes, `merge` makes one tree of them, and
//! `expansion` checks that the tree will fit in memory. `top_level` then reads the tree, and hands
//! each target's section to its backend.

mod expansion;
mod files;
mod include;
mod merge;
mod top_level;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use self::files::Loader;
use crate::backend::{AnyTarget, Backend};
use crate::error::{Error, ErrorKind, Result};
use crate::people::People;
use crate::problems::Problems;
use crate::source::Sources;
use crate::text_file::read_text;
use crate::words::did_you_mean;
use crate::yaml::{self, Node};

/// A policy that has passed every check that needs no server.
///
/// It is loaded with the backends that it may use. A mistake anywhere in it is an error, which
/// points at its line:
///
/// ```
/// use regrant_core::Policy;
///
/// let error = Policy::parse("regrant.yaml", "version: 1\ngroup: {}", &[]).unwrap_err();
/// assert!(error.to_string().contains("regrant.yaml:2:1"));
/// assert!(error.to_string().contains("did you mean `groups`?"));
/// ```
#[derive(Clone)]
pub struct Policy {
    pub(crate) sources: Arc<Sources>,
    pub(crate) people: Arc<People>,
    /// In the order in which they are written.
    pub(crate) targets: Vec<NamedTarget>,
}

/// A target, with what the core knows of it beside its backend's section.
#[derive(Clone)]
pub(crate) struct NamedTarget {
    pub name: String,
    /// The backend's key.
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

    /// Like [`Policy::load`], for YAML or JSON that is already in memory. Messages call it `path`,
    /// and `include` is relative to that.
    pub fn parse(
        path: impl AsRef<Path>,
        text: impl Into<String>,
        backends: &[&dyn Backend],
    ) -> Result<Self> {
        let path = path.as_ref();
        let folder = path.parent().unwrap_or(Path::new(""));
        let problems = Problems::default();
        let mut loader = Loader::new(&problems);
        let root = loader.load(path, text.into());
        let sources = Arc::new(loader.sources);
        if let Some(root) = root {
            let contents = top_level::read(&root, folder, backends, &problems);
            if !problems.has_errors() {
                return Ok(Self {
                    sources,
                    people: Arc::new(contents.people),
                    targets: contents.targets,
                });
            }
        }
        Err(Error::from_problems(problems.take(), &sources))
    }

    /// A policy built in code, in the shape of the file, as `serde_json::json!` makes it.
    pub fn from_json(policy: &serde_json::Value, backends: &[&dyn Backend]) -> Result<Self> {
        Self::parse("policy", format!("{policy:#}"), backends)
    }

    /// The JSON Schema (draft 7) of a policy file, or an included one, for these backends.
    pub fn schema(backends: &[&dyn Backend]) -> serde_json::Value {
        // Only the keys that are asked of a sample matter, and not its mistakes.
        yaml::json_schema("regrant policy", &|sample: &Node| {
            top_level::read(sample, Path::new(""), backends, &Problems::default());
        })
    }

    /// The names of the targets.
    pub fn targets(&self) -> impl Iterator<Item = &str> {
        self.targets.iter().map(|target| target.name.as_str())
    }

    /// The files that it was read from.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.sources.names().map(Path::new)
    }

    /// The SHA-256 of the text of its [files](Self::files), one after another, in hexadecimal.
    pub fn sha256(&self) -> String {
        let mut hasher = Sha256::new();
        for index in 0..self.sources.names().count() {
            hasher.update(&self.sources.file(index as u32).text);
        }
        let bytes = hasher.finalize();
        bytes.iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// The policy with just the targets in `names`.
    pub fn only(mut self, names: &[impl AsRef<str>]) -> Result<Self> {
        let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
        let known: Vec<&str> = self.targets().collect();
        let mut errors = Vec::new();
        for name in &names {
            if !known.contains(name) {
                errors.push(unknown_target(name, &known));
            }
        }
        Error::all(errors)?;
        self.targets
            .retain(|target| names.contains(&target.name.as_str()));
        Ok(self)
    }
}

fn unknown_target(name: &str, known: &[&str]) -> Error {
    let help = match did_you_mean(name, known) {
        Some(suggestion) => suggestion,
        None => format!("its targets are {}", known.join(", ")),
    };
    Error::new(
        ErrorKind::Input,
        format!("the policy has no target `{name}`"),
    )
    .help(help)
}

impl fmt::Debug for Policy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let targets: Vec<&str> = self.targets().collect();
        formatter
            .debug_struct("Policy")
            .field("targets", &targets)
            .finish_non_exhaustive()
    }
}
