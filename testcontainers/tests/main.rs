//! The crate's integration tests, in one binary so that they are linked once.
#![cfg(test)]

mod juju;
mod postgres;
mod proxy;
// The runners in `.ci` skip names with `juju::` or `snowflake::`, so these two run once.
mod python_juju;
mod python_snowflake;
mod sim;
mod snowflake;
