//! How many values an input may hold, which is what bounds the memory that reading it takes.
//!
//! A value's *weight* is how many values it counts as: one, or more if it takes more room.

use serde_json::Value;

/// A text of this many bytes takes about as much room as one more value.
const BYTES_IN_A_VALUE: usize = 40;

/// The values that an input may still add. All the files of a policy draw on one.
#[derive(Clone)]
pub(crate) struct Budget {
    limit: usize,
    spent: usize,
}

impl Budget {
    pub fn new(limit: usize) -> Self {
        Self { limit, spent: 0 }
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    /// Counts `values` more, and says whether the input is still within its limit.
    #[must_use]
    pub fn spend(&mut self, values: usize) -> bool {
        self.spent = self.spent.saturating_add(values);
        !self.is_exceeded()
    }

    pub fn is_exceeded(&self) -> bool {
        self.spent > self.limit
    }
}

/// What the length of `text` adds to its weight.
pub(crate) fn weight_of_length(text: &str) -> usize {
    text.len() / BYTES_IN_A_VALUE
}

/// The weight of a scalar in a policy. Each part of a dotted name, and each pattern, is stored on
/// its own.
pub(crate) fn weight_of_scalar(text: &str) -> usize {
    let mut dots = 0;
    let mut wildcards = 0;
    for byte in text.as_bytes() {
        match byte {
            b'.' => dots += 1,
            b'*' | b'?' => wildcards += 1,
            _ => {}
        }
    }
    1 + weight_of_length(text) + dots / 3 + wildcards
}

/// The weight of a JSON value and all that it holds.
pub(crate) fn weight_of_json(value: &Value) -> usize {
    let mut weight = 1;
    match value {
        Value::String(text) => weight += weight_of_length(text),
        Value::Array(items) => {
            for item in items {
                weight += weight_of_json(item);
            }
        }
        Value::Object(map) => {
            for (key, value) in map {
                weight += weight_of_length(key) + weight_of_json(value);
            }
        }
        _ => {}
    }
    weight
}
