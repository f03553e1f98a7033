//! What can go wrong with a throw-away server.

use std::{fmt, io};

/// A server could not be started, or a script failed.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is nothing to start a server from.
    #[error("no PostgreSQL server to test with: {0}")]
    Unavailable(String),
    /// The Docker engine refused or failed.
    #[error("docker: {0}")]
    Docker(String),
    /// One of PostgreSQL's programs failed.
    #[error("{program} failed: {message}")]
    Program {
        /// Its name, such as `psql`.
        program: &'static str,
        /// What it printed on standard error.
        message: String,
    },
    /// A file, process or socket could not be used.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    pub(super) fn docker(cause: impl fmt::Display) -> Self {
        Self::Docker(cause.to_string())
    }
}

/// Tests mostly `unwrap` this error, so a server's message keeps its line breaks there too.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
