//! The backend end to end, through `Policy`, against the simulator.

#![expect(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

mod authority;
mod connecting;
mod faults;
mod hazards;
mod jaas;
mod ladders;
mod people;
mod policy;
mod rig;
mod traps;
