//! How many values an input may hold, which is what bounds the memory that reading it takes.

/// A text of this many bytes takes about as much room as one more value.
const BYTES_IN_A_VALUE: usize = 40;

/// The values that an input may still add. All the files of a policy draw on one.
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

/// How many values the length of `text` counts as, beside the one that it is.
pub(crate) fn weight_of_length(text: &str) -> usize {
    text.len() / BYTES_IN_A_VALUE
}

/// How many values a scalar counts as. Each part of a dotted name, and each pattern, is stored on its own.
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
