//! The variables that name servers and hold secrets, and the way to the files that do.

mod files;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use secrecy::SecretString;

use crate::error::{Error, ErrorKind, Result};

pub use self::files::FileInfo;

/// A set of environment variables. Backends read these instead of the process's, so that a program
/// can give each run its own. They also read files through it, so that it can be
/// [sealed](Self::sealed).
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Environment {
    variables: Arc<BTreeMap<String, String>>,
    is_sealed: bool,
}

impl Environment {
    /// The variables of this process.
    #[expect(clippy::disallowed_methods, reason = "the program asks for them")]
    pub fn from_process() -> Self {
        let mut variables = BTreeMap::new();
        for (name, value) in std::env::vars_os() {
            // Another program's variable need not be Unicode.
            if let Ok(name) = name.into_string()
                && let Ok(value) = value.into_string()
            {
                variables.insert(name, value);
            }
        }
        Self {
            variables: Arc::new(variables),
            is_sealed: false,
        }
    }

    /// Makes these variables all that a policy can reach of the process that runs it.
    ///
    /// No local file is then read or looked for. A file that the policy or a connection names is
    /// the variable of exactly that name. There is no home folder, Unix socket, default host,
    /// default user or browser. The system's root certificates are still trusted, and the network
    /// is still open.
    ///
    /// Give it to both [`Loader::environment`](crate::Loader::environment) and
    /// [`Options::new`](crate::Options::new). It keeps its variables, so start from
    /// [`Environment::default`] and not from the process's.
    ///
    /// ```
    /// use regrant_core::Environment;
    ///
    /// let environment = Environment::default().with("staff.csv", "login,team").sealed();
    /// assert_eq!(environment.read_file("staff.csv".as_ref())?, "login,team");
    /// assert!(environment.read_file("Cargo.toml".as_ref()).is_err());
    /// # Ok::<(), regrant_core::Error>(())
    /// ```
    pub fn sealed(mut self) -> Self {
        self.is_sealed = true;
        self
    }

    /// Whether it is [sealed](Self::sealed). A backend asks before it uses anything of this machine
    /// that is neither a file nor a variable, such as a socket.
    pub fn is_sealed(&self) -> bool {
        self.is_sealed
    }

    /// Sets one variable.
    pub fn with(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.variables).insert(name.into(), value.into());
        self
    }

    /// The value of `name`. An empty one counts as unset, since that is what a CI system gives for
    /// a missing secret.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables
            .get(name)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }

    /// The value of the variable that the policy's `key` names.
    pub fn require(&self, name: &str, key: &str) -> Result<SecretString> {
        let Some(value) = self.get(name) else {
            let way_out = if self.is_sealed {
                "add it to what this policy is given, such as the keys of its Secrets"
            } else {
                "export it and run again"
            };
            let message =
                format!("the variable {name}, which `{key}` names, is not set; {way_out}");
            return Err(Error::new(ErrorKind::Input, message));
        };
        Ok(SecretString::from(value))
    }

    /// The user's home folder. A sealed environment has none.
    pub fn home(&self) -> Option<PathBuf> {
        if self.is_sealed {
            return None;
        }
        self.get("HOME")
            .or(self.get("USERPROFILE"))
            .map(PathBuf::from)
    }

    /// Where `path` is, if it starts with `~/` and there is a home folder.
    pub fn expand_home(&self, path: &str) -> Option<PathBuf> {
        let rest = path.strip_prefix("~/")?;
        Some(self.home()?.join(rest))
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Environment")
            .field("is_sealed", &self.is_sealed)
            .finish_non_exhaustive()
    }
}
