//! What the JSON of plans, records and answers has in common.

use serde::{Serialize, Serializer};

/// The version of the JSON that plans, records and answers are written as.
pub(crate) const FORMAT_VERSION: u32 = 1;

/// Serializes what a function yields as a list, so that a large plan is never held twice.
pub(crate) struct Lazy<F>(pub F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for Lazy<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}
