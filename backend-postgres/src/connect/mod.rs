//! Connects as psql does. tokio-postgres speaks the protocol, and what libpq adds to that is here.
//!
//! From a connection string to a session, in order:
//!
//! 1. [`Settings`] gathers libpq's parameters from the string, the files and the variables.
//! 2. `login` tries the hosts that they name, and `failure` says why none would do.
//! 3. A [`Connection`] runs statements, and gives up on a server that stops answering.
//! 4. The [`Pool`] holds a session's connections, and its [`turn`] among the applies to a server.

pub(crate) mod activity;
mod cancel;
mod certificate;
mod connection;
mod diagnosis;
mod failure;
mod files;
mod hosts;
mod login;
mod parameters;
mod password_file;
mod pool;
mod readers;
mod service_file;
mod settings;
mod silence;
mod syntax;
#[cfg(test)]
mod tests;
mod tls;
mod tls_files;
pub(crate) mod turn;

use regrant_core::{Error, ErrorKind};

pub(crate) use self::connection::{Connection, Fault, milliseconds};
pub(crate) use self::diagnosis::explain;
pub(crate) use self::pool::{Pool, RECOVER};
pub(crate) use self::readers::{MOST_READERS, Readers};
pub(crate) use self::settings::Settings;
pub(crate) use self::syntax::holds_password;

/// An error in the connection's parameters, or in a file that they name.
fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Input, message)
}
