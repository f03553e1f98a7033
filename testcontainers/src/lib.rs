//! Throw-away backends for tests.

pub mod juju;
pub mod snowflake;
