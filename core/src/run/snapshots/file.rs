//! A snapshot's file: JSON that starts with a marker and a version, within limits.
//!
//! Each target's state and facts stay text until that target is opened, since only its backend
//! knows what they mean.

use std::fmt::Write;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Snapshots, TargetSnapshot};
use crate::directory::Roster;
use crate::error::{Error, ErrorKind, Result};
use crate::model::damaged_snapshot;
use crate::text_file::{LARGEST_INPUT_BYTES, LARGEST_INPUT_MIB, read_bytes};
use crate::words::is_unprintable;

const MARKER: &str = "regrant snapshot";
/// It is the snapshot's own, and has nothing to do with that of plans and answers.
const FORMAT_VERSION: u64 = 1;
/// A value of three bytes can take a hundred times that in memory, so size alone is no bound.
const MOST_VALUES: usize = 5_000_000;
/// The marker is looked for in this many characters at the start of a file that is not JSON.
const HEAD_LENGTH: usize = 200;

/// What every format starts with.
#[derive(Deserialize)]
struct Header {
    format: Option<String>,
    format_version: Option<u64>,
}

#[derive(Deserialize)]
struct Contents {
    taken_at: Timestamp,
    targets: Vec<TargetSnapshot>,
    #[serde(default)]
    directories: Vec<Roster>,
}

#[derive(Serialize)]
struct Written<'a> {
    format: &'static str,
    format_version: u64,
    taken_at: Timestamp,
    targets: &'a [TargetSnapshot],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    directories: &'a [Roster],
}

impl Snapshots {
    /// Reads the file at `path`, which may be in UTF-8 or UTF-16.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = read_bytes(path)?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        let name = path.display().to_string();
        // A cut can fall within a character, and is then the better thing to report.
        let snapshots = Self::parse_named(&text, &name)?;
        if is_malformed {
            return Err(damaged_snapshot(format!("{name} is not valid UTF-8")));
        }
        Ok(snapshots)
    }

    /// Reads what [`Self::to_json`] gave, in this release or an earlier one.
    pub fn parse(json: &str) -> Result<Self> {
        Self::parse_named(json.trim_start_matches('\u{feff}'), "this")
    }

    /// The text of the file. It fails only if that is too large to be read again.
    pub fn to_json(&self) -> Result<String> {
        let written = Written {
            format: MARKER,
            format_version: FORMAT_VERSION,
            taken_at: self.taken_at,
            targets: &self.targets,
            directories: &self.directories,
        };
        let json = serde_json::to_string(&written).map_err(|cause| {
            let message = format!("the snapshot cannot be written: {cause}");
            Error::new(ErrorKind::Failed, message).caused_by(cause)
        })?;
        let json = escape_unprintable(json) + "\n";
        check_size(&json, "the snapshot")?;
        Ok(json)
    }

    fn parse_named(json: &str, name: &str) -> Result<Self> {
        check_header(json, name)?;
        check_size(json, name)?;
        let contents: Contents = serde_json::from_str(json)
            .map_err(|cause| damaged_snapshot(&cause).caused_by(cause))?;
        let snapshots = Self {
            taken_at: contents.taken_at,
            targets: contents.targets,
            directories: contents.directories,
        };
        let mut names = Vec::from_iter(snapshots.targets());
        names.sort_unstable();
        if names.windows(2).any(|pair| pair[0] == pair[1]) {
            return Err(damaged_snapshot("it holds a target twice"));
        }
        Ok(snapshots)
    }
}

fn check_header(json: &str, name: &str) -> Result<()> {
    let header: Header = match serde_json::from_str(json) {
        Ok(header) => header,
        Err(cause) => return Err(not_json(json, name, cause)),
    };
    match header.format_version {
        _ if header.format.as_deref() != Some(MARKER) => Err(foreign(name)),
        Some(FORMAT_VERSION) => Ok(()),
        Some(version) if version > FORMAT_VERSION => {
            let message = format!(
                "{name} is a snapshot of format {version}, and this release reads {FORMAT_VERSION}"
            );
            Err(Error::new(ErrorKind::Input, message).help("upgrade regrant"))
        }
        _ => Err(damaged_snapshot("it does not say which format it has")),
    }
}

fn not_json(text: &str, name: &str, cause: serde_json::Error) -> Error {
    let head: String = text.chars().take(HEAD_LENGTH).collect();
    let start = format!(r#"{{"format":"{MARKER}""#);
    if !head.contains(MARKER) && !start.starts_with(text) {
        return foreign(name);
    }
    if !cause.is_eof() {
        return damaged_snapshot(&cause).caused_by(cause);
    }
    let what = if text.is_empty() {
        "empty"
    } else {
        "cut short"
    };
    Error::new(
        ErrorKind::Input,
        format!("{name} is {what}, and so no whole snapshot"),
    )
    .help("copy the file again, or take a new snapshot")
}

fn foreign(name: &str) -> Error {
    Error::new(ErrorKind::Input, format!("{name} is not a snapshot")).help(
        "`regrant snapshot` writes one; a saved plan is none, and a compressed file must be \
         unpacked first",
    )
}

fn check_size(json: &str, name: &str) -> Result<()> {
    let message = if json.len() > LARGEST_INPUT_BYTES {
        format!("{name} is larger than the limit of {LARGEST_INPUT_MIB} MiB")
    } else if count_values(json) > MOST_VALUES {
        format!("{name} holds more than the limit of {MOST_VALUES} values")
    } else {
        return Ok(());
    };
    Err(Error::new(ErrorKind::Input, message).help("take a snapshot of each target apart"))
}

/// Every value but the outermost follows a bracket or a comma that is outside any string.
fn count_values(json: &str) -> usize {
    let mut count = 0;
    let mut is_in_string = false;
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => {
                bytes.next();
            }
            b',' | b'[' | b'{' if !is_in_string => count += 1,
            _ => {}
        }
    }
    count
}

/// JSON lets some characters stand raw in a string that a terminal obeys.
fn escape_unprintable(json: String) -> String {
    // JSON has no line break in a string, but one that was reformatted has them between values.
    let needs_escape = |character: char| character > '~' && is_unprintable(character);
    if !json.contains(needs_escape) {
        return json;
    }
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if needs_escape(character) {
            let _ = write!(escaped, "\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}
