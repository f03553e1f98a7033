//! Running a policy: reading its targets, planning them all, and applying.
//!
//! This is the only part of the core that waits for anything. What it does between a read and an
//! apply is in [`plan`](crate::plan), and is pure.

mod apply;
mod change_key;
mod consent;
mod directories;
mod plan;
mod planning;
mod read;
mod record;
mod replan;
mod saved;
mod snapshots;

pub(crate) use self::change_key::ChangeKey;
pub use self::consent::Consent;
pub(crate) use self::directories::check_people_are_known;
pub use self::plan::{Plan, TargetResult, Totals};
pub(crate) use self::read::{Results, connect_and_read, read_all};
pub use self::record::{Record, TargetRecord};
pub use self::saved::SavedPlan;
pub use self::snapshots::Snapshots;
pub(crate) use self::snapshots::TargetSnapshot;
