//! The file that `--out` names.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use regrant_core::{Error, ErrorKind, Policy, Result};
use tempfile::NamedTempFile;

/// A file that is written whole or not at all.
pub struct OutFile(PathBuf);

impl OutFile {
    /// Checks `path` before the slow work begins.
    pub fn new(path: &Path, policy: &Policy) -> Result<Self> {
        // A link is written through, so that it stays a link.
        let file = Self(
            path.canonicalize()
                .ok()
                .filter(|real| real.is_file())
                .unwrap_or_else(|| path.to_owned()),
        );
        if policy
            .files()
            .any(|source| source.canonicalize().is_ok_and(|source| source == file.0))
        {
            let message = format!(
                "--out would overwrite {}, which is part of the policy",
                path.display()
            );
            return Err(Error::new(ErrorKind::Input, message).help("name another file"));
        }
        if file.0.is_dir() {
            return Err(file.cannot(io::ErrorKind::IsADirectory.into()));
        }
        if !file.is_stream() {
            file.draft().map_err(|cause| file.cannot(cause))?;
        }
        Ok(file)
    }

    pub fn write(self, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let fill = |file: &File| {
            let mut out = BufWriter::with_capacity(1 << 16, file);
            content(&mut out).and_then(|()| out.flush())
        };
        let written = match self.is_stream() {
            true => File::options()
                .write(true)
                .open(&self.0)
                .and_then(|file| fill(&file)),
            false => self.draft().and_then(|draft| {
                fill(draft.as_file())?;
                draft.as_file().sync_all()?;
                draft.persist(&self.0).map(drop).map_err(io::Error::from)
            }),
        };
        written.map_err(|cause| self.cannot(cause))
    }

    /// Whether it is a pipe or a device, which a rename would replace.
    fn is_stream(&self) -> bool {
        fs::metadata(&self.0).is_ok_and(|metadata| !metadata.is_file())
    }

    fn draft(&self) -> io::Result<NamedTempFile> {
        let folder = self
            .0
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        let permissions =
            fs::metadata(&self.0).map_or(Permissions::from_mode(0o666), |old| old.permissions());
        // The library's own error names the draft, which the user has never heard of.
        tempfile::Builder::new()
            .permissions(permissions)
            .tempfile_in(folder)
            .map_err(|cause| cause.kind().into())
    }

    fn cannot(&self, cause: io::Error) -> Error {
        Error::new(
            ErrorKind::Input,
            format!("cannot write {}: {cause}", self.0.display()),
        )
        .help("name a file in a folder that exists and can be written to")
    }
}
