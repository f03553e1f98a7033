//! Asking a directory for groups, and checking its errors.

use std::fmt::Debug;
use std::path::Path;
use std::time::Duration;

use regrant_core::{Environment, ErrorKind, Options, Result};

use crate::loading::load;

/// The value of the variable `SECRET`. No error may hold it, or the test servers' secrets.
pub const SECRET: &str = "stand-in-s3cret";

pub fn options() -> Options {
    let mut options = Options::new(Environment::default().with("SECRET", SECRET));
    options.timeout = Duration::from_secs(60);
    options
}

/// For a server that is meant to miss the timeout.
pub fn impatient() -> Options {
    let mut options = options();
    options.timeout = Duration::from_millis(500);
    options
}

/// The people of each group, in order of name.
pub fn members_with(
    keys: &str,
    groups: &[impl AsRef<str>],
    options: &Options,
) -> Result<Vec<Vec<String>>> {
    let directory = load(keys, Path::new("")).unwrap();
    let groups: Vec<&str> = groups.iter().map(AsRef::as_ref).collect();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let mut lists = runtime.block_on(directory.members(&groups, options))?;
    for list in &mut lists {
        list.sort();
    }
    Ok(lists)
}

pub fn members(keys: &str, groups: &[impl AsRef<str>]) -> Result<Vec<Vec<String>>> {
    members_with(keys, groups, &options())
}

/// The people of one group.
pub fn people(keys: &str, group: &str) -> Result<Vec<String>> {
    Ok(members(keys, &[group])?.remove(0))
}

/// `p0000`, `p0001` and so on.
pub fn many(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("p{number:04}")).collect()
}

/// Checks that `result` is an error of `kind` that names a group, says `words` and holds no secret.
#[track_caller]
pub fn assert_fails<T: Debug>(result: Result<T>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    let text = error.to_string();
    assert!(text.contains(words), "expected {words:?} in: {text}");
    assert!(text.starts_with("error: cannot read the group"), "{text}");
    assert!(!text.contains("s3cret"), "{text}");
    assert_eq!(error.kind(), kind, "{text}");
}
