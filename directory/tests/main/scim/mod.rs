//! SCIM on a real server, and the quirks of providers on a stand-in.

mod answers;
mod providers;
mod real;
mod stand_in;
