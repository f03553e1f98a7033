//! The crate's integration tests, in one binary so that they are linked once.
#![cfg(test)]

mod juju;
mod postgres;
mod proxy;
mod sim;
mod snowflake;
