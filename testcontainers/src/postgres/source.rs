//! Chooses between a container and local binaries.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::Error;
use super::container::{Container, IfMissing};
use super::host::Host;
use super::local::Local;

const BINARIES_VARIABLE: &str = "REGRANT_TEST_PG_BIN";
const IMAGE_VARIABLE: &str = "REGRANT_TEST_IMAGE";
const OFFICIAL_IMAGE: &str = "postgres:18";
/// Debian, Red Hat and Homebrew keep the server off `PATH`, in a folder named by a prefix and the
/// major version.
const VERSIONED_FOLDERS: [VersionedFolder; 4] = [
    VersionedFolder {
        parent: "/usr/lib/postgresql",
        prefix: "",
    },
    VersionedFolder {
        parent: "/usr",
        prefix: "pgsql-",
    },
    VersionedFolder {
        parent: "/opt/homebrew/opt",
        prefix: "postgresql@",
    },
    VersionedFolder {
        parent: "/usr/local/opt",
        prefix: "postgresql@",
    },
];

struct VersionedFolder {
    parent: &'static str,
    prefix: &'static str,
}

/// A folder of server binaries. Newer ones sort last.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Installation {
    major: u32,
    binaries: PathBuf,
}

/// The first host that is available, in the order that the module's documentation gives.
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
    // A download is the last resort: it is slow, and slower still to fail on a machine with no
    // network.
    let binaries = installed();
    let if_missing = if binaries.is_some() {
        IfMissing::Fail
    } else {
        IfMissing::Pull
    };
    let error = match Container::new(OFFICIAL_IMAGE, if_missing) {
        Ok(container) => return Ok(Box::new(container)),
        Err(error) => error,
    };
    let Some(folder) = binaries else {
        let advice = format!("install one, set {BINARIES_VARIABLE}, or start Docker ({error})");
        return Err(Error::Unavailable(advice));
    };
    Ok(Box::new(Local::new(&folder)?))
}

/// An environment variable, which counts as unset if it is empty.
fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn holds_server(folder: &Path) -> bool {
    ["initdb", "psql"]
        .iter()
        .all(|program| folder.join(program).is_file())
}

/// The newest server binaries in a versioned folder, or else the first on `PATH`.
fn installed() -> Option<PathBuf> {
    let mut found = Vec::new();
    for folder in VERSIONED_FOLDERS {
        let Ok(entries) = fs::read_dir(folder.parent) else {
            continue;
        };
        for entry in entries.flatten() {
            let binaries = entry.path().join("bin");
            if let Some(major) = major_version(&entry.file_name(), folder.prefix)
                && holds_server(&binaries)
            {
                found.push(Installation { major, binaries });
            }
        }
    }
    if let Some(newest) = found.into_iter().max() {
        return Some(newest.binaries);
    }
    env::split_paths(&env::var_os("PATH")?).find(|folder| holds_server(folder))
}

/// The number that follows the prefix in a folder's name: 18 in `pgsql-18`.
fn major_version(name: &OsStr, prefix: &str) -> Option<u32> {
    name.to_str()?.strip_prefix(prefix)?.parse().ok()
}
