//! Finding and reading the files that libpq reads.

use std::fmt;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use regrant_core::{Environment, Error};

use super::invalid;

/// Where libpq looks for a file of the user's own: at `unix` under the home folder, or at `windows`
/// under `%APPDATA%\postgresql`.
pub(super) fn user_file(environment: &Environment, unix: &str, windows: &str) -> Option<PathBuf> {
    if cfg!(windows) {
        let application_data = Path::new(environment.get("APPDATA")?);
        Some(application_data.join("postgresql").join(windows))
    } else {
        Some(environment.home()?.join(unix))
    }
}

/// A file's bytes, without the byte order mark that some editors start it with.
pub(super) fn read(path: &Path, environment: &Environment) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    environment.open_file(path)?.read_to_end(&mut bytes)?;
    match bytes.strip_prefix("\u{feff}".as_bytes()) {
        Some(rest) => Ok(rest.to_vec()),
        None => Ok(bytes),
    }
}

/// [`read`], for a file that the connection cannot do without. The error calls it `what`.
pub(super) fn read_required(
    what: &str,
    path: &Path,
    environment: &Environment,
) -> Result<Vec<u8>, Error> {
    read(path, environment).map_err(|cause| unreadable(what, path, &cause).caused_by(cause))
}

pub(super) fn unreadable(what: &str, path: &Path, cause: impl fmt::Display) -> Error {
    invalid(format!("cannot read {what} {}: {cause}", path.display()))
}

/// Whether the file's permissions have any of these bits.
pub(super) fn has_any_mode_bit(path: &Path, bits: u32, environment: &Environment) -> bool {
    let info = environment.file_info(path);
    info.is_ok_and(|info| info.mode & bits != 0)
}
