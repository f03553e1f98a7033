//! Reading a file that a user has named, within a limit.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::error::{Error, ErrorKind, Result};

/// The limit for one file, and for all those of a policy together.
pub(crate) const LARGEST_INPUT_MIB: usize = 256;
pub(crate) const LARGEST_INPUT_BYTES: usize = LARGEST_INPUT_MIB << 20;

/// Reads a file as text, whichever byte order mark it starts with. One past 256 MiB is refused.
///
/// It is for a file that the program chose. One that a policy or a connection names is read with
/// [`Environment::read_file`](crate::Environment::read_file), which heeds the seal.
pub fn read_text(path: &Path) -> Result<String> {
    decode(path, &read_bytes(path)?)
}

/// Reads a file within the same limit.
#[expect(clippy::disallowed_methods, reason = "no policy names this file")]
pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let size = path.metadata().map_or(0, |metadata| metadata.len());
    read_opened(path, File::open(path), size)
}

pub(crate) fn decode(path: &Path, bytes: &[u8]) -> Result<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        return Err(cannot_read(path, "it is not valid UTF-8; save it as UTF-8"));
    }
    Ok(text.into_owned())
}

/// Reads what came of opening `path`, which is said to have `size` bytes.
pub(crate) fn read_opened(
    path: &Path,
    opened: io::Result<impl Read>,
    size: u64,
) -> Result<Vec<u8>> {
    let limit = LARGEST_INPUT_BYTES as u64;
    let file = opened.map_err(|cause| io_error(path, cause))?;
    if size > limit {
        return Err(too_large(path));
    }
    // A pipe has no length to check beforehand.
    let mut bytes = Vec::new();
    file.take(limit + 1)
        .read_to_end(&mut bytes)
        .map_err(|cause| io_error(path, cause))?;
    if bytes.len() > LARGEST_INPUT_BYTES {
        return Err(too_large(path));
    }
    Ok(bytes)
}

fn cannot_read(path: &Path, reason: impl Display) -> Error {
    Error::new(
        ErrorKind::Input,
        format!("cannot read {}: {reason}", path.display()),
    )
}

fn io_error(path: &Path, cause: io::Error) -> Error {
    cannot_read(path, &cause).caused_by(cause)
}

fn too_large(path: &Path) -> Error {
    cannot_read(
        path,
        format!("it is larger than the limit of {LARGEST_INPUT_MIB} MiB"),
    )
}
