//! The crate's integration tests, in one binary so that they are linked once.
#![cfg(test)]

mod admin;
mod concurrency;
mod conformance;
mod connections;
mod databases;
mod defaults;
mod estates;
mod faults;
mod gaps;
mod grantors;
mod kinds;
mod large_catalog;
mod lock_table;
mod logins;
mod migrations;
mod pgbouncer;
mod reach;
mod requests;
mod rig;
mod roles;
mod scope;
mod secrets;
mod settings_in;
mod snapshots;
mod trace;
mod waits;
