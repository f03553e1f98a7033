//! The ways in which a call can fail.

use std::{fmt, io};

use regrant_core::{Error, ErrorKind};
use serde::Deserialize;

/// The controller's "no", to a call or to one item of a bulk call.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Rejection {
    #[serde(default)]
    pub message: String,
    /// Juju's error code, which is a few words. Many errors have none.
    #[serde(default)]
    pub code: String,
}

impl Rejection {
    /// Whether the login lacks the access.
    pub fn is_denied(&self) -> bool {
        matches!(self.code.as_str(), "unauthorized access" | "forbidden")
    }

    /// Whether the server is too old to have the call.
    pub fn is_unknown_call(&self) -> bool {
        self.code == "not implemented"
    }

    /// Whether a level was granted that is already held. That error has no code, and the rest of
    /// its message varies.
    pub fn is_duplicate(&self) -> bool {
        self.message.contains("access or greater")
    }

    /// Whether the controller is only busy, so that the same call may work a moment later.
    pub fn is_transient(&self) -> bool {
        matches!(self.code.as_str(), "try again" | "upgrade in progress")
            || self.message.contains("maintenance in progress")
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.code.is_empty() {
            formatter.write_str(&self.message)
        } else {
            write!(formatter, "{} ({})", self.message, self.code)
        }
    }
}

impl std::error::Error for Rejection {}

/// Why a call gave no result.
#[derive(Debug)]
pub(crate) enum CallError {
    Rejected(Rejection),
    /// No answer came, so the call may or may not have taken effect.
    NoAnswer {
        reason: String,
        /// The network's own error, where there is one.
        cause: Option<io::Error>,
    },
    /// Trying again would not help.
    Fatal(Error),
}

impl CallError {
    pub(super) fn no_answer(reason: &str) -> Self {
        Self::NoAnswer {
            reason: reason.to_owned(),
            cause: None,
        }
    }

    /// Whether trying again may help.
    pub(super) fn is_transient(&self) -> bool {
        match self {
            Self::Rejected(rejection) => rejection.is_transient(),
            Self::NoAnswer { .. } => true,
            Self::Fatal(_) => false,
        }
    }

    /// `timeout_name` is what the program's users call the limit on the wait for one answer.
    pub(super) fn explain(self, timeout_name: &str) -> Error {
        match self {
            Self::Rejected(rejection) => {
                let message = format!("the controller answered: {}", rejection.message);
                Error::new(ErrorKind::Connection, message).caused_by(rejection)
            }
            Self::NoAnswer { reason, cause } => {
                let message = format!("cannot reach the controller: {reason}");
                let error = Error::new(ErrorKind::Connection, message).help(format!(
                    "check its addresses and the network; JUJU_CONNECTION_TIMEOUT sets the seconds \
                     to wait, up to {timeout_name}"
                ));
                match cause {
                    Some(cause) => error.caused_by(cause),
                    None => error,
                }
            }
            Self::Fatal(error) => error,
        }
    }
}

impl From<Error> for CallError {
    fn from(error: Error) -> Self {
        Self::Fatal(error)
    }
}
