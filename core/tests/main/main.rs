//! The crate's integration tests, in one binary so that they are linked once.
#![cfg(test)]

mod authority;
mod groups;
mod loader;
mod memory;
mod properties;
mod requestable;
mod run_loop;
mod watch;
