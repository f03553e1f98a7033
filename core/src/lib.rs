//! The policy loader, grant model, diff and run loop behind regrant.

mod environment;
mod error;
mod problems;
mod source;
mod words;

pub use crate::environment::Environment;
pub use crate::error::{Error, ErrorKind, Result};
