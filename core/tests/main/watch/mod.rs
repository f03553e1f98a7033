//! The loop that keeps a policy applied.
//!
//! Each watch runs on a thread of its own, by the real clock. Its interval is an hour unless a test
//! says otherwise, so a run that comes at all has come for the reason under test.

mod denials;
mod directories;
mod expiries;
mod fleets;
mod modes;
mod reloading;
mod requests;
mod rig;
mod waking;
