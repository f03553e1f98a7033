//! What the programs `regrant` and `regrant-operator` share.
//!
//! Each passes the reports of a [watch](regrant_core::watch) to a [`Reporter`], which turns them
//! into [logs], audit records and [metrics]. A [`Listener`] serves the metrics.

pub mod backends;
pub mod json;
mod listener;
pub mod logs;
pub mod metrics;
mod reporter;
pub mod signals;

pub use crate::listener::Listener;
pub use crate::reporter::Reporter;
