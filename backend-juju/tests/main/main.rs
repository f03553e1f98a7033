//! The backend end to end, through `Policy`, against the simulator.
#![cfg(test)]

mod authority;
mod conformance;
mod connecting;
mod converting;
mod expiry;
mod faults;
mod forbid;
mod hazards;
mod import;
mod jaas;
mod jaas_groups;
mod jaas_uuids;
mod ladders;
mod patterns;
mod people;
mod policy;
mod random;
mod real_servers;
mod reviewing;
mod rig;
mod saved_logins;
mod sealed;
mod self_grants;
mod ssh_keys;
mod stored;
mod traps;
mod unread;
mod users;
