//! Reading a policy's files and merging them into one tree.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use crate::error::{Error, ErrorKind, Result};
use crate::problems::{Problem, Problems};
use crate::source::{Sources, Spanned};
use crate::yaml::{self, Entry, Node, Value};

const LARGEST_INPUT: u64 = 256 << 20;
const RULE_LISTS: [&str; 4] = ["grants", "revoke", "owners", "forbid"];

/// Reads a file as text, whichever byte order mark it starts with. One past 256 MiB is refused.
pub fn read_text(path: &Path) -> Result<String> {
    read(path).map_err(|cause| Error::new(ErrorKind::Input, cause))
}

fn read(path: &Path) -> Result<String, String> {
    let cannot = |cause: &dyn std::fmt::Display| format!("cannot read {}: {cause}", path.display());
    let too_large = || cannot(&format_args!("it is larger than the limit of {} MiB", LARGEST_INPUT >> 20));
    let file = File::open(path).map_err(|cause| cannot(&cause))?;
    if file.metadata().is_ok_and(|metadata| metadata.len() > LARGEST_INPUT) {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    // A pipe has no length to check beforehand.
    if file.take(LARGEST_INPUT + 1).read_to_end(&mut bytes).map_err(|cause| cannot(&cause))? as u64 > LARGEST_INPUT {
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
}

impl<'a> Loader<'a> {
    pub fn new(problems: &'a Problems) -> Self {
        Self {
            sources: Sources::default(),
            problems,
            loaded: FxHashSet::default(),
            roots: Vec::new(),
            is_incomplete: false,
        }
    }

    /// The tree of `text` and all that it includes. `None` if a file is missing or is not YAML, since what
    /// it defines would then be missed everywhere else.
    pub fn load(&mut self, path: &Path, text: String) -> Option<Node> {
        self.loaded.extend(path.canonicalize());
        let mut waiting = self.add(path, text);
        let span = self.roots.first()?.span;
        while let Some(Spanned { value: path, span }) = waiting.pop() {
            match self.problems.accept(span, read(&path)) {
                Some(text) => waiting.extend(self.add(&path, text)),
                None => self.is_incomplete = true,
            }
        }
        let roots = std::mem::take(&mut self.roots);
        if self.is_incomplete || !roots.iter().all(|root| root.is_empty() || root.is_map()) {
            roots.iter().filter(|root| !root.is_empty()).for_each(|root| _ = root.map(self.problems));
            return None;
        }
        let entries = roots.iter().filter(|root| !root.is_empty()).flat_map(|root| root.map(self.problems));
        // A key that starts with `x-` is a place for anchors.
        let is_policy = |entry: &&Entry| entry.key != "include" && !entry.key.starts_with("x-");
        Some(Node { span, value: merge(entries.filter(is_policy).collect(), &[], self.problems) })
    }

    /// Parses one file, and gives those that it includes, the first of them last.
    fn add(&mut self, path: &Path, text: String) -> Vec<Spanned<PathBuf>> {
        let file = self.sources.add(path.display().to_string(), text);
        let Some(root) = yaml::parse(file, &self.sources.file(file).text, self.problems) else {
            self.is_incomplete = true;
            return Vec::new();
        };
        let mut included = Vec::new();
        if let Value::Map(entries) = &root.value {
            let folder = path.parent().unwrap_or(Path::new(""));
            for entry in entries.iter().filter(|entry| entry.key == "include") {
                for pattern in entry.node.texts(self.problems) {
                    let found = self.problems.accept(pattern.span, matching_files(folder, pattern.value));
                    self.is_incomplete |= found.is_none();
                    // A file that two patterns match, or that includes its includer, counts once.
                    let new = found
                        .into_iter()
                        .flatten()
                        .filter(|path| self.loaded.insert(path.canonicalize().unwrap_or(path.clone())));
                    included.extend(new.map(|value| Spanned { value, span: pattern.span }));
                }
            }
        }
        self.roots.push(root);
        included.reverse();
        included
    }
}

fn matching_files(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>, String> {
    let full = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
    // Editors leave hidden lock and swap files beside the real ones.
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let paths = glob::glob_with(&full.to_string_lossy(), options)
        .map_err(|cause| format!("`{pattern}` is not a valid pattern: {}", cause.msg))?;
    let mut files =
        paths.collect::<Result<Vec<_>, _>>().map_err(|cause| format!("cannot list `{pattern}`: {cause}"))?;
    files.retain(|path| !path.is_dir());
    match files.is_empty() {
        true => Err(format!("`{pattern}` matches no file; it is taken relative to this file")),
        false => Ok(files),
    }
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
            Value::List(same.iter().flat_map(|entry| entry.node.list(problems)).cloned().collect())
        } else if !is_definition && same.iter().all(|entry| entry.node.is_map()) {
            merge(same.iter().flat_map(|entry| entry.node.map(problems)).collect(), &[path, &[key]].concat(), problems)
        } else {
            let repeats_version =
                |entry: &Entry| path.is_empty() && key == "version" && entry.node.as_text() == first.node.as_text();
            for again in same[1..].iter().filter(|entry| !repeats_version(entry)) {
                let problem = Problem::new(again.span, format!("`{key}` is defined in two files"));
                problems.error(
                    problem.related(first.span, "first defined here").help("keep one: only lists of rules add up"),
                );
            }
            return first.clone();
        };
        Entry { key: first.key.clone(), span: first.span, node: Node { span: first.node.span, value } }
    });
    Value::Map(merged.collect())
}
