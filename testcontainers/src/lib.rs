//! Throw-away backends for tests.

pub mod conformance;
pub mod juju;
pub mod postgres;
pub mod proxy;
#[doc(hidden)]
pub mod python;
pub mod snowflake;
