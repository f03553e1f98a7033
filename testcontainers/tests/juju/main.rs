//! The Juju simulator, tested over the wire.
#![cfg(test)]

mod client;
mod faults;
mod jaas;
mod listings;
mod login;
mod offers;
mod setup;
mod transitions;
mod users;
