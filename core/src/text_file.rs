//! Reading a file that a user has named, within a limit.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::{Error, ErrorKind, Result};

/// The limit for one file, and for all those of a policy together.
pub(crate) const LARGEST_INPUT_MIB: usize = 256;
pub(crate) const LARGEST_INPUT_BYTES: usize = LARGEST_INPUT_MIB << 20;

/// Reads a file as text, whichever byte order mark it starts with. One past 256 MiB is refused.
pub fn read_text(path: &Path) -> Result<String> {
    read(path).map_err(|message| Error::new(ErrorKind::Input, message))
}

/// The same, where an `Err` is the message for the user.
pub(crate) fn read(path: &Path) -> Result<String, String> {
    let limit = LARGEST_INPUT_BYTES as u64;
    let file = File::open(path).map_err(|cause| cannot_read(path, cause))?;
    if file.metadata().is_ok_and(|metadata| metadata.len() > limit) {
        return Err(too_large(path));
    }
    // A pipe has no length to check beforehand.
    let mut bytes = Vec::new();
    file.take(limit + 1)
        .read_to_end(&mut bytes)
        .map_err(|cause| cannot_read(path, cause))?;
    if bytes.len() > LARGEST_INPUT_BYTES {
        return Err(too_large(path));
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(cannot_read(path, "it is not valid UTF-8; save it as UTF-8"));
    }
    Ok(text.into_owned())
}

fn cannot_read(path: &Path, cause: impl Display) -> String {
    format!("cannot read {}: {cause}", path.display())
}

fn too_large(path: &Path) -> String {
    cannot_read(
        path,
        format!("it is larger than the limit of {LARGEST_INPUT_MIB} MiB"),
    )
}
