//! The settings with which a policy is loaded, and the steps of loading it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;

use super::Policy;
use super::files::FileReader;
use super::templates::{self, Expanded, TEMPLATES};
use super::top_level::{self, Input};
use super::variables::{self, Filling, Overrides};
use crate::backend::Backend;
use crate::directory::{DirectoryReader, Roster};
use crate::environment::Environment;
use crate::error::{Error, ErrorKind, Result};
use crate::problems::Problems;
use crate::source::Sources;
use crate::yaml::{self, Budget, Node};

/// Loads policies that have directories, or whose variables are set from outside. For any other,
/// [`Policy::load`] is enough.
///
/// Loading reads no directory. [`Loader::read_directories`] does, and must come before a plan.
///
/// ```no_run
/// # use regrant_core::backend::{Backend, DirectoryReader};
/// # use regrant_core::{Loader, Options};
/// # async fn example(postgres: &dyn Backend, read: DirectoryReader) -> regrant_core::Result<()> {
/// let options = Options::default();
/// let loader = Loader::new(&[postgres]).directories(read).var("env", "prod");
/// let policy = loader.load("regrant.yaml")?;
/// let policy = loader.read_directories(policy, &options).await?;
/// let plan = policy.plan(&options).await?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Loader<'a> {
    pub(super) backends: Vec<&'a dyn Backend>,
    pub(super) directories: Option<DirectoryReader>,
    overrides: Overrides,
    pub(crate) environment: Environment,
}

/// A policy's files as one tree, with templates and variables worked out.
pub(crate) struct Tree {
    pub sources: Arc<Sources>,
    pub(super) expanded: Expanded,
    /// That of the main file. It is empty under a seal, where a file's name is a variable's.
    pub folder: PathBuf,
    /// The one that it was loaded in, so that a seal still holds when its targets are read again.
    pub environment: Environment,
    /// What is left for groups and profiles.
    pub(super) budget: Budget,
}

impl Tree {
    pub fn root(&self) -> &Node {
        &self.expanded.root
    }
}

impl<'a> Loader<'a> {
    /// A loader for policies with targets of these backends.
    pub fn new(backends: &[&'a dyn Backend]) -> Self {
        Self {
            backends: backends.to_vec(),
            directories: None,
            overrides: Overrides::new(),
            environment: Environment::default(),
        }
    }

    /// Lets a policy have `directories`. The usual `reader` is `regrant_directory::read`.
    pub fn directories(mut self, reader: DirectoryReader) -> Self {
        self.directories = Some(reader);
        self
    }

    /// Reads files through `environment`. If that is [sealed](Environment::sealed), `include` is a
    /// mistake, and any other file is the variable of that name.
    ///
    /// This covers loading alone. The run's [`Options`](crate::Options) need the same environment.
    pub fn environment(mut self, environment: Environment) -> Self {
        self.environment = environment;
        self
    }

    /// Sets a variable, whatever the policy's `vars` say. The policy must define or use it.
    pub fn var(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.overrides.insert(name.into(), value.into());
        self
    }

    /// Reads the file at `path` and those that it includes. The error holds every mistake in them.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Policy> {
        self.parse(path.as_ref(), self.environment.read_file(path.as_ref())?)
    }

    /// Like [`Loader::load`], for YAML or JSON that is already in memory. Messages call it `path`,
    /// and the files that it names are relative to that.
    pub fn parse(&self, path: impl AsRef<Path>, text: impl Into<String>) -> Result<Policy> {
        let problems = Problems::default();
        let tree = self.tree(path.as_ref(), text.into(), &problems)?;
        self.read(&tree, None, Vec::new(), &problems)
    }

    /// The JSON Schema (draft 7) of a policy file, or an included one.
    pub fn schema(&self) -> serde_json::Value {
        // Only the keys that are asked of a sample matter, and not its mistakes.
        let mut schema = yaml::json_schema("regrant policy", &|sample: &Node| {
            top_level::read_sample(self, sample);
        });
        // A template has the keys of a target, of whichever system extends it.
        let mut targets = Vec::new();
        for system in self.systems() {
            targets.push(json!({ "$ref": format!("#/properties/{system}/additionalProperties") }));
        }
        schema["properties"][TEMPLATES.name()]["additionalProperties"]["anyOf"] = targets.into();
        schema
    }

    /// The top-level keys that hold targets.
    pub(crate) fn systems(&self) -> Vec<&'static str> {
        self.backends.iter().map(|backend| backend.key()).collect()
    }

    /// It fails on a mistake that would cause many more further on. Others stay in `problems`.
    pub(crate) fn tree(&self, path: &Path, text: String, problems: &Problems) -> Result<Arc<Tree>> {
        self.check_overrides()?;
        let mut files = FileReader::new(&self.environment, problems);
        let root = files.read(path, text);
        let sources = Arc::new(files.sources);
        let mut budget = files.values;
        let Some(root) = root else {
            return Err(Error::from_problems(problems.take(), &sources));
        };

        let earlier_mistakes = problems.count();
        let mut filling = Filling {
            overrides: &self.overrides,
            unknown_overrides: self.overrides.keys().map(String::as_str).collect(),
            budget: &mut budget,
            problems,
        };
        let expanded = templates::expand(&root, &self.systems(), &mut filling);
        if problems.count() > earlier_mistakes {
            return Err(Error::from_problems(problems.take(), &sources));
        }
        // A misspelt name would leave the real variable at its default.
        if let Some(name) = filling.unknown_overrides.first() {
            let message = format!("the policy neither defines nor uses the variable `{name}`");
            return Err(Error::new(ErrorKind::Input, message).help("check how it is spelled"));
        }
        let folder = match path.parent() {
            Some(folder) if !self.environment.is_sealed() => folder.to_owned(),
            _ => PathBuf::new(),
        };
        Ok(Arc::new(Tree {
            sources,
            expanded,
            folder,
            environment: self.environment.clone(),
            budget,
        }))
    }

    /// Reads the `selected` targets of `tree`, or all, with the people in `rosters`.
    pub(crate) fn read(
        &self,
        tree: &Arc<Tree>,
        selected: Option<&[String]>,
        rosters: Vec<Roster>,
        problems: &Problems,
    ) -> Result<Policy> {
        let input = Input {
            loader: self,
            tree,
            selected,
            rosters: &rosters,
        };
        let contents = top_level::read(&input, problems);
        if problems.has_errors() {
            return Err(Error::from_problems(problems.take(), &tree.sources));
        }
        let has_directories = !contents.people.directories.is_empty();
        Ok(Policy {
            sources: tree.sources.clone(),
            people: Arc::new(contents.people),
            targets: contents.targets,
            tree: has_directories.then(|| tree.clone()),
            rosters: rosters.into(),
            is_sealed: tree.environment.is_sealed(),
        })
    }

    fn check_overrides(&self) -> Result<()> {
        for (name, value) in &self.overrides {
            let (message, help) = if name == variables::TARGET || !variables::is_name(name) {
                (
                    format!("`{name}` cannot be set as a variable"),
                    "a name has letters, digits, `_` and `-`, and `target` is built in",
                )
            } else if value.is_empty() {
                // That is what a script passes for a variable of its own that is not set.
                (
                    format!("the variable `{name}` is given no value"),
                    "if it is meant to be empty, write `\"\"` for it under `vars`",
                )
            } else {
                continue;
            };
            return Err(Error::new(ErrorKind::Input, message).help(help));
        }
        Ok(())
    }
}

impl fmt::Debug for Loader<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Loader")
            .field("systems", &self.systems())
            .finish_non_exhaustive()
    }
}
