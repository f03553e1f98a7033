//! The Juju simulator, tested over the wire.

mod client;
mod faults;
mod jaas;
mod listings;
mod login;
mod offers;
mod setup;
mod transitions;
mod users;
