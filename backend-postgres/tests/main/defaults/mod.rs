//! What happens with no flag where a careless tool would widen access, or call it safe.

mod blind;
mod forbid;
mod futures;
mod hazards;
mod leavers;
mod partitions;
mod passwords;
mod unlisted;
