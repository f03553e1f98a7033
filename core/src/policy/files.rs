//! Reading a policy's files and merging them into one tree.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::expansion;
use super::include::Finder;
use crate::error::{Error, ErrorKind, Result};
use crate::problems::{Problem, Problems};
use crate::source::{Sources, Span, Spanned};
use crate::yaml::{self, Budget, Entry, Node, Value};

/// The limit for one file, and for all those of a policy together.
const LARGEST_INPUT: u64 = 256 << 20;
/// A loaded value takes up to about 300 bytes, so that this many fit in 2 GiB beside the text.
const MOST_VALUES: usize = 5_000_000;
const MOST_FILES: usize = 10_000;
const RULE_LISTS: [&str; 4] = ["grants", "revoke", "owners", "forbid"];

/// Reads a file as text, whichever byte order mark it starts with. One past 256 MiB is refused.
pub fn read_text(path: &Path) -> Result<String> {
    read(path).map_err(|cause| Error::new(ErrorKind::Input, cause))
}

fn read(path: &Path) -> Result<String, String> {
    let cannot = |cause: &dyn std::fmt::Display| format!("cannot read {}: {cause}", path.display());
    let too_large = || {
        cannot(&format_args!(
            "it is larger than the limit of {} MiB",
            LARGEST_INPUT >> 20
        ))
    };
    let file = File::open(path).map_err(|cause| cannot(&cause))?;
    if file
        .metadata()
        .is_ok_and(|metadata| metadata.len() > LARGEST_INPUT)
    {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    // A pipe has no length to check beforehand.
    if file
        .take(LARGEST_INPUT + 1)
        .read_to_end(&mut bytes)
        .map_err(|cause| cannot(&cause))? as u64
        > LARGEST_INPUT
    {
        return Err(too_large());
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(cannot(&"it is not valid UTF-8; save it as UTF-8")),
    }
}

pub(super) struct Loader<'a> {
    pub sources: Sources,
    problems: &'a Problems,
    loaded: FxHashSet<PathBuf>,
    roots: Vec<Node>,
    is_incomplete: bool,
    bytes: Budget,
    values: Budget,
    finder: Finder,
}

impl<'a> Loader<'a> {
    pub fn new(problems: &'a Problems) -> Self {
        Self {
            sources: Sources::default(),
            problems,
            loaded: FxHashSet::default(),
            roots: Vec::new(),
            is_incomplete: false,
            bytes: Budget::new(LARGEST_INPUT as usize),
            values: Budget::new(MOST_VALUES),
            finder: Finder::new(),
        }
    }

    /// The tree of `text` and all that it includes. `None` if a file is missing, empty or not YAML, since what
    /// it defines would then be missed everywhere else.
    pub fn load(&mut self, path: &Path, text: String) -> Option<Node> {
        self.loaded.extend(path.canonicalize());
        if !self.bytes.spend(text.len()) {
            let file = self.sources.add(path.display().to_string(), String::new());
            self.problems.error(too_many_bytes(
                Span {
                    file,
                    start: 0,
                    end: 0,
                },
                path,
            ));
            return None;
        }
        let root = self.parse(path, text)?;
        let span = root.span;
        let mut waiting = self.add(path, root);
        while let Some(included) = waiting.pop() {
            if self.is_past_a_limit() {
                return None;
            }
            match self.parse_included(&included) {
                Some(root) => waiting.extend(self.add(&included.value, root)),
                None => self.is_incomplete = true,
            }
        }
        let roots = std::mem::take(&mut self.roots);
        if self.is_incomplete || !roots.iter().all(|root| root.is_empty() || root.is_map()) {
            roots
                .iter()
                .filter(|root| !root.is_empty())
                .for_each(|root| _ = root.map(self.problems));
            return None;
        }
        let entries = roots
            .iter()
            .filter(|root| !root.is_empty())
            .flat_map(|root| root.map(self.problems));
        // A key that starts with `x-` is a place for anchors.
        let is_policy = |entry: &&Entry| entry.key != "include" && !entry.key.starts_with("x-");
        let merged = Node {
            span,
            value: merge(entries.filter(is_policy).collect(), &[], self.problems),
        };
        if let Err(problem) = expansion::check(&merged, &mut self.values) {
            self.problems.error(problem);
            return None;
        }
        Some(merged)
    }

    fn is_past_a_limit(&self) -> bool {
        self.bytes.is_exceeded()
            || self.values.is_exceeded()
            || self.finder.is_past_limit()
            || self.loaded.len() > MOST_FILES
    }

    fn parse(&mut self, path: &Path, text: String) -> Option<Node> {
        let file = self.sources.add(path.display().to_string(), text);
        yaml::parse_one(
            file,
            &self.sources.file(file).text,
            &mut self.values,
            self.problems,
        )
    }

    fn parse_included(&mut self, included: &Spanned<PathBuf>) -> Option<Node> {
        let text = match self.read_included(included) {
            Ok(text) => text,
            Err(problem) => {
                self.problems.error(problem);
                return None;
            }
        };
        let root = self.parse(&included.value, text)?;
        // A failed generator or download leaves such a file, and an apply would revoke all that it used to grant.
        if root.is_empty() || matches!(&root.value, Value::Map(entries) if entries.is_empty()) {
            let message = format!("the included file {} is empty", included.value.display());
            self.problems.error(
                Problem::new(included.span, message).help(
                    "restore what it held; if it is meant to hold nothing, delete it or write `version: 1` in it",
                ),
            );
            return None;
        }
        Some(root)
    }

    fn read_included(&mut self, included: &Spanned<PathBuf>) -> Result<String, Problem> {
        let path = &included.value;
        let mut size_on_disk = 0;
        // If there is none, reading gives the reason.
        if let Ok(metadata) = path.metadata() {
            // Opening a pipe waits for a writer, which may never come.
            if !metadata.is_file() {
                return Err(Problem::new(
                    included.span,
                    format!("{} is not a regular file", path.display()),
                )
                .help("save what it gives in a file, and include that"));
            }
            size_on_disk = usize::try_from(metadata.len()).unwrap_or(usize::MAX);
        }
        if !self.bytes.spend(size_on_disk) {
            return Err(too_many_bytes(included.span, path));
        }
        let text = read(path).map_err(|cause| Problem::new(included.span, cause))?;
        // UTF-16 may grow as it is decoded.
        if !self.bytes.spend(text.len().saturating_sub(size_on_disk)) {
            return Err(too_many_bytes(included.span, path));
        }
        Ok(text)
    }

    /// Keeps one file's tree, and gives the files that it includes, the first of them last.
    fn add(&mut self, path: &Path, root: Node) -> Vec<Spanned<PathBuf>> {
        let mut included = Vec::new();
        if let Value::Map(entries) = &root.value
            && let Some(include) = entries.iter().find(|entry| entry.key == "include")
        {
            let folder = path.parent().unwrap_or(Path::new(""));
            for pattern in include.node.texts(self.problems) {
                if self.is_past_a_limit() {
                    break;
                }
                match self.new_files(folder, &pattern) {
                    Ok(files) => included.extend(files),
                    Err(problem) => {
                        self.problems.error(problem);
                        self.is_incomplete = true;
                    }
                }
            }
        }
        self.roots.push(root);
        included.reverse();
        included
    }

    fn new_files(
        &mut self,
        folder: &Path,
        pattern: &Spanned<&str>,
    ) -> Result<Vec<Spanned<PathBuf>>, Problem> {
        let span = pattern.span;
        let mut files = Vec::new();
        for path in self
            .finder
            .files(folder, pattern.value)
            .map_err(|cause| Problem::new(span, cause))?
        {
            // A file that two patterns match, or that includes its includer, counts once.
            if self
                .loaded
                .insert(path.canonicalize().unwrap_or(path.clone()))
            {
                files.push(Spanned { value: path, span });
            }
            if self.loaded.len() > MOST_FILES {
                return Err(Problem::new(
                    span,
                    format!("the policy has more than {MOST_FILES} files"),
                )
                .help("narrow the pattern, or join some of the files"));
            }
        }
        Ok(files)
    }
}

fn too_many_bytes(span: Span, path: &Path) -> Problem {
    let limit = LARGEST_INPUT >> 20;
    Problem::new(
        span,
        format!(
            "with {}, the policy's files are larger than the limit of {limit} MiB",
            path.display()
        ),
    )
    .help("use patterns instead of long lists of names, or split it into several policies")
}

/// Joins the entries that several files give for the map at `path`.
fn merge(entries: Vec<&Entry>, path: &[&str], problems: &Problems) -> Value {
    let mut by_key: IndexMap<&str, Vec<&Entry>> = IndexMap::new();
    for entry in entries {
        by_key.entry(&entry.key).or_default().push(entry);
    }
    let merged = by_key.into_iter().map(|(key, same)| {
        let first = same[0];
        let is_definition = matches!(path, ["groups" | "people"] | [_, _, _]);
        let value = if same.len() == 1 {
            return first.clone();
        } else if path.len() == 2 && RULE_LISTS.contains(&key) {
            Value::List(
                same.iter()
                    .flat_map(|entry| entry.node.list(problems))
                    .cloned()
                    .collect(),
            )
        } else if !is_definition && same.iter().all(|entry| entry.node.is_map()) {
            merge(
                same.iter()
                    .flat_map(|entry| entry.node.map(problems))
                    .collect(),
                &[path, &[key]].concat(),
                problems,
            )
        } else {
            let repeats_version = |entry: &Entry| {
                path.is_empty() && key == "version" && entry.node.as_text() == first.node.as_text()
            };
            for again in same[1..].iter().filter(|entry| !repeats_version(entry)) {
                let problem = Problem::new(again.span, format!("`{key}` is defined in two files"));
                problems.error(
                    problem
                        .related(first.span, "first defined here")
                        .help("keep one: only lists of rules add up"),
                );
            }
            return first.clone();
        };
        Entry {
            key: first.key.clone(),
            span: first.span,
            node: Node {
                span: first.node.span,
                value,
            },
        }
    });
    Value::Map(merged.collect())
}
