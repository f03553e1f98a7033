//! Looking from a second connection at whom a transaction waits for, and at who waits for it.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use regrant_core::Event;

use super::commit::{Waiters, waiters_query};
use crate::connect::activity::{self, LOOK_AFRESH};
use crate::connect::{Connection, Fault, RECOVER};
use crate::session::Login;

/// A look takes all the locks of the server's lock table for a moment, so it is rare while nothing is amiss.
const USUAL_PAUSE: Duration = Duration::from_millis(200);
/// A short wait has to be caught in the act. Once it has timed out it is too late to ask.
const SHORT_PAUSE: Duration = Duration::from_millis(15);
/// The least time between two notices, since a busy server has another blocker at every try.
const QUIET: Duration = Duration::from_secs(1);

pub(super) struct Watch<'a> {
    login: &'a Login,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    /// Who held the transaction up last.
    blockers: String,
    announced: String,
    announced_at: Option<Instant>,
}

impl<'a> Watch<'a> {
    pub(super) fn new(login: &'a Login) -> Self {
        Self {
            login,
            seen: Mutex::default(),
        }
    }

    /// Empty if nobody was seen.
    pub(super) fn blockers(&self) -> String {
        self.seen
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .blockers
            .clone()
    }

    pub(super) fn note_blockers(&self, blockers: String) {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        if blockers.is_empty() {
            return;
        }
        if blockers != seen.announced
            && seen.announced_at.is_none_or(|last| last.elapsed() >= QUIET)
        {
            self.login
                .context
                .report(Event::Notice(format!("waiting for {blockers}")));
            seen.announced.clone_from(&blockers);
            seen.announced_at = Some(Instant::now());
        }
        seen.blockers = blockers;
    }

    /// Notes who blocks `process`, and returns once someone waits for a row that it has changed. It never returns if
    /// there is no second connection or that fails, which is no reason to stop the apply.
    pub(super) async fn until_in_the_way(&self, process: u32, is_first_try: bool) -> Waiters {
        if let Some(onlooker) = self.login.pool.onlooker() {
            let mut pause = if is_first_try {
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
        let rows = onlooker
            .rows(&format!(
                "{RECOVER}; SELECT unnest(pg_blocking_pids({process}))"
            ))
            .await?;
        if !rows.is_empty() {
            self.note_blockers(activity::describe(onlooker, &activity::numbers(&rows, 0)).await?);
        }
        let rows = onlooker
            .rows(&format!("{LOOK_AFRESH}; {}", waiters_query(process)))
            .await?;
        Waiters::from_rows(onlooker, &rows).await
    }
}
