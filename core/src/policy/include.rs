//! Finding the files that an `include` pattern matches.
//!
//! `glob`'s own walk follows a link to a folder above it again and again, and two such links
//! double the work at each level. So this walk takes a pattern one component at a time, and enters
//! each real folder once for each component.

#![expect(
    clippy::disallowed_methods,
    reason = "a sealed policy cannot have `include`"
)]

use std::collections::VecDeque;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use rustc_hash::FxHashSet;

use crate::yaml::Budget;

/// How many files and folders all the patterns of a policy may look at.
const MOST_LOOKUPS: usize = 1_000_000;

/// Editors leave hidden lock and swap files beside the real ones, so a wildcard passes over a name
/// that starts with a dot.
const MATCH_OPTIONS: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: false,
    require_literal_leading_dot: true,
};

/// Expands the `include` patterns of one policy.
pub(super) struct FileFinder {
    lookups: Budget,
}

impl FileFinder {
    pub fn new() -> Self {
        Self {
            lookups: Budget::new(MOST_LOOKUPS),
        }
    }

    pub fn is_past_limit(&self) -> bool {
        self.lookups.is_exceeded()
    }

    /// The files that `pattern` matches from `folder`, in order. An `Err` is the message for the
    /// user.
    pub fn files(&mut self, folder: &Path, pattern: &str) -> Result<Vec<PathBuf>, String> {
        let mut paths = vec![folder.to_owned()];
        for component in Path::new(pattern) {
            let component = Pattern::new(&component.to_string_lossy())
                .map_err(|cause| format!("`{pattern}` is not a valid pattern: {}", cause.msg))?;
            paths = self
                .match_component(paths, &component)
                .map_err(|cause| format!("cannot list `{pattern}`: {cause}"))?;
        }
        paths.retain(|path| !on_disk(path).is_dir());
        if paths.is_empty() {
            return Err(format!(
                "`{pattern}` matches no file; it is taken relative to this file"
            ));
        }
        paths.sort();
        Ok(paths)
    }

    /// What one component of a pattern matches in `folders`.
    fn match_component(
        &mut self,
        folders: Vec<PathBuf>,
        component: &Pattern,
    ) -> io::Result<Vec<PathBuf>> {
        let mut waiting = VecDeque::from(folders);
        let mut entered = FxHashSet::default();
        let mut found = Vec::new();
        while let Some(folder) = waiting.pop_front() {
            if !on_disk(&folder).is_dir() || !entered.insert(on_disk(&folder).canonicalize()?) {
                continue;
            }
            self.count_lookup()?;
            if component.as_str() == "**" {
                for name in self.names_in(&folder)? {
                    if !name.to_string_lossy().starts_with('.') {
                        waiting.push_back(folder.join(name));
                    }
                }
                found.push(folder);
            } else if component.as_str().contains(['*', '?', '[']) {
                for name in self.names_in(&folder)? {
                    if component.matches_with(&name.to_string_lossy(), MATCH_OPTIONS) {
                        found.push(folder.join(name));
                    }
                }
            } else {
                let path = folder.join(component.as_str());
                if exists(&path)? {
                    found.push(path);
                }
            }
        }
        Ok(found)
    }

    fn names_in(&mut self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let entries = fs::read_dir(on_disk(folder)).map_err(|cause| with_path(folder, cause))?;
        let mut names = Vec::new();
        for entry in entries {
            self.count_lookup()?;
            names.push(PathBuf::from(entry?.file_name()));
        }
        names.sort();
        Ok(names)
    }

    fn count_lookup(&mut self) -> io::Result<()> {
        if self.lookups.spend(1) {
            return Ok(());
        }
        Err(io::Error::other(format!(
            "the policy's patterns look at more than {MOST_LOOKUPS} files and folders; \
             start them in a smaller folder"
        )))
    }
}

/// A folder that cannot be read is an error. To pass over it would revoke what its files grant.
fn exists(path: &Path) -> io::Result<bool> {
    match path.symlink_metadata() {
        Ok(_) => Ok(true),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(false),
        Err(cause) => Err(with_path(path, cause)),
    }
}

/// The folder of `regrant.yaml` is the empty path, which reads well in messages but cannot be
/// opened.
fn on_disk(path: &Path) -> &Path {
    if path.as_os_str().is_empty() {
        Path::new(".")
    } else {
        path
    }
}

fn with_path(path: &Path, cause: io::Error) -> io::Error {
    io::Error::new(
        cause.kind(),
        format!("{}: {cause}", on_disk(path).display()),
    )
}

/// `path` with its links followed, by which a file is known however it is named.
pub(super) fn real_path(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize()
}
