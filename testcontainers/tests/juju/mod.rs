//! The Juju simulator, tested over the wire.

mod backing;
mod client;
mod estate;
mod faults;
mod groups;
mod jaas;
mod keys;
mod listings;
mod login;
mod offers;
mod passwords;
mod saved_logins;
mod setup;
mod transitions;
mod tuples;
mod users;
