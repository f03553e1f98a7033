//! The service file and the password file.

use std::path::{Path, PathBuf};
use std::{fs, io};

use regrant_core::{Environment, Error, Result};
use secrecy::SecretString;

use super::invalid;
use super::syntax::Pairs;

/// Where Debian's and the PostgreSQL project's RPM builds of libpq look, which is fixed when it is compiled.
const SYSTEM_FOLDERS: [&str; 2] = ["/etc/postgresql-common", "/etc/sysconfig/pgsql"];

/// A file in libpq's place for it: `unix` under the home folder, or `windows` under `%APPDATA%\postgresql`.
pub(super) fn personal(environment: &Environment, unix: &str, windows: &str) -> Option<PathBuf> {
    if cfg!(windows) {
        Some(
            Path::new(environment.get("APPDATA")?)
                .join("postgresql")
                .join(windows),
        )
    } else {
        Some(environment.home()?.join(unix))
    }
}

/// A file's bytes, less the mark that some editors start it with.
pub(super) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let bytes = fs::read(path)?;
    Ok(bytes
        .strip_prefix("\u{feff}".as_bytes())
        .map(Vec::from)
        .unwrap_or(bytes))
}

pub(super) fn unreadable(what: &str, path: &Path, cause: impl std::fmt::Display) -> Error {
    invalid(format!("cannot read {what} {}: {cause}", path.display()))
}

/// Whether the file's permissions have any of these bits.
#[cfg(unix)]
pub(super) fn permits(path: &Path, bits: u32) -> bool {
    use std::os::unix::fs::MetadataExt;
    fs::metadata(path).is_ok_and(|metadata| metadata.mode() & bits != 0)
}

#[cfg(not(unix))]
pub(super) fn permits(_: &Path, _: u32) -> bool {
    false
}

/// The parameters of a service, from the first file that defines it.
pub(super) fn service(name: &str, environment: &Environment) -> Result<Pairs> {
    let usual =
        personal(environment, ".pg_service.conf", ".pg_service.conf").filter(|path| path.exists());
    let own = environment
        .get("PGSERVICEFILE")
        .map(PathBuf::from)
        .or(usual);
    let folders = environment
        .get("PGSYSCONFDIR")
        .map_or(SYSTEM_FOLDERS.to_vec(), |folder| vec![folder]);
    let shared = folders
        .iter()
        .map(|folder| Path::new(folder).join("pg_service.conf"))
        .filter(|path| path.exists());
    for path in own.into_iter().chain(shared) {
        if let Some(pairs) = section(&path, name)? {
            return Ok(pairs);
        }
    }
    Err(
        invalid(format!("no service file defines the service {name}")).help(format!(
            "add [{name}] to ~/.pg_service.conf, or to the file that PGSERVICEFILE names"
        )),
    )
}

/// This is not quite INI: a value runs to the end of its line, with no quotes, escapes or comments.
fn section(path: &Path, name: &str) -> Result<Option<Pairs>> {
    let bytes = read(path).map_err(|cause| unreadable("the service file", path, cause))?;
    let (text, heading) = (String::from_utf8_lossy(&bytes), format!("[{name}]"));
    let mut lines = text
        .lines()
        .map(str::trim)
        .zip(1..)
        .filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
    if !lines.any(|(line, _)| line.starts_with(&heading)) {
        return Ok(None);
    }
    let pair = |(line, number): (&str, usize)| {
        let fault = |fault| invalid(format!("line {number} of {} {fault}", path.display()));
        match line
            .split_once('=')
            .map(|(key, value)| (key.trim_end(), value.trim_start()))
        {
            Some(("service", _)) => Err(fault(
                "names another service; copy that service's parameters instead",
            )),
            Some((key, value)) if !key.contains([':', ' ']) => {
                Ok((key.to_owned(), value.to_owned()))
            }
            _ => Err(fault("must have the form key=value")),
        }
    };
    lines
        .take_while(|(line, _)| !line.starts_with('['))
        .map(pair)
        .collect::<Result<_>>()
        .map(Some)
}

/// The entries of `.pgpass`.
#[derive(Default)]
pub(super) struct PasswordFile {
    /// Host, port, database and user, with `None` for `*`.
    entries: Vec<([Option<String>; 4], SecretString)>,
    /// Why the file was passed over. That is only worth saying once a server has asked for a password.
    pub(super) ignored: Option<String>,
}

impl PasswordFile {
    pub(super) fn load(path: &Path) -> Self {
        let ignored = |why: String| Self {
            entries: Vec::new(),
            ignored: Some(format!("{} is ignored: {why}", path.display())),
        };
        match read(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Self::default(),
            Err(cause) => ignored(cause.to_string()),
            Ok(_) if permits(path, 0o077) => {
                ignored("others have access to it, so run chmod 600 on it".to_owned())
            }
            Ok(bytes) => Self {
                entries: String::from_utf8_lossy(&bytes)
                    .lines()
                    .filter_map(entry)
                    .collect(),
                ignored: None,
            },
        }
    }

    pub(super) fn find(&self, wanted: [&str; 4]) -> Option<&SecretString> {
        let fits = |(pattern, value): (&Option<String>, &str)| {
            pattern.as_ref().is_none_or(|pattern| pattern == value)
        };
        self.entries
            .iter()
            .find(|(patterns, _)| patterns.iter().zip(wanted).all(fits))
            .map(|(_, password)| password)
    }
}

fn entry(line: &str) -> Option<([Option<String>; 4], SecretString)> {
    let mut rest = Some(line).filter(|line| !line.starts_with('#'));
    let mut pattern = || {
        let any = rest?.starts_with("*:");
        field(&mut rest).map(|text| (!any).then_some(text))
    };
    let patterns = [pattern()?, pattern()?, pattern()?, pattern()?];
    Some((patterns, field(&mut rest)?.into()))
}

/// Takes the text up to the next colon that is not escaped.
fn field(rest: &mut Option<&str>) -> Option<String> {
    let mut letters = rest.take()?.chars();
    let mut text = String::new();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => text.push(letters.next().unwrap_or('\\')),
            ':' => {
                *rest = Some(letters.as_str());
                break;
            }
            _ => text.push(letter),
        }
    }
    Some(text)
}
