//! Why a request to Snowflake failed, in words that hold no secret.
//!
//! The driver's own text can quote a reply, and the errors beneath it a signed address. So a
//! driver's error is never kept as a cause. A [`Failure`] stands in its place.

use std::error::Error as _;
use std::fmt;

use regrant_core::{Error, ErrorKind};
use snowflake_connector_rs as driver;

/// How often a request is repeated after a transient failure.
pub(super) const MOST_RETRIES: usize = 6;
/// How often one statement may log in again because its session has expired.
pub(super) const MOST_RENEWALS: usize = 10;

/// Snowflake's error codes for a session that is gone or whose token has run out.
const SESSION_EXPIRED: &[&str] = &["390111", "390114"];
/// The codes for "does not exist or not authorized".
const MISSING_OR_HIDDEN: &[&str] = &["002003", "002043"];
/// The codes after which part of a statement may have taken effect.
const PARTLY_EXECUTED: &[&str] = &["003011", "003012", "003935"];
/// The code for a listing that has more rows than Snowflake gives at once.
const TOO_MANY_ROWS: &[&str] = &["090153"];

/// Why a request gave no rows.
#[derive(Clone, Debug)]
pub(crate) enum Failure {
    /// Snowflake answered the statement with an error.
    Sql { code: String, message: String },
    /// No answer came, for a reason that may pass. The statement may have run.
    Transient(String),
    /// No answer came, and asking again would not help. The statement may have run.
    Unanswered(String),
    /// Snowflake refused the login, or the credential cannot be used.
    Login(String),
    /// The session has expired.
    Expired,
}

impl Failure {
    pub(super) fn from_driver(error: &driver::Error) -> Self {
        let code = error.snowflake_code().unwrap_or_default();
        if SESSION_EXPIRED.contains(&code) {
            return Self::Expired;
        }
        match error.kind() {
            driver::ErrorKind::SessionExpired => Self::Expired,
            driver::ErrorKind::Server | driver::ErrorKind::Cancelled => Self::Sql {
                code: code.to_owned(),
                message: server_message(error),
            },
            driver::ErrorKind::Auth => Self::from_login_error(error),
            driver::ErrorKind::Timeout => Self::Transient("the request timed out".to_owned()),
            driver::ErrorKind::Network => Self::from_network_error(error),
            _ => Self::Unanswered("the reply is not in Snowflake's protocol".to_owned()),
        }
    }

    fn from_login_error(error: &driver::Error) -> Self {
        // With a cause but no word from Snowflake, the driver failed before it sent anything.
        if error.snowflake_message().is_none()
            && let Some(cause) = root_cause(error)
        {
            return Self::Login(format!("the credential cannot be used: {cause}"));
        }
        Self::Login(server_message(error))
    }

    fn from_network_error(error: &driver::Error) -> Self {
        match http_status(error) {
            Some(status @ (408 | 429 | 500..)) => Self::Transient(format!("HTTP {status}")),
            Some(status) => Self::Unanswered(format!("HTTP {status}")),
            None => {
                Self::Transient(root_cause(error).unwrap_or("the connection failed".to_owned()))
            }
        }
    }

    /// Whether Snowflake got the statement and refused it, so that the connection still works.
    pub fn is_sql_error(&self) -> bool {
        matches!(self, Self::Sql { .. })
    }

    pub(super) fn is_transient(&self) -> bool {
        matches!(self, Self::Transient(_))
    }

    /// Whether what the statement names is gone or hidden, which Snowflake does not tell apart.
    pub fn is_missing(&self) -> bool {
        self.has_code_in(MISSING_OR_HIDDEN)
    }

    pub fn is_partly_executed(&self) -> bool {
        self.has_code_in(PARTLY_EXECUTED)
    }

    pub fn is_too_many_rows(&self) -> bool {
        self.has_code_in(TOO_MANY_ROWS)
    }

    fn has_code_in(&self, codes: &[&str]) -> bool {
        matches!(self, Self::Sql { code, .. } if codes.contains(&code.as_str()))
    }

    /// The error for a statement that only reads.
    pub fn while_reading(self, sql: &str) -> Error {
        Error::new(ErrorKind::Connection, format!("{sql} failed: {self}")).caused_by(self)
    }

    /// The error for the first login on `account`.
    pub(super) fn while_logging_in(self, account: &str) -> Error {
        let help = match self {
            Self::Login(_) => "check the user, the role and the credential",
            _ => "check the account's name, the network, and the account's network policy",
        };
        let message = format!("cannot log in to {account}: {self}");
        Error::new(ErrorKind::Connection, message)
            .help(help)
            .caused_by(self)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sql { code, message } => write!(formatter, "{message} (error {code})"),
            Self::Transient(message) => {
                write!(formatter, "{message}, after {} tries", MOST_RETRIES + 1)
            }
            Self::Unanswered(message) | Self::Login(message) => formatter.write_str(message),
            Self::Expired => write!(
                formatter,
                "the session expired {} times in a row",
                MOST_RENEWALS + 1
            ),
        }
    }
}

impl std::error::Error for Failure {}

/// What Snowflake said, on one line.
fn server_message(error: &driver::Error) -> String {
    let message = error.snowflake_message().unwrap_or("no reason given");
    let words: Vec<&str> = message.split_whitespace().collect();
    words.join(" ")
}

/// The text of the innermost cause, unless it holds an address, which could be signed.
fn root_cause(error: &driver::Error) -> Option<String> {
    let mut cause = error.source()?;
    while let Some(inner) = cause.source() {
        cause = inner;
    }
    let text = cause.to_string();
    if text.contains("://") {
        None
    } else {
        Some(text)
    }
}

/// The driver gives the status only in its text.
fn http_status(error: &driver::Error) -> Option<u16> {
    let text = error.to_string();
    let (_, rest) = text.split_once("HTTP ")?;
    rest.get(..3)?.parse().ok()
}
