//! Finding the files that an `include` pattern matches.
//!
//! `glob`'s own walk follows a link to a folder above it again and again, and two such links double the work at each
//! level. So this one takes a pattern a part at a time, and keeps each real folder once.

use std::collections::VecDeque;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use rustc_hash::FxHashSet;

use crate::yaml::Budget;

/// How many files and folders all the patterns of a policy may look at.
const MOST_LOOKUPS: usize = 1_000_000;

pub(super) struct Finder {
    lookups: Budget,
}

impl Finder {
    pub fn new() -> Self {
        Self {
            lookups: Budget::new(MOST_LOOKUPS),
        }
    }

    pub fn is_past_limit(&self) -> bool {
        self.lookups.is_exceeded()
    }

    /// The files that `pattern` matches from `folder`, in order. An `Err` is the message for the user.
    pub fn files(&mut self, folder: &Path, pattern: &str) -> Result<Vec<PathBuf>, String> {
        let mut paths = vec![folder.to_owned()];
        for part in Path::new(pattern) {
            let part = Pattern::new(&part.to_string_lossy())
                .map_err(|cause| format!("`{pattern}` is not a valid pattern: {}", cause.msg))?;
            paths = self
                .step(paths, &part)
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

    /// What one part of a pattern matches in `folders`.
    fn step(&mut self, folders: Vec<PathBuf>, part: &Pattern) -> io::Result<Vec<PathBuf>> {
        // Editors leave hidden lock and swap files beside the real ones.
        let options = MatchOptions {
            require_literal_leading_dot: true,
            ..MatchOptions::new()
        };
        let mut waiting = VecDeque::from(folders);
        let mut seen = FxHashSet::default();
        let mut found = Vec::new();
        while let Some(folder) = waiting.pop_front() {
            if !on_disk(&folder).is_dir() || !seen.insert(on_disk(&folder).canonicalize()?) {
                continue;
            }
            self.count_lookup()?;
            if !part.as_str().contains(['*', '?', '[']) {
                let path = folder.join(part.as_str());
                match path.symlink_metadata() {
                    Ok(_) => found.push(path),
                    Err(cause) if cause.kind() == ErrorKind::NotFound => {}
                    // To pass over a folder that cannot be read would revoke what its file grants.
                    Err(cause) => return Err(naming(&path, cause)),
                }
                continue;
            }
            let is_recursive = part.as_str() == "**";
            for name in self.names_in(&folder)? {
                let text = name.to_string_lossy();
                if is_recursive && !text.starts_with('.') {
                    waiting.push_back(folder.join(&name));
                } else if !is_recursive && part.matches_with(&text, options) {
                    found.push(folder.join(&name));
                }
            }
            if is_recursive {
                found.push(folder);
            }
        }
        Ok(found)
    }

    fn names_in(&mut self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let mut names = Vec::new();
        for entry in fs::read_dir(on_disk(folder)).map_err(|cause| naming(folder, cause))? {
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
            "the policy's patterns look at more than {MOST_LOOKUPS} files and folders; start them in a smaller folder"
        )))
    }
}

/// The folder of `regrant.yaml` is the empty path, which reads well in messages but cannot be opened.
fn on_disk(path: &Path) -> &Path {
    if path.as_os_str().is_empty() {
        Path::new(".")
    } else {
        path
    }
}

fn naming(path: &Path, cause: io::Error) -> io::Error {
    io::Error::new(
        cause.kind(),
        format!("{}: {cause}", on_disk(path).display()),
    )
}
