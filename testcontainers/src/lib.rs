//! Throw-away backends for tests.

pub mod conformance;
pub mod juju;
pub mod postgres;
pub mod proxy;
pub mod snowflake;
