//! Which errors a fresh read can mend, and what to say of the others.

use regrant_core::{Error, ErrorKind};
use tokio_postgres::error::SqlState;

use super::commit::Waiters;
use crate::connect::{Fault, explain};

/// A deadlock, a race to create the same thing, an object that is gone or has gained dependents, or a shutdown.
const RACES: [&str; 12] = [
    "40001", "40P01", "23505", "42710", "42P01", "42703", "42704", "42883", "3F000", "3D000",
    "2BP01", "57P01",
];
pub(super) const WAIT_LONGER: &str =
    "apply again when that session is done, or raise --lock-timeout";

/// Why one try of a transaction did not commit.
pub(super) enum Setback {
    /// It had to wait for another transaction, and can try again.
    Blocked(Error),
    /// Committing would have made other transactions fail. It can try again.
    InTheWay(Waiters),
    /// Another apply has the turn.
    NotItsTurn,
    Failed(Error),
}

impl Setback {
    pub(super) fn at(fault: Fault, statement: &str) -> Self {
        if fault.is(&SqlState::LOCK_NOT_AVAILABLE) || fault.is(&SqlState::T_R_DEADLOCK_DETECTED) {
            Self::Blocked(fault_at(fault, statement))
        } else {
            Self::Failed(fault_at(fault, statement))
        }
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub(super) fn fault_at(fault: Fault, statement: &str) -> Error {
    match fault {
        Fault::Silent(silence) => silence.error(statement),
        Fault::Driver(error) => failure(&error, statement),
    }
}

pub(super) fn failure(error: &tokio_postgres::Error, statement: &str) -> Error {
    let Some(refusal) = error.as_db_error() else {
        return Error::new(
            ErrorKind::Conflict,
            format!("the connection was lost at {statement}: {}", explain(error)),
        );
    };
    let code = refusal.code().code();
    // Two sessions that change one catalog row get an internal error, whose text is never translated.
    let is_overtaken = code == "XX000"
        && ["tuple concurrently", "cache lookup failed"]
            .iter()
            .any(|text| refusal.message().contains(text));
    let kind = if is_overtaken || RACES.contains(&code) {
        ErrorKind::Conflict
    } else {
        ErrorKind::Failed
    };
    let error = Error::new(kind, format!("{} at {statement}", explain(error)));
    match code {
        "55P03" => error.help(WAIT_LONGER),
        "53200" => error.help("raise max_locks_per_transaction, or apply when other sessions hold fewer locks"),
        "54000" => {
            error.help("an ACL holds about 2,000 grantees at most; grant to a role, and make the others its members")
        }
        "25006" => error.help("this session cannot write; connect to the primary, with a login that is not read-only"),
        _ => error,
    }
}

/// A statement with a long list of objects left out.
pub(super) fn shortened(text: &str) -> String {
    let (text, length) = (text.trim_end_matches(';'), text.chars().count());
    match length {
        0..=200 => format!("`{text}`"),
        _ => format!(
            "`{} ... {}`",
            text.chars().take(130).collect::<String>(),
            text.chars().skip(length - 60).collect::<String>()
        ),
    }
}
