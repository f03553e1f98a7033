//! Reading a policy's files, within the limits that hold for all of them together.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::include::{self, FileFinder};
use super::merge;
use super::top_level::INCLUDE;
use crate::environment::Environment;
use crate::problems::{Problem, Problems};
use crate::source::{Sources, Span, Spanned};
use crate::text_file::{LARGEST_INPUT_BYTES, LARGEST_INPUT_MIB};
use crate::yaml::{self, Budget, Node};

/// A loaded value takes up to about 300 bytes, so that this many fit in 2 GiB beside the text.
const MOST_VALUES: usize = 5_000_000;
const MOST_FILES: usize = 10_000;

/// Reads a policy's main file and all that it includes, depth first.
pub(super) struct FileReader<'a> {
    pub sources: Sources,
    environment: &'a Environment,
    problems: &'a Problems,
    /// The real path of each file that has been read or is waiting to be.
    seen: FxHashSet<PathBuf>,
    /// The tree of each file that has been read.
    roots: Vec<Node>,
    /// The files still to be read, with the next one last.
    waiting: Vec<Spanned<PathBuf>>,
    has_missed_a_file: bool,
    bytes: Budget,
    pub values: Budget,
    finder: FileFinder,
}

impl<'a> FileReader<'a> {
    pub fn new(environment: &'a Environment, problems: &'a Problems) -> Self {
        Self {
            sources: Sources::default(),
            environment,
            problems,
            seen: FxHashSet::default(),
            roots: Vec::new(),
            waiting: Vec::new(),
            has_missed_a_file: false,
            bytes: Budget::new(LARGEST_INPUT_BYTES),
            values: Budget::new(MOST_VALUES),
            finder: FileFinder::new(),
        }
    }

    /// The tree of `text` and all that it includes. `None` if a file is missing, empty or not
    /// YAML, since what it defines would then be missed everywhere else.
    pub fn read(&mut self, path: &Path, text: String) -> Option<Node> {
        if !self.environment.is_sealed()
            && let Ok(real_path) = include::real_path(path)
        {
            self.seen.insert(real_path);
        }
        if !self.bytes.spend(text.len()) {
            let file = self.sources.add(path.display().to_string(), String::new());
            self.problems
                .error(too_many_bytes(Span::start_of_file(file), path));
            return None;
        }
        let root = self.parse(path, text)?;
        let span = root.span;
        self.add(path, root);
        while let Some(included) = self.waiting.pop() {
            if self.is_past_a_limit() {
                return None;
            }
            match self.parse_included(&included) {
                Some(root) => self.add(&included.value, root),
                None => self.has_missed_a_file = true,
            }
        }
        self.merge_roots(span)
    }

    fn merge_roots(&mut self, span: Span) -> Option<Node> {
        let roots = std::mem::take(&mut self.roots);
        let mut entries = Vec::new();
        let mut are_all_maps = true;
        for root in &roots {
            if !root.is_empty() {
                are_all_maps &= root.is_map();
                entries.extend(root.map(self.problems));
            }
        }
        if self.has_missed_a_file || !are_all_maps {
            return None;
        }
        Some(Node {
            span,
            value: merge::top_level(entries, self.problems),
        })
    }

    fn is_past_a_limit(&self) -> bool {
        self.bytes.is_exceeded()
            || self.values.is_exceeded()
            || self.finder.is_past_limit()
            || self.seen.len() > MOST_FILES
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
        // A failed generator or download leaves such a file, and an apply would then revoke all
        // that the file should grant.
        if root.is_empty() || root.is_empty_map() {
            let message = format!("the included file {} is empty", included.value.display());
            let help = "restore what it held; if it is meant to hold nothing, \
                delete it or write `version: 1` in it";
            self.problems
                .error(Problem::new(included.span, message).help(help));
            return None;
        }
        Some(root)
    }

    fn read_included(&mut self, included: &Spanned<PathBuf>) -> Result<String, Problem> {
        let path = &included.value;
        let mut size_on_disk = 0;
        // If there is no such file, reading fails below and gives the reason.
        if let Ok(info) = self.environment.file_info(path) {
            // Opening a pipe waits for a writer, which may never come.
            if !info.is_regular {
                let message = format!("{} is not a regular file", path.display());
                return Err(Problem::new(included.span, message)
                    .help("save what it gives in a file, and include that"));
            }
            size_on_disk = usize::try_from(info.size).unwrap_or(usize::MAX);
        }
        if !self.bytes.spend(size_on_disk) {
            return Err(too_many_bytes(included.span, path));
        }
        let text = self
            .environment
            .read_file(path)
            .map_err(|error| Problem::new(included.span, error.headline()))?;
        // UTF-16 may grow as it is decoded.
        if !self.bytes.spend(text.len().saturating_sub(size_on_disk)) {
            return Err(too_many_bytes(included.span, path));
        }
        Ok(text)
    }

    /// Keeps one file's tree, and queues the files that it includes so that they are read next.
    fn add(&mut self, path: &Path, root: Node) {
        if let Some(patterns) = root.child(INCLUDE.name()) {
            let folder = path.parent().unwrap_or(Path::new(""));
            let included = self.find_included(folder, patterns);
            self.waiting.extend(included.into_iter().rev());
        }
        self.roots.push(root);
    }

    fn find_included(&mut self, folder: &Path, patterns: &Node) -> Vec<Spanned<PathBuf>> {
        let mut included = Vec::new();
        for pattern in patterns.texts(self.problems) {
            if self.is_past_a_limit() {
                break;
            }
            match self.unseen_files(folder, &pattern) {
                Ok(files) => included.extend(files),
                Err(problem) => {
                    self.problems.error(problem);
                    self.has_missed_a_file = true;
                }
            }
        }
        included
    }

    /// A file that two patterns match, or that includes its includer, counts once.
    fn unseen_files(
        &mut self,
        folder: &Path,
        pattern: &Spanned<&str>,
    ) -> Result<Vec<Spanned<PathBuf>>, Problem> {
        let span = pattern.span;
        if self.environment.is_sealed() {
            let message = "this policy may read no files, so it cannot have `include`";
            return Err(Problem::new(span, message)
                .help("write what the included files hold into the policy itself"));
        }
        let paths = self
            .finder
            .files(folder, pattern.value)
            .map_err(|cause| Problem::new(span, cause))?;
        let mut files = Vec::new();
        for path in paths {
            let real_path = include::real_path(&path).unwrap_or(path.clone());
            if self.seen.insert(real_path) {
                files.push(Spanned { value: path, span });
            }
            if self.seen.len() > MOST_FILES {
                let message = format!("the policy has more than {MOST_FILES} files");
                return Err(Problem::new(span, message)
                    .help("narrow the pattern, or join some of the files"));
            }
        }
        Ok(files)
    }
}

fn too_many_bytes(span: Span, path: &Path) -> Problem {
    let message = format!(
        "with {}, the policy's files are larger than the limit of {LARGEST_INPUT_MIB} MiB",
        path.display()
    );
    let help = "use patterns instead of long lists of names, or split it into several policies";
    Problem::new(span, message).help(help)
}
