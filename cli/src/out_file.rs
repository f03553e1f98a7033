//! The file that `--out` names.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use regrant_core::{Error, ErrorKind, Policy, Result};
use tempfile::NamedTempFile;

use crate::output::write_buffered;

/// A file that is written whole or not at all.
///
/// The content goes into a temporary file in the same folder, which is then renamed. A reader
/// therefore finds either the old file or the new one, even if this process dies half-way.
pub struct OutFile {
    path: PathBuf,
}

impl OutFile {
    /// Checks that `path` can be written, so that a mistake shows before the slow work begins.
    pub fn new(path: &Path, policy: &Policy) -> Result<Self> {
        // A rename onto a symbolic link would replace the link, so write to what it points at.
        let real_path = match path.canonicalize() {
            Ok(real_path) if real_path.is_file() => real_path,
            _ => path.to_owned(),
        };
        if is_policy_file(&real_path, policy) {
            let message = format!(
                "--out would overwrite {}, which is part of the policy",
                path.display()
            );
            return Err(Error::new(ErrorKind::Input, message).help("name another file"));
        }

        let file = Self { path: real_path };
        match file.check_writable() {
            Ok(()) => Ok(file),
            Err(cause) => Err(file.write_error(&cause)),
        }
    }

    /// Refuses to replace a snapshot that the command reads, which can never be taken again.
    pub fn sparing(self, snapshot: &Option<PathBuf>) -> Result<Self> {
        if let Some(snapshot) = snapshot
            && snapshot.is_file()
            && snapshot.canonicalize().is_ok_and(|real| real == self.path)
        {
            let message = format!("--out would overwrite the snapshot {}", snapshot.display());
            return Err(Error::new(ErrorKind::Input, message).help("name another file"));
        }
        Ok(self)
    }

    /// Makes what `content` writes the file's whole content.
    pub fn write(self, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let written = if self.is_stream() {
            self.write_in_place(content)
        } else {
            self.replace(content)
        };
        written.map_err(|cause| self.write_error(&cause))
    }

    fn check_writable(&self) -> io::Result<()> {
        if self.path.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        if !self.is_stream() {
            self.temporary_file()?;
        }
        Ok(())
    }

    /// Whether the path is a pipe or a device, such as `/dev/stdout`, which a rename would replace.
    fn is_stream(&self) -> bool {
        self.path.exists() && !self.path.is_file()
    }

    fn write_in_place(
        &self,
        content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let stream = File::options().write(true).open(&self.path)?;
        write_buffered(&stream, content)
    }

    fn replace(&self, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let temporary = self.temporary_file()?;
        write_buffered(temporary.as_file(), content)?;
        temporary.as_file().sync_all()?;
        temporary.persist(&self.path)?;
        Ok(())
    }

    /// An empty file beside the path, with the permissions of the file that it is to replace.
    fn temporary_file(&self) -> io::Result<NamedTempFile> {
        let folder = match self.path.parent() {
            Some(folder) if !folder.as_os_str().is_empty() => folder,
            _ => Path::new("."),
        };
        let permissions = match fs::metadata(&self.path) {
            Ok(old) => old.permissions(),
            // The umask narrows this, as for any new file.
            Err(_) => Permissions::from_mode(0o666),
        };
        // Only the error's kind is kept. Its text names the temporary file, which the user has
        // never heard of.
        tempfile::Builder::new()
            .permissions(permissions)
            .tempfile_in(folder)
            .map_err(|cause| cause.kind().into())
    }

    fn write_error(&self, cause: &io::Error) -> Error {
        let message = format!("cannot write {}: {cause}", self.path.display());
        Error::new(ErrorKind::Input, message)
            .help("name a file in a folder that exists and can be written to")
    }
}

/// Whether `real_path` is the policy's main file or one that it includes, under any name.
fn is_policy_file(real_path: &Path, policy: &Policy) -> bool {
    for file in policy.files().chain(policy.directory_files()) {
        if let Ok(real_file) = file.canonicalize()
            && real_file == real_path
        {
            return true;
        }
    }
    false
}
