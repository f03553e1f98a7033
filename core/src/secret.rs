//! Where a secret is kept: in a variable or in a file. A policy holds only the name of either.
//!
//! Someone may paste the secret itself where a file's path belongs, and `hunter2` is as good a path
//! as any. So a path is printed only if [`is_plain_path`] says so, or if the file exists.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use secrecy::SecretString;
use sha2::{Digest, Sha256};

use crate::environment::Environment;
use crate::error::{Error, ErrorKind, Result};
use crate::problems::{Problem, is_plain_path};
use crate::source::Spanned;
use crate::yaml::{Fields, Key};

/// A larger file is the wrong file.
const LARGEST_SECRET_KIB: u64 = 64;

/// The two keys by which a policy can say where one secret is, such as `password_env` and
/// `password_file`. Both are a [`Key::text`].
#[derive(Clone, Copy, Debug)]
pub struct SecretKeys {
    /// The key that names a variable.
    pub variable: Key,
    /// The key that names a file.
    pub file: Key,
}

/// `password`, for both `password_env` and `password_file`.
pub(crate) fn secret_named_by(key: &str) -> Option<&str> {
    key.strip_suffix("_env").or(key.strip_suffix("_file"))
}

/// Whether `key` says where the password of a role or a user is.
pub(crate) fn names_password(key: &str) -> bool {
    secret_named_by(key) == Some("password")
}

/// The place of a secret. It is read only when it is needed, so a policy loads without it.
#[derive(Clone, PartialEq, Eq)]
pub enum SecretSource {
    /// An environment variable.
    Variable {
        /// The key that names it.
        key: &'static str,
        /// Its name.
        name: String,
    },
    /// A file.
    File {
        /// The key that names it.
        key: &'static str,
        /// Its path, which is already joined to the policy's folder. Never print it.
        path: PathBuf,
        /// Its path as the policy writes it. Never print it.
        written: String,
    },
}

impl Fields<'_> {
    /// The place that one of `keys` names. A file is relative to `folder`. To have both keys is a
    /// mistake.
    pub fn secret(&mut self, keys: SecretKeys, folder: &Path) -> Option<Spanned<SecretSource>> {
        match (self.variable(keys.variable), self.secret_path(keys.file)) {
            (None, None) => None,
            (Some(variable), None) => Some(Spanned {
                value: SecretSource::Variable {
                    key: keys.variable.name(),
                    name: variable.value,
                },
                span: variable.span,
            }),
            (None, Some(file)) => Some(Spanned {
                value: SecretSource::File {
                    key: keys.file.name(),
                    path: folder.join(file.value),
                    written: file.value.to_owned(),
                },
                span: file.span,
            }),
            (Some(variable), Some(file)) => {
                let message = format!("write `{}` or `{}`, not both", keys.variable, keys.file);
                let problem = Problem::new(file.span, message).related(variable.span, "the other");
                self.problems().error(problem);
                None
            }
        }
    }

    /// Whether either of `keys` is written.
    pub fn has_secret(&self, keys: SecretKeys) -> bool {
        self.has(keys.variable) || self.has(keys.file)
    }
}

impl<'a> Fields<'a> {
    /// The path under `key`, unless it is plainly a URL, a connection string or a key.
    fn secret_path(&mut self, key: Key) -> Option<Spanned<&'a str>> {
        let path = self.text(key)?;
        let marks = ["://", "password=", "-----", "\n"];
        if !marks.iter().any(|mark| path.value.contains(mark)) {
            return Some(path);
        }
        let message = format!("`{key}` takes the path of a file, and not what the file holds");
        let help = "save the value in a file, and write its path, relative to the main policy file";
        self.problems()
            .error(Problem::new(path.span.start_only(), message).help(help));
        None
    }
}

impl SecretSource {
    /// The key that names it.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Variable { key, .. } | Self::File { key, .. } => key,
        }
    }

    /// What a plan shows under that key: a variable's name, a plain path as the policy writes it,
    /// or a digest of any other path. It does not depend on where the policy or the run is.
    pub fn label(&self) -> String {
        match self {
            Self::Variable { name, .. } => name.clone(),
            Self::File { written, .. } if is_plain_path(written) => written.clone(),
            Self::File { written, .. } => format!("(path {})", short_digest(written)),
        }
    }

    /// The variable that stands for the secret in a printed script. A script reads no file, since
    /// it may run in any folder, and would take a missing file for an empty password.
    pub fn script_variable(&self) -> String {
        match self {
            Self::Variable { name, .. } => name.clone(),
            Self::File { written, .. } => format!("secret_{}", short_digest(written)),
        }
    }

    /// For a file, the comment that tells a script's reader what its variable is.
    pub fn script_comment(&self) -> Option<String> {
        let variable = self.script_variable();
        self.is_file()
            .then(|| format!("set {variable} to the secret in {self}"))
    }

    /// Whether it is a file.
    pub fn is_file(&self) -> bool {
        matches!(self, Self::File { .. })
    }

    /// The secret. One that is missing or empty is an error.
    pub fn read(&self, environment: &Environment) -> Result<SecretString> {
        match self {
            Self::Variable { key, name } => environment.require(name, key),
            Self::File { key, path, written } => {
                let path = environment
                    .expand_home(written)
                    .unwrap_or_else(|| path.clone());
                let relative_to = if environment.is_sealed() {
                    "which here is a variable's name"
                } else {
                    "relative to the main policy file"
                };
                if let Err(cause) = environment.file_info(&path)
                    && !is_plain_path(written)
                {
                    let message = format!("cannot read the file that `{key}` names: {cause}");
                    return Err(Error::new(ErrorKind::Input, message).help(format!(
                        "it takes a path, {relative_to}; this one is not shown, in case it is the \
                         secret itself"
                    )));
                }
                read_file(&path, environment)
                    .map_err(|error| error.help(format!("`{key}` names this file, {relative_to}")))
            }
        }
    }
}

/// It tells the paths of one policy apart.
fn short_digest(path: &str) -> String {
    let bytes = Sha256::digest(path);
    bytes[..6]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

fn read_file(path: &Path, environment: &Environment) -> Result<SecretString> {
    let unfit = |why: &str| {
        let message = format!("the file {} {why}", path.display());
        Err(Error::new(ErrorKind::Input, message))
    };
    // If there is no such file, reading fails below and gives the reason.
    if let Ok(info) = environment.file_info(path) {
        // A run reads a secret more than once, and opening a pipe waits for a writer.
        if !info.is_regular {
            return unfit("is not a regular file");
        }
        if info.size > LARGEST_SECRET_KIB << 10 {
            return unfit(&format!(
                "is larger than {LARGEST_SECRET_KIB} KiB, which no secret is"
            ));
        }
    }
    let text = environment.read_file(path)?;
    // Editors and `echo` end a file with a line break, which is no part of the secret.
    let line = text.strip_suffix("\r\n").or(text.strip_suffix('\n'));
    let secret = line.unwrap_or(&text);
    if secret.is_empty() {
        return unfit("is empty");
    }
    if secret.contains('\0') {
        return unfit("has a zero byte; save it as UTF-8 text");
    }
    Ok(SecretString::from(secret))
}

/// "the variable NAME", "the file PATH", or "the file that `KEY` names".
impl fmt::Display for SecretSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable { name, .. } => write!(formatter, "the variable {name}"),
            Self::File { written, .. } if is_plain_path(written) => {
                write!(formatter, "the file {written}")
            }
            Self::File { key, .. } => write!(formatter, "the file that `{key}` names"),
        }
    }
}

impl fmt::Debug for SecretSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.key(), self.label())
    }
}

/// The places of the passwords that a target sets.
///
/// In a state, a password is an attribute with its place's [key](SecretSource::key) and
/// [label](SecretSource::label). This leads back from the attribute to the place.
#[derive(Clone, Debug, Default)]
pub struct SecretSources(BTreeMap<String, SecretSource>);

impl SecretSources {
    /// Remembers a place.
    pub fn insert(&mut self, source: SecretSource) {
        self.0.insert(source.label(), source);
    }

    /// The place that the attribute `key` with this `value` stands for, if it stands for one.
    pub fn get(&self, key: &str, value: &str) -> Option<&SecretSource> {
        self.0.get(value).filter(|source| source.key() == key)
    }

    /// The place that one of a principal's `attributes` stands for.
    pub fn among<'a, K: AsRef<str>>(
        &'a self,
        attributes: &BTreeMap<K, String>,
    ) -> Option<&'a SecretSource> {
        let mut attributes = attributes.iter();
        attributes.find_map(|(key, value)| self.get(key.as_ref(), value))
    }

    /// Whether the target states no password.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;
    use tempfile::TempDir;

    use super::*;

    fn file(folder: &Path, written: &str) -> SecretSource {
        SecretSource::File {
            key: "password_file",
            path: folder.join(written),
            written: written.to_owned(),
        }
    }

    fn read(contents: &[u8]) -> Result<String> {
        let folder = TempDir::new().unwrap();
        std::fs::write(folder.path().join("api"), contents).unwrap();
        let secret = file(folder.path(), "api").read(&Environment::default())?;
        Ok(secret.expose_secret().to_owned())
    }

    #[test]
    fn a_file_loses_one_final_line_break_and_nothing_else() {
        for contents in [" a b ", " a b \n", " a b \r\n", "\u{feff} a b \n"] {
            assert_eq!(read(contents.as_bytes()).unwrap(), " a b ");
        }
        assert_eq!(read(b"a\n\n").unwrap(), "a\n");
    }

    #[test]
    fn a_file_that_cannot_hold_a_secret_is_named_with_the_reason() {
        for (contents, reason) in [
            (&b"\n"[..], "is empty"),
            (b"h\0u\0", "zero byte"),
            (b"hunter\xff", "not valid UTF-8"),
            (&[b'a'; 70_000], "larger than 64 KiB"),
        ] {
            let error = read(contents).unwrap_err().to_string();
            assert!(error.contains(reason) && error.contains("/api"), "{error}");
        }
        let folder = TempDir::new().unwrap();
        let error = file(folder.path(), ".").read(&Environment::default());
        assert!(error.unwrap_err().to_string().contains("not a regular"));
    }

    #[test]
    fn a_path_may_start_at_the_home_folder() {
        let home = TempDir::new().unwrap();
        std::fs::write(home.path().join("api"), "hunter2").unwrap();
        let environment = Environment::default().with("HOME", home.path().to_str().unwrap());
        let secret = file(Path::new("policies"), "~/api").read(&environment);
        assert_eq!(secret.unwrap().expose_secret(), "hunter2");
    }

    #[test]
    fn only_a_plain_path_is_ever_shown() {
        let folder = TempDir::new().unwrap();
        let all_words = |written: &str| {
            let source = file(folder.path(), written);
            let error = source.read(&Environment::default()).unwrap_err();
            let (label, comment) = (source.label(), source.script_comment());
            format!("{source} {source:?} {label} {comment:?} {error} {error:?}")
        };
        let long = "hunter2".repeat(1000);
        for pasted in ["hunter2", "hunter2/x", "/hunter2", "./hunter2!", &long] {
            assert!(!all_words(pasted).contains("hunter2"), "{pasted}");
        }
        assert!(all_words("secrets/prod/api").contains("the file secrets/prod/api"));
    }
}
