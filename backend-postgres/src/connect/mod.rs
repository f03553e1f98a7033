//! Connects as psql does. tokio-postgres speaks the protocol, and what libpq adds to that is here.

mod cancel;
mod certificate;
mod connection;
mod failure;
mod files;
mod hosts;
mod parameters;
mod settings;
mod syntax;
#[cfg(test)]
mod tests;
mod tls;

use regrant_core::{Error, ErrorKind};

pub(crate) use self::{connection::Connection, failure::explain, settings::Settings, syntax::holds_password};

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Input, message)
}
