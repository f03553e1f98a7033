//! Throw-away backends for tests.

pub mod conformance;
mod daemon;
pub mod juju;
pub mod ldap;
pub mod postgres;
pub mod proxy;
#[doc(hidden)]
pub mod python;
pub mod scim;
pub mod snowflake;
pub mod staff;
