//! How long a transaction waits for a lock at one go, and how long it keeps trying.

use std::time::{Duration, Instant};

/// A transaction that takes longer than `--lock-timeout` to run would otherwise end at its first setback.
const FEWEST_TRIES: u32 = 3;
const LONGEST_PAUSE: Duration = Duration::from_millis(400);

pub(super) struct Patience {
    /// `--lock-timeout`.
    limit: Duration,
    first_setback: Option<Instant>,
    setbacks: u32,
    /// The server's own setting, once a transaction has read it.
    pub deadlock_timeout: Duration,
}

impl Patience {
    pub(super) fn new(limit: Duration) -> Self {
        Self {
            limit,
            first_setback: None,
            setbacks: 0,
            deadlock_timeout: Duration::from_secs(1),
        }
    }

    pub(super) fn is_first_try(&self) -> bool {
        self.setbacks == 0
    }

    /// What is left of `--lock-timeout`. Only a transaction that holds nothing can safely wait that long.
    pub(super) fn left(&self) -> Duration {
        let spent = self
            .first_setback
            .map_or(Duration::ZERO, |first| first.elapsed());
        self.limit.saturating_sub(spent).max(self.shortest_wait())
    }

    /// The wait of a transaction that others may have been waiting on for any length of time.
    pub(super) fn shortest_wait(&self) -> Duration {
        (self.deadlock_timeout / 20)
            .min(Duration::from_millis(50))
            .min(self.limit)
    }

    /// How much longer a transaction that has held locks for `age` can wait, well before anyone who waits on it looks
    /// for a deadlock.
    pub(super) fn safe_wait(&self, age: Duration) -> Duration {
        let safe = (self.deadlock_timeout / 2).min(Duration::from_millis(500));
        safe.saturating_sub(age)
            .min(self.left())
            .max(self.shortest_wait())
    }

    /// The wait for one lock. Short ones end a deadlock soon, and longer ones outlast a busy table's readers, so the
    /// tries go round from the one to the other.
    pub(super) fn wait(&self, age: Duration) -> Duration {
        (self.shortest_wait() * 2_u32.pow(self.setbacks % 4)).min(self.safe_wait(age))
    }

    /// Counts a setback, and gives the pause before the next try, if there is to be one.
    pub(super) fn after_setback(&mut self) -> Option<Duration> {
        let spent = self
            .first_setback
            .get_or_insert_with(Instant::now)
            .elapsed();
        self.setbacks += 1;
        if spent >= self.limit && self.setbacks >= FEWEST_TRIES {
            return None;
        }
        // At random, so that the tries do not fall into step with a job that runs in a loop.
        let pause = (Duration::from_millis(10) * self.setbacks)
            .min(LONGEST_PAUSE)
            .mul_f64(fastrand::f64());
        Some(pause.min(self.limit.saturating_sub(spent)))
    }
}
