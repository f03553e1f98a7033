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
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = read_bytes(path)?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(cannot_read(path, "it is not valid UTF-8; save it as UTF-8"));
    }
    Ok(text.into_owned())
}

/// Reads a file within the same limit.
pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let limit = LARGEST_INPUT_BYTES as u64;
    let file = File::open(path).map_err(|cause| io_error(path, cause))?;
    if file.metadata().is_ok_and(|metadata| metadata.len() > limit) {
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
