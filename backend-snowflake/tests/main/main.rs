//! The backend, end to end through a policy, against the simulator.
#![cfg(test)]

mod account;
mod blind_spots;
mod browser;
mod conformance;
mod connecting;
mod convert;
mod faults;
mod forbidding;
mod grants;
mod hiding;
mod import;
mod key_pairs;
mod login_settings;
mod namesakes;
mod offline;
mod passcodes;
mod permifrost_owners;
mod powers;
mod random;
mod refusals;
mod removals;
mod reviewing;
mod roles;
mod scale;
mod self_grants;
mod stored;
mod syntax;
mod trace;
mod views;
