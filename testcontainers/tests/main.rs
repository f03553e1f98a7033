//! The crate's integration tests, in one binary so that they are linked once.
#![cfg(test)]

mod juju;
mod postgres;
mod proxy;
// The runners in `.ci` skip names with `snowflake::`, so this runs once.
mod python_snowflake;
mod sim;
mod snowflake;
