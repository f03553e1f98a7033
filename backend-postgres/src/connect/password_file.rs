//! The password file, `.pgpass`.
//!
//! Each line is `host:port:database:user:password`. A `*` in one of the first four fields matches
//! anything, a backslash escapes the next character, and the first line that matches counts.

use std::path::Path;
use std::{fmt, io};

use regrant_core::{Environment, Result};
use secrecy::SecretString;

use super::files;

/// Any access by the file's group or by others.
const SHARED_MODE_BITS: u32 = 0o077;

/// The login that a password is wanted for.
#[derive(Clone, Copy)]
pub(super) struct PasswordKey<'a> {
    pub host: &'a str,
    pub port: u16,
    pub database: &'a str,
    pub user: &'a str,
}

#[derive(Default)]
pub(super) struct PasswordFile {
    entries: Vec<Entry>,
    why_ignored: Option<String>,
}

impl PasswordFile {
    /// As in libpq, a file that is missing, unreadable or open to others counts as empty.
    pub(super) fn load(path: &Path, environment: &Environment) -> Self {
        let bytes = match files::read(path, environment) {
            Ok(bytes) => bytes,
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Self::default(),
            Err(cause) => return Self::ignored(path, cause),
        };
        if files::has_any_mode_bit(path, SHARED_MODE_BITS, environment) {
            return Self::ignored(path, "others have access to it, so run chmod 600 on it");
        }
        Self::parse(&bytes)
    }

    /// The file that `passfile` names, where it is an error for that to be missing.
    pub(super) fn load_required(path: &Path, environment: &Environment) -> Result<Self> {
        let bytes = files::read_required("passfile", path, environment)?;
        Ok(Self::parse(&bytes))
    }

    fn parse(bytes: &[u8]) -> Self {
        let text = String::from_utf8_lossy(bytes);
        Self {
            entries: text.lines().filter_map(Entry::parse).collect(),
            why_ignored: None,
        }
    }

    fn ignored(path: &Path, reason: impl fmt::Display) -> Self {
        Self {
            entries: Vec::new(),
            why_ignored: Some(format!("{} is ignored: {reason}", path.display())),
        }
    }

    /// Why the file was passed over. That is worth saying only once a server asks for a password.
    pub(super) fn why_ignored(&self) -> Option<&str> {
        self.why_ignored.as_deref()
    }

    pub(super) fn find(&self, key: PasswordKey<'_>) -> Option<&SecretString> {
        let entry = self.entries.iter().find(|entry| entry.matches(key))?;
        Some(&entry.password)
    }
}

/// One line of the file.
struct Entry {
    host: Pattern,
    port: Pattern,
    database: Pattern,
    user: Pattern,
    password: SecretString,
}

impl Entry {
    /// Gives `None` for a comment, and for a line with too few fields.
    fn parse(line: &str) -> Option<Self> {
        if line.starts_with('#') {
            return None;
        }
        let mut fields = Fields { rest: Some(line) };
        Some(Self {
            host: fields.next_pattern()?,
            port: fields.next_pattern()?,
            database: fields.next_pattern()?,
            user: fields.next_pattern()?,
            password: fields.next_text()?.into(),
        })
    }

    fn matches(&self, key: PasswordKey<'_>) -> bool {
        self.host.matches(key.host)
            && self.port.matches(&key.port.to_string())
            && self.database.matches(key.database)
            && self.user.matches(key.user)
    }
}

enum Pattern {
    Any,
    Exact(String),
}

impl Pattern {
    fn matches(&self, value: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Exact(text) => text == value,
        }
    }
}

/// Reads the fields of a line from left to right.
struct Fields<'a> {
    /// It is `None` after the last field.
    rest: Option<&'a str>,
}

impl Fields<'_> {
    /// An escaped star, `\*`, matches only a star.
    fn next_pattern(&mut self) -> Option<Pattern> {
        if let Some(rest) = self.rest?.strip_prefix("*:") {
            self.rest = Some(rest);
            return Some(Pattern::Any);
        }
        self.next_text().map(Pattern::Exact)
    }

    /// Takes the text up to the next colon that is not escaped.
    fn next_text(&mut self) -> Option<String> {
        let mut characters = self.rest.take()?.chars();
        let mut text = String::new();
        while let Some(character) = characters.next() {
            match character {
                '\\' => text.push(characters.next().unwrap_or('\\')),
                ':' => {
                    self.rest = Some(characters.as_str());
                    break;
                }
                _ => text.push(character),
            }
        }
        Some(text)
    }
}
