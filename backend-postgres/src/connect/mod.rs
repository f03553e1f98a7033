//! Connects as psql does. tokio-postgres speaks the protocol, and what libpq adds to that is here.

pub(crate) mod activity;
mod cancel;
mod certificate;
mod connection;
mod failure;
mod files;
mod hosts;
mod parameters;
mod pool;
mod readers;
mod settings;
mod silence;
mod syntax;
#[cfg(test)]
mod tests;
mod tls;
pub(crate) mod turn;

use regrant_core::{Error, ErrorKind};

pub(crate) use self::connection::{Connection, Fault, milliseconds};
pub(crate) use self::pool::{Pool, RECOVER};
pub(crate) use self::readers::{MOST_READERS, Readers};
pub(crate) use self::{failure::explain, settings::Settings, syntax::holds_password};

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Input, message)
}
