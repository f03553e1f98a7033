//! Which errors another try or a fresh read can mend, and what to say of the others.

use regrant_core::{Control, Error, ErrorKind, Options};
use tokio_postgres::error::{DbError, SqlState};

use super::commit::Waiters;
use crate::connect::{Fault, explain};

/// The errors that come from someone else's work at the same time, so that a new plan may succeed.
const RACES: [SqlState; 12] = [
    SqlState::T_R_SERIALIZATION_FAILURE,
    SqlState::T_R_DEADLOCK_DETECTED,
    // Someone created the same thing first.
    SqlState::UNIQUE_VIOLATION,
    SqlState::DUPLICATE_OBJECT,
    // An object is gone.
    SqlState::UNDEFINED_TABLE,
    SqlState::UNDEFINED_COLUMN,
    SqlState::UNDEFINED_OBJECT,
    SqlState::UNDEFINED_FUNCTION,
    SqlState::INVALID_SCHEMA_NAME,
    SqlState::INVALID_CATALOG_NAME,
    // An object has gained dependents.
    SqlState::DEPENDENT_OBJECTS_STILL_EXIST,
    SqlState::ADMIN_SHUTDOWN,
];

/// Why one try of a transaction did not commit.
pub(super) enum Setback {
    /// It had to wait for another transaction. It can try again.
    Blocked(Error),
    /// Committing would have made other transactions fail. It can try again.
    InTheWay(Waiters),
    /// Another apply has the turn.
    NotItsTurn,
    Failed(Error),
}

impl Setback {
    /// `stage` is the statement or the part of the work at which the fault came.
    pub fn new(fault: Fault, stage: &str) -> Self {
        if fault.is(&SqlState::LOCK_NOT_AVAILABLE) || fault.is(&SqlState::T_R_DEADLOCK_DETECTED) {
            Self::Blocked(fault_error(fault, stage))
        } else {
            Self::Failed(fault_error(fault, stage))
        }
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Turns a request's fault into a setback, as in `connection.run(sql).await.during("BEGIN")?`.
pub(super) trait During<T> {
    fn during(self, stage: &str) -> Result<T, Setback>;
}

impl<T> During<T> for Result<T, Fault> {
    fn during(self, stage: &str) -> Result<T, Setback> {
        self.map_err(|fault| Setback::new(fault, stage))
    }
}

pub(super) fn fault_error(fault: Fault, stage: &str) -> Error {
    match fault {
        Fault::Silent(silence) => silence.error(stage),
        Fault::Driver(error) => driver_error(&error, stage),
    }
}

/// The error is an [`ErrorKind::Conflict`] if a fresh read and a new plan may mend it.
pub(super) fn driver_error(cause: &tokio_postgres::Error, stage: &str) -> Error {
    let Some(refusal) = cause.as_db_error() else {
        let message = format!("the connection was lost at {stage}: {}", explain(cause));
        return Error::new(ErrorKind::Conflict, message);
    };
    let kind = if is_race(refusal) {
        ErrorKind::Conflict
    } else {
        ErrorKind::Failed
    };
    let error = Error::new(kind, format!("{} at {stage}", explain(cause)));
    match *refusal.code() {
        SqlState::OUT_OF_MEMORY => error
            .help("raise max_locks_per_transaction, or apply when other sessions hold fewer locks"),
        SqlState::PROGRAM_LIMIT_EXCEEDED => error.help(
            "an ACL holds about 2,000 grantees at most; grant to a role, and make the others its \
             members",
        ),
        SqlState::READ_ONLY_SQL_TRANSACTION => error.help(
            "this session cannot write; connect to the primary, with a login that is not read-only",
        ),
        _ => error,
    }
}

fn is_race(refusal: &DbError) -> bool {
    // Two sessions that change one catalog row get an internal error. It has no code of its own,
    // but the server never translates its text.
    if *refusal.code() == SqlState::INTERNAL_ERROR {
        let message = refusal.message();
        return message.contains("tuple concurrently") || message.contains("cache lookup failed");
    }
    RACES.contains(refusal.code())
}

/// Adds the way out of a wait for another session's lock.
pub(super) fn advise_waiting(error: Error, options: &Options) -> Error {
    let control = options.name_of(Control::LockTimeout);
    error.help(format!(
        "apply again when that session is done, or raise {control}"
    ))
}

/// A statement for a message, with the middle of a long list of objects left out.
pub(super) fn shortened(statement: &str) -> String {
    let length = statement.chars().count();
    let statement = statement.trim_end_matches(';');
    if length <= 200 {
        return format!("`{statement}`");
    }
    let start: String = statement.chars().take(130).collect();
    let end: String = statement.chars().skip(length - 60).collect();
    format!("`{start} ... {end}`")
}
