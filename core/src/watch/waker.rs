//! How a host says that its assignment has changed.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

/// Tells a [`Watch`](super::Watch) that its assignment has changed, or that a run is wanted now.
#[derive(Clone, Debug, Default)]
pub struct Waker(Arc<Wakes>);

#[derive(Debug, Default)]
struct Wakes {
    notify: Notify,
    count: AtomicU64,
}

impl Waker {
    /// Starts a new run on every target. A run that the change outdates is given up, unless it has
    /// begun to apply. Any other is finished first, so it does no harm to call this often.
    pub fn wake(&self) {
        self.0.count.fetch_add(1, Ordering::SeqCst);
        self.0.notify.notify_one();
    }

    /// How many wakes there have been.
    pub(super) fn count(&self) -> u64 {
        self.0.count.load(Ordering::SeqCst)
    }

    /// Waits until `earliest`, and then for a wake. All those in between count as one.
    pub(super) async fn woken_after(&self, earliest: Instant) {
        sleep_until(earliest).await;
        self.0.notify.notified().await;
    }
}
