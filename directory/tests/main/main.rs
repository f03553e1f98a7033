//! The directories' tests, in one binary.

#![allow(
    clippy::unwrap_used,
    clippy::panic,
    reason = "helpers fail their tests"
)]

mod csv;
mod keys;
mod ldap;
mod loading;
mod scim;
mod sealed;
mod support;
