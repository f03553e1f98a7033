//! Throw-away backends for tests.

mod certificates;
mod command;
pub mod conformance;
mod daemon;
pub mod juju;
pub mod kubernetes;
pub mod ldap;
pub mod postgres;
pub mod proxy;
#[doc(hidden)]
pub mod python;
pub mod scim;
pub mod snowflake;
pub mod staff;
