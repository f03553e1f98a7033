//! Chooses between a container and local binaries.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::Error;
use super::container::{Container, IfMissing};
use super::host::Host;
use super::local::Local;

const BINARIES_VARIABLE: &str = "REGRANT_TEST_PG_BIN";
const IMAGE_VARIABLE: &str = "REGRANT_TEST_IMAGE";
const OFFICIAL_IMAGE: &str = "postgres:18";
/// Debian, Red Hat and Homebrew keep the server off `PATH`, in a folder named by this prefix and its major version.
const VERSIONED_FOLDERS: [(&str, &str); 4] = [
    ("/usr/lib/postgresql", ""),
    ("/usr", "pgsql-"),
    ("/opt/homebrew/opt", "postgresql@"),
    ("/usr/local/opt", "postgresql@"),
];

pub(super) fn host() -> Result<Box<dyn Host>, Error> {
    if let Some(folder) = variable(BINARIES_VARIABLE).map(PathBuf::from) {
        if !holds_server(&folder) {
            let folder = folder.display();
            return Err(Error::Unavailable(format!(
                "{BINARIES_VARIABLE} names {folder}, which has no initdb or psql"
            )));
        }
        return Ok(Box::new(Local::new(&folder)?));
    }
    if let Some(image) = variable(IMAGE_VARIABLE) {
        return Ok(Box::new(Container::new(
            &image.to_string_lossy(),
            IfMissing::Pull,
        )?));
    }
    // A download is the last resort: it is slow, and slower still to fail on a machine with no network.
    let binaries = installed();
    let if_missing = if binaries.is_some() {
        IfMissing::Fail
    } else {
        IfMissing::Pull
    };
    match (Container::new(OFFICIAL_IMAGE, if_missing), binaries) {
        (Ok(container), _) => Ok(Box::new(container)),
        (Err(_), Some(folder)) => Ok(Box::new(Local::new(&folder)?)),
        (Err(error), None) => Err(Error::Unavailable(format!(
            "install one, set {BINARIES_VARIABLE}, or start Docker ({error})"
        ))),
    }
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn holds_server(folder: &Path) -> bool {
    ["initdb", "psql"]
        .iter()
        .all(|program| folder.join(program).is_file())
}

fn installed() -> Option<PathBuf> {
    let versioned = VERSIONED_FOLDERS.iter().flat_map(|(parent, prefix)| {
        fs::read_dir(parent)
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(move |entry| {
                let major: u32 = entry
                    .file_name()
                    .to_str()?
                    .strip_prefix(prefix)?
                    .parse()
                    .ok()?;
                Some((major, entry.path().join("bin")))
            })
    });
    let newest = versioned
        .filter(|(_, folder)| holds_server(folder))
        .max()
        .map(|(_, folder)| folder);
    newest.or_else(|| env::split_paths(&env::var_os("PATH")?).find(|folder| holds_server(folder)))
}
