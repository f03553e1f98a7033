//! The backend end to end, through `Policy`, against the simulator.
#![cfg(test)]

mod authority;
mod conformance;
mod connecting;
mod faults;
mod hazards;
mod import;
mod jaas;
mod ladders;
mod people;
mod policy;
mod random;
mod reviewing;
mod rig;
mod self_grants;
mod stored;
mod traps;
