//! Looking from a second connection at whom a transaction waits for, and at who waits for it.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use regrant_core::Event;

use super::Apply;
use super::commit::Waiters;
use super::retry::Retry;
use crate::connect::activity::{self, LOOK_AFRESH};
use crate::connect::{Connection, Fault, RECOVER};

/// A look at `pg_locks` stops all locking on the server for a moment, so it is rare while nothing
/// is amiss.
const USUAL_PAUSE: Duration = Duration::from_millis(200);
/// A short wait has to be caught in the act. Once it has timed out, it is too late to ask who
/// caused it.
const SHORT_PAUSE: Duration = Duration::from_millis(15);
/// The least time between two notices, since a busy server has another blocker at every try.
const NOTICE_INTERVAL: Duration = Duration::from_secs(1);

/// Watches all the tries of one transaction.
pub(super) struct Watch<'a> {
    apply: Apply<'a>,
    blockers: Mutex<Blockers>,
}

/// Who holds the transaction up, in words.
#[derive(Default)]
struct Blockers {
    latest: String,
    /// Those of the last notice.
    announced: String,
    announced_at: Option<Instant>,
}

impl<'a> Watch<'a> {
    pub fn new(apply: Apply<'a>) -> Self {
        Self {
            apply,
            blockers: Mutex::default(),
        }
    }

    fn lock_blockers(&self) -> MutexGuard<'_, Blockers> {
        self.blockers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Who held the transaction up last. It is empty if nobody was seen.
    pub fn blockers(&self) -> String {
        self.lock_blockers().latest.clone()
    }

    /// Remembers who holds the transaction up, and tells the listener if that is news.
    pub fn note_blockers(&self, latest: String) {
        if latest.is_empty() {
            return;
        }
        let mut blockers = self.lock_blockers();
        let is_due = blockers
            .announced_at
            .is_none_or(|last| last.elapsed() >= NOTICE_INTERVAL);
        if is_due && latest != blockers.announced {
            self.apply
                .report(Event::Notice(format!("waiting for {latest}")));
            blockers.announced.clone_from(&latest);
            blockers.announced_at = Some(Instant::now());
        }
        blockers.latest = latest;
    }

    /// Notes who blocks `process`, and returns once someone waits for a row that it has changed.
    ///
    /// It never returns if there is no second connection or that fails, which is no reason to stop
    /// the apply.
    pub async fn until_in_the_way(&self, process: u32, retry: &Retry) -> Waiters {
        if let Some(onlooker) = self.apply.pool.onlooker() {
            let mut pause = if retry.is_first_try() {
                USUAL_PAUSE
            } else {
                SHORT_PAUSE
            };
            loop {
                tokio::time::sleep(pause).await;
                match self.look(onlooker, process).await {
                    Ok(Some(waiters)) => return waiters,
                    Ok(None) => {}
                    Err(_) => break,
                }
                if !self.blockers().is_empty() {
                    pause = (pause * 2).min(USUAL_PAUSE);
                }
            }
        }
        std::future::pending().await
    }

    async fn look(&self, onlooker: &Connection, process: u32) -> Result<Option<Waiters>, Fault> {
        let sql = format!("{RECOVER}; SELECT unnest(pg_blocking_pids({process}))");
        let rows = onlooker.rows(&sql).await?;
        if !rows.is_empty() {
            let blockers = activity::numbers(&rows, 0);
            self.note_blockers(activity::describe(onlooker, &blockers).await?);
        }
        let sql = format!("{LOOK_AFRESH}; {}", Waiters::query(process));
        let rows = onlooker.rows(&sql).await?;
        Waiters::from_rows(onlooker, &rows).await
    }
}
