//! The operator's integration tests, in one binary so that they are linked once.
#![cfg(test)]

mod commands;
mod in_cluster;
