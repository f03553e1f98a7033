//! Plans: what would change, and what a person should know first.
//!
//! [`planner`] makes a [`TargetPlan`] from a snapshot. Most other files here are one check each,
//! which looks at the changes and gives hazards, warnings or refusals.

mod conflicts;
mod given_up;
mod hazards;
mod inherited;
mod item;
mod leavers;
mod mass_revoke;
mod outweighed;
mod planner;
mod target;
mod unfinished;
mod unjudged;
mod unlisted;
mod warnings;

pub(crate) use self::conflicts::{CONFLICT_HELP, disagreements, refuse_conflicting_targets};
pub use self::item::{Item, Operation};
pub(crate) use self::item::{Sign, items, shared_item};
pub(crate) use self::leavers::name_leavers_without_account;
pub(crate) use self::mass_revoke::MASS_REVOKE;
pub(crate) use self::planner::{Comparison, Planned, Planner};
pub use self::target::{TargetPlan, Unmanaged};
pub(crate) use self::unlisted::unlisted;

/// How many examples a message gives.
const SHOWN: usize = 5;
