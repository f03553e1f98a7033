//! The pause after a failure.

use std::time::Duration;

const FIRST: Duration = Duration::from_secs(1);

/// A pause that doubles with each failure in a row.
#[derive(Default)]
pub(super) struct Backoff {
    failures: u32,
}

impl Backoff {
    /// Counts a failure, and gives a pause of at most `longest`.
    ///
    /// It is a random part of the whole, so that the targets of a server which comes back do not
    /// all log in at once.
    pub fn after_failure(&mut self, longest: Duration) -> Duration {
        let whole = FIRST.saturating_mul(2u32.saturating_pow(self.failures));
        self.failures = self.failures.saturating_add(1);
        whole.min(longest).mul_f64(0.5 + fastrand::f64() / 2.0)
    }

    pub fn reset(&mut self) {
        self.failures = 0;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn pauses_double_up_to_the_limit_and_differ() {
        fastrand::seed(1);
        let longest = Duration::from_secs(30);
        let mut backoff = Backoff::default();
        let pauses = Vec::from_iter((0..100).map(|_| backoff.after_failure(longest)));

        let wholes = [1, 2, 4, 8, 16].into_iter().chain(std::iter::repeat(30));
        for (pause, whole) in pauses.iter().zip(wholes.map(Duration::from_secs)) {
            assert!(
                (whole / 2..=whole).contains(pause),
                "{pause:?} of {whole:?}"
            );
        }
        assert_eq!(BTreeSet::from_iter(&pauses).len(), pauses.len());

        backoff.reset();
        assert!(backoff.after_failure(longest) <= FIRST);
    }
}
