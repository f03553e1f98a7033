//! Taking turns with other applies, and naming whoever holds a statement up.

use std::pin::pin;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::{Either, select};
use regrant_core::backend::some_of;
use regrant_core::{Error, ErrorKind, Event, Result};
use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::failure::{LOCK_TIMEOUT, failure};
use crate::session::Login;

/// "regrant" in ASCII.
const TURN: i64 = 0x72_65_67_72_61_6e_74;
/// Another apply is no fault, so it is waited for much longer than a lock.
const LONGEST_WAIT_FOR_TURN: &str = "10min";

/// Takes the lock that applies on one database share, until the open transaction ends. After a wait the plan is stale.
pub(super) async fn take_turn(login: &Login, client: &Client) -> Result<()> {
    let failed = |error| failure(&error, "the wait for another apply");
    let row = client
        .query_typed_one("SELECT pg_catalog.pg_try_advisory_xact_lock($1)", &[(&TURN, Type::INT8)])
        .await
        .map_err(failed)?;
    if row.try_get(0).map_err(failed)? {
        return Ok(());
    }
    login.context.report(Event::Notice("waiting for another apply".to_owned()));
    let wait = format!(
        "SET LOCAL lock_timeout = '{LONGEST_WAIT_FOR_TURN}'; SET LOCAL statement_timeout = 0; \
         SELECT pg_catalog.pg_advisory_xact_lock({TURN}); ROLLBACK"
    );
    client.batch_execute(&wait).await.map_err(failed)?;
    Err(Error::new(ErrorKind::Conflict, "another apply has just finished"))
}

/// Their statements are left out, since those may hold secrets.
const BLOCKERS: &str = "
    SELECT pg_catalog.concat('process ', pid, ' (', pg_catalog.concat_ws(', ', usename, nullif(application_name, ''), state), ')')
    FROM pg_catalog.pg_stat_activity WHERE pid = ANY(pg_catalog.pg_blocking_pids($1)) ORDER BY pid";

/// Looks from a second connection at who blocks a server process. Once the wait has timed out it is too late to ask.
pub(super) struct Watch<'a> {
    login: &'a Login,
    process: i32,
    blockers: Mutex<String>,
}

impl<'a> Watch<'a> {
    pub fn new(login: &'a Login, process: i32) -> Self {
        Self { login, process, blockers: Mutex::default() }
    }

    /// Runs `work`, and looks whenever `done` stands still.
    pub async fn over(&self, done: &AtomicUsize, work: impl Future<Output = Result<()>>) -> Result<()> {
        let result = match select(pin!(work), pin!(self.look(done))).await {
            Either::Left((result, _)) => result,
            Either::Right((_, work)) => work.await,
        };
        let blockers = self.blockers.lock().map(|blockers| blockers.clone()).unwrap_or_default();
        result.map_err(|error| match error.headline().contains(LOCK_TIMEOUT) && !blockers.is_empty() {
            true => Error::new(error.kind(), format!("blocked by {blockers}: {}", error.headline()))
                .help("apply again when that session is done, or raise --lock-timeout"),
            false => error,
        })
    }

    /// Ends only if the second connection fails, which is no reason to stop the apply.
    async fn look(&self, done: &AtomicUsize) -> Option<()> {
        let pause =
            (self.login.context.options.lock_timeout / 4).clamp(Duration::from_millis(10), Duration::from_secs(1));
        let mut connection = None;
        loop {
            let before = done.load(Relaxed);
            tokio::time::sleep(pause).await;
            if done.load(Relaxed) != before {
                continue;
            }
            let client = match connection.take() {
                Some(client) => client,
                None => self.login.settings.connect(None).await.ok()?,
            };
            let rows = client.query_typed(BLOCKERS, &[(&self.process, Type::INT4)]).await.ok()?;
            let found = some_of(rows.iter().filter_map(|row| row.try_get::<_, &str>(0).ok()), 3);
            connection = Some(client);
            let mut blockers = self.blockers.lock().ok()?;
            if !found.is_empty() && found != *blockers {
                self.login.context.report(Event::Notice(format!("waiting for {found}")));
                *blockers = found;
            }
        }
    }
}
