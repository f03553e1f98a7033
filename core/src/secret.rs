//! Where a secret is kept: in a variable or in a file. A policy holds only the name of either.

use std::fmt;
use std::path::{Path, PathBuf};

use secrecy::SecretString;

use crate::environment::Environment;
use crate::error::{Error, ErrorKind, Result};
use crate::problems::Problem;
use crate::source::Spanned;
use crate::text_file::read_text;
use crate::yaml::{Fields, Key};

/// The two keys by which a policy can say where one secret is, such as `password_env` and
/// `password_file`. Both are a [`Key::text`].
#[derive(Clone, Copy, Debug)]
pub struct SecretKeys {
    /// The key that names a variable.
    pub variable: Key,
    /// The key that names a file.
    pub file: Key,
}

/// The place of a secret. It is read only when it is needed, so a policy loads without it.
#[derive(Clone, Debug, PartialEq, Eq)]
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
        /// Its path, which is already joined to the policy's folder.
        path: PathBuf,
    },
}

impl Fields<'_> {
    /// The place that one of `keys` names. A file is relative to `folder`. To have both keys is a
    /// mistake.
    pub fn secret(&mut self, keys: SecretKeys, folder: &Path) -> Option<Spanned<SecretSource>> {
        match (self.variable(keys.variable), self.text(keys.file)) {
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
}

impl SecretSource {
    /// The key that names it.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Variable { key, .. } | Self::File { key, .. } => key,
        }
    }

    /// The secret. One that is missing or empty is an error.
    pub fn read(&self, environment: &Environment) -> Result<SecretString> {
        match self {
            Self::Variable { key, name } => environment.require(name, key),
            Self::File { key, path } => read_file(path, key),
        }
    }
}

/// Editors and `echo` end a file with a line break, which is no part of the secret.
fn read_file(path: &Path, key: &str) -> Result<SecretString> {
    let help = format!("`{key}` names this file, relative to the main policy file");
    let text = read_text(path).map_err(|error| error.help(&help))?;
    let line = text.strip_suffix("\r\n").or(text.strip_suffix('\n'));
    let secret = line.unwrap_or(&text);
    if secret.is_empty() {
        let message = format!("the file {} is empty", path.display());
        return Err(Error::new(ErrorKind::Input, message).help(help));
    }
    Ok(SecretString::from(secret))
}

/// "the variable NAME", or "the file PATH".
impl fmt::Display for SecretSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable { name, .. } => write!(formatter, "the variable {name}"),
            Self::File { path, .. } => write!(formatter, "the file {}", path.display()),
        }
    }
}
