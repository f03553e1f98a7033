//! Putting the failure of a read into words.

use std::error::Error as StdError;
use std::io;
use std::str::Utf8Error;
use std::string::FromUtf8Error;

use regrant_core::{Control, Error, ErrorKind, Options, Result};
use tokio_postgres::error::SqlState;

use super::{BEGIN, QueryResult, SETUP};
use crate::connect::{Connection, Fault, activity, explain};

const LOCK_HOLDERS: &str = include_str!("sql/catalog_lock_holders.sql");

/// Runs `queries` on `connection` within the timeout, and puts their failure into words.
pub(super) async fn run_queries<T>(
    connection: &Connection,
    options: &Options,
    queries: impl Future<Output = QueryResult<T>>,
) -> Result<T> {
    match connection.ask(queries).await {
        Ok(answer) => Ok(answer),
        Err(Fault::Silent(silence)) => Err(silence.error("reading the catalogs")),
        Err(Fault::Driver(error)) if error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE) => {
            Err(lock_error(connection, options, error).await)
        }
        Err(Fault::Driver(error)) => Err(read_error(error)),
    }
}

/// The error for a query that failed, or for a row that could not be decoded.
pub(super) fn read_error(cause: tokio_postgres::Error) -> Error {
    let message = format!("cannot read the catalogs: {}", explain(&cause));
    let mut error = Error::new(ErrorKind::Connection, message);
    if is_about_encoding(&cause) {
        error = error.help(
            "a name is not valid in this database's encoding; rename that role or object in ASCII",
        );
    }
    error.caused_by(cause)
}

/// Whether the server could not convert some text, or the driver could not decode it.
fn is_about_encoding(error: &tokio_postgres::Error) -> bool {
    if let Some(code) = error.code() {
        return *code == SqlState::CHARACTER_NOT_IN_REPERTOIRE
            || *code == SqlState::UNTRANSLATABLE_CHARACTER;
    }
    error.source().is_some_and(is_invalid_utf8)
}

fn is_invalid_utf8(cause: &(dyn StdError + 'static)) -> bool {
    // For text that is not a column's value, the driver wraps the cause in an I/O error.
    if let Some(wrapper) = cause.downcast_ref::<io::Error>()
        && let Some(inner) = wrapper.get_ref()
    {
        return is_invalid_utf8(inner);
    }
    cause.is::<Utf8Error>() || cause.is::<FromUtf8Error>()
}

/// The error for a catalog that stayed locked. It names who has the lock, if that can be found.
async fn lock_error(
    connection: &Connection,
    options: &Options,
    cause: tokio_postgres::Error,
) -> Error {
    let mut message = format!("cannot read the catalogs: {}", explain(&cause));
    if let Ok(Some(holders)) = describe_lock_holders(connection).await {
        message += &format!(": blocked by {holders}");
    }
    let lock_timeout = options.name_of(Control::LockTimeout);
    let help =
        format!("run again when the session that has locked them is done, or raise {lock_timeout}");
    Error::new(ErrorKind::Connection, message)
        .help(help)
        .caused_by(cause)
}

async fn describe_lock_holders(connection: &Connection) -> Result<Option<String>, Fault> {
    // The catalogs that this needs may be the locked ones, so it hardly waits.
    let query = format!("ROLLBACK; {BEGIN}; SET LOCAL lock_timeout = 100; {SETUP}; {LOCK_HOLDERS}");
    let holders = activity::numbers(&connection.rows(&query).await?, 0);
    if holders.is_empty() {
        return Ok(None);
    }
    Ok(Some(activity::describe(connection, &holders).await?))
}
