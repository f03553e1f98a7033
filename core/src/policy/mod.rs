//! Loading a policy: its files, its people, and each backend's section.
//!
//! `files` reads the main file and those that it includes, and `merge` makes one tree of them.
//! `templates` and `variables` work out what each target says. `top_level` then reads the tree, and
//! hands each target's section to its backend once `expansion` has checked that it will fit in
//! memory. `loader` runs these steps.

mod expansion;
mod files;
mod include;
mod loader;
mod merge;
mod overlay;
mod shared_passwords;
mod templates;
mod top_level;
mod variables;

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use sha2::{Digest, Sha256};

pub use self::loader::Loader;
use self::loader::Tree;
use crate::backend::{AnyTarget, Backend};
use crate::directory::Roster;
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::people::People;
use crate::problems::Lineage;
use crate::provenance::Provenance;
use crate::source::{Sources, Span};
use crate::timetable::Timetable;
use crate::wanted::RequestedMembership;
use crate::words::{did_you_mean, hexadecimal};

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
    /// Kept only if it has directories, in order to read the targets again with their people.
    pub(crate) tree: Option<Arc<Tree>>,
    /// What its directories have said.
    pub(crate) rosters: Arc<[Roster]>,
    /// Whether it was loaded in a sealed environment, and so may run in no other.
    is_sealed: bool,
}

/// A target, with what the core knows of it beside its backend's section.
#[derive(Clone)]
pub(crate) struct NamedTarget {
    pub name: String,
    /// Where that name is written.
    pub span: Span,
    /// The backend's key.
    pub backend: &'static str,
    pub target: AnyTarget,
    /// The server that it must be, if the policy says.
    pub identity: Option<String>,
    /// The templates that it extends, if it extends any.
    pub lineage: Option<Arc<Lineage>>,
    pub provenance: Arc<Provenance>,
    pub timetable: Arc<Timetable>,
    /// What requests add to its rules. Only a watch has any.
    pub requested: Arc<[RequestedMembership]>,
    /// Whether a run that only offboards leaves `logins` alone, since another target disputes them.
    pub spares_dropouts: bool,
    /// The names of the groups from directories that it depends on.
    pub directory_groups: Arc<BTreeSet<Arc<str>>>,
    /// Set while the people of any of those are not known.
    pub unread: Option<UnreadDirectory>,
}

impl NamedTarget {
    /// Why a directory that it depends on could not be read.
    pub fn unread_cause(&self) -> Option<&Error> {
        self.unread.as_ref()?.cause.as_ref()
    }
}

#[derive(Clone)]
pub(crate) struct UnreadDirectory {
    pub directory: Arc<str>,
    /// Why it could not be read. `None` if that was never tried.
    pub cause: Option<Error>,
}

impl Policy {
    /// Reads the file at `path` and those that it includes. The error holds every mistake in them.
    ///
    /// A policy with `directories` takes a [`Loader`].
    pub fn load(path: impl AsRef<Path>, backends: &[&dyn Backend]) -> Result<Self> {
        Loader::new(backends).load(path)
    }

    /// Like [`Policy::load`], for YAML or JSON that is already in memory. Messages call it `path`,
    /// and `include` is relative to that.
    pub fn parse(
        path: impl AsRef<Path>,
        text: impl Into<String>,
        backends: &[&dyn Backend],
    ) -> Result<Self> {
        Loader::new(backends).parse(path, text)
    }

    /// A policy built in code, in the shape of the file, as `serde_json::json!` makes it.
    pub fn from_json(policy: &serde_json::Value, backends: &[&dyn Backend]) -> Result<Self> {
        Self::parse("policy", format!("{policy:#}"), backends)
    }

    /// The JSON Schema (draft 7) of a policy file, or an included one, for these backends.
    pub fn schema(backends: &[&dyn Backend]) -> serde_json::Value {
        Loader::new(backends).schema()
    }

    /// The names of the targets.
    pub fn targets(&self) -> impl Iterator<Item = &str> {
        self.targets.iter().map(|target| target.name.as_str())
    }

    /// The files that it was read from.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.sources.names().map(Path::new)
    }

    /// The files that its directories are read from, such as a staff list.
    pub fn directory_files(&self) -> impl Iterator<Item = &Path> {
        let directories = self.people.directories.values();
        let sources = directories.filter_map(|directory| directory.source.as_ref());
        sources.flat_map(|source| source.files())
    }

    /// The SHA-256 of the text of its [files](Self::files), one after another, in hexadecimal.
    pub fn sha256(&self) -> String {
        let mut hasher = Sha256::new();
        for index in 0..self.sources.names().count() {
            hasher.update(&self.sources.file(index as u32).text);
        }
        hexadecimal(&hasher.finalize())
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

    pub(crate) fn target(&self, name: &str) -> Option<&NamedTarget> {
        self.targets.iter().find(|target| target.name == name)
    }

    /// The policy with `target` in place of all its own.
    pub(crate) fn with_sole_target(&self, target: NamedTarget) -> Self {
        Self {
            sources: self.sources.clone(),
            people: self.people.clone(),
            targets: vec![target],
            tree: None,
            rosters: self.rosters.clone(),
            is_sealed: self.is_sealed,
        }
    }

    /// Refuses options that would give a sealed policy this process's files.
    pub(crate) fn check_seal(&self, options: &Options) -> Result<()> {
        if self.is_sealed && !options.environment.is_sealed() {
            let message = "the policy was loaded in a sealed environment, and this one is not";
            return Err(Error::new(ErrorKind::Input, message)
                .help("give `Options::new` the same environment as `Loader::environment`"));
        }
        Ok(())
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
