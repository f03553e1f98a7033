//! How long a transaction waits for a lock at one go, and how long it keeps trying.
//!
//! With the server's usual `deadlock_timeout` of one second, the tries wait 50, 100, 200 and 400 ms
//! for a lock, and then start again at 50. They go on until the lock timeout has passed since the
//! first setback.

use std::time::{Duration, Instant};

/// A transaction that takes longer than the lock timeout to run would otherwise end at its first
/// setback.
const FEWEST_TRIES: u32 = 3;
const LONGEST_PAUSE: Duration = Duration::from_millis(400);

/// The clock and the count of one transaction's tries.
pub(super) struct Retry {
    lock_timeout: Duration,
    first_setback: Option<Instant>,
    setbacks: u32,
    /// The server's own setting, once a transaction has read it.
    pub deadlock_timeout: Duration,
}

impl Retry {
    pub fn new(lock_timeout: Duration) -> Self {
        Self {
            lock_timeout,
            first_setback: None,
            setbacks: 0,
            deadlock_timeout: Duration::from_secs(1),
        }
    }

    pub fn is_first_try(&self) -> bool {
        self.setbacks == 0
    }

    /// What is left of the lock timeout. Only a transaction that holds nothing can safely wait that
    /// long.
    pub fn time_left(&self) -> Duration {
        let spent = match self.first_setback {
            Some(first) => first.elapsed(),
            None => Duration::ZERO,
        };
        self.lock_timeout
            .saturating_sub(spent)
            .max(self.shortest_wait())
    }

    /// The wait of a transaction that others may have been waiting on for any length of time.
    pub fn shortest_wait(&self) -> Duration {
        let wait = (self.deadlock_timeout / 20).min(Duration::from_millis(50));
        wait.min(self.lock_timeout)
    }

    /// How much longer a transaction that has had locks for `held_for` can wait. That ends well
    /// before anyone who waits on it looks for a deadlock.
    pub fn safe_wait(&self, held_for: Duration) -> Duration {
        let safe = (self.deadlock_timeout / 2).min(Duration::from_millis(500));
        let remaining = safe.saturating_sub(held_for).min(self.time_left());
        remaining.max(self.shortest_wait())
    }

    /// Short waits end a deadlock soon, and longer ones outlast a busy table's readers. So the
    /// tries go round from the one to the other.
    pub fn wait_for_one_lock(&self, held_for: Duration) -> Duration {
        let wait = self.shortest_wait() * 2_u32.pow(self.setbacks % 4);
        wait.min(self.safe_wait(held_for))
    }

    /// Counts a setback. Gives `None` if there is to be no other try.
    pub fn pause_before_next_try(&mut self) -> Option<Duration> {
        let spent = self
            .first_setback
            .get_or_insert_with(Instant::now)
            .elapsed();
        self.setbacks += 1;
        if spent >= self.lock_timeout && self.setbacks >= FEWEST_TRIES {
            return None;
        }
        // The pause is random, so that the tries do not fall into step with a job that runs in a
        // loop.
        let longest = (Duration::from_millis(10) * self.setbacks).min(LONGEST_PAUSE);
        let pause = longest.mul_f64(fastrand::f64());
        Some(pause.min(self.lock_timeout.saturating_sub(spent)))
    }
}
