//! The one way to a file that a policy or a connection names, which is where the seal holds.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::Path;

use super::Environment;
use crate::error::Result;
use crate::text_file;

/// Why a sealed environment has no such file. It follows a colon, as a file system's reason does.
const NOT_A_VARIABLE: &str = "this policy may read no files, and has no variable of that name; put \
    the text in a variable, such as a key of a Secret, and write its name in place of the path";

/// What is known of a file before it is read.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct FileInfo {
    /// Whether it is a regular file, and not a folder, a pipe or a device.
    pub is_regular: bool,
    /// Whether it is a folder.
    pub is_folder: bool,
    /// Its length in bytes.
    pub size: u64,
    /// Its Unix permissions. They are zero for a variable, and on other systems.
    pub mode: u32,
}

#[expect(
    clippy::disallowed_methods,
    reason = "each of these looks at the seal first"
)]
impl Environment {
    /// Opens the file at `path`. In a [sealed](Self::sealed) environment, that is the variable of
    /// exactly that name, and any other path is [`io::ErrorKind::NotFound`].
    pub fn open_file(&self, path: &Path) -> io::Result<Box<dyn Read + '_>> {
        if self.is_sealed {
            return Ok(Box::new(self.variable_for(path)?.as_bytes()));
        }
        Ok(Box::new(File::open(path)?))
    }

    /// Describes what [`Self::open_file`] would open.
    pub fn file_info(&self, path: &Path) -> io::Result<FileInfo> {
        if self.is_sealed {
            return Ok(FileInfo {
                is_regular: true,
                is_folder: false,
                size: self.variable_for(path)?.len() as u64,
                mode: 0,
            });
        }
        let metadata = path.metadata()?;
        Ok(FileInfo {
            is_regular: metadata.is_file(),
            is_folder: metadata.is_dir(),
            size: metadata.len(),
            mode: mode(&metadata),
        })
    }
}

impl Environment {
    /// Whether [`Self::file_info`] finds anything at `path`.
    pub fn has_file(&self, path: &Path) -> bool {
        self.file_info(path).is_ok()
    }

    /// Reads what [`Self::open_file`] opens as text, whichever byte order mark it starts with. A
    /// file past 256 MiB is refused.
    pub fn read_file(&self, path: &Path) -> Result<String> {
        let size = self.file_info(path).map_or(0, |info| info.size);
        let bytes = text_file::read_opened(path, self.open_file(path), size)?;
        text_file::decode(path, &bytes)
    }

    fn variable_for(&self, path: &Path) -> io::Result<&str> {
        match path.to_str().and_then(|name| self.get(name)) {
            Some(text) => Ok(text),
            None => Err(io::Error::new(io::ErrorKind::NotFound, NOT_A_VARIABLE)),
        }
    }
}

#[cfg(unix)]
fn mode(metadata: &Metadata) -> u32 {
    std::os::unix::fs::MetadataExt::mode(metadata)
}

#[cfg(not(unix))]
fn mode(_: &Metadata) -> u32 {
    0
}
