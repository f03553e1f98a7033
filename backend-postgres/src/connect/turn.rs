//! The lock by which applies to one server take turns.
//!
//! An advisory lock counts only in its own database, but `pg_locks` shows those of all. So an apply
//! first takes the lock where it is, and then looks whether anyone has it elsewhere. Of two that do
//! so at the same moment, at least one sees the other, and lets go.
//!
//! An apply that has to wait polls, and does not queue for the lock. A queue would span only one
//! database, and would tie up a pooler's connections.

use std::time::{Duration, Instant};

use regrant_core::backend::Context;
use regrant_core::{Control, Error, ErrorKind, Event, Options, Result};

use super::activity::{SAFE_PATH, describe, numbers};
use super::{Connection, Fault, explain, milliseconds};

/// The key of the advisory lock: "regrant" in ASCII.
const KEY: u64 = 0x72_65_67_72_61_6e_74;
/// The mean time between two looks.
const PAUSE: Duration = Duration::from_millis(150);

/// Without these, a server notices only after two hours that the machine which holds a lock is
/// gone.
pub(crate) const KEEPALIVES: &str =
    "SET LOCAL tcp_keepalives_idle = 60; SET LOCAL tcp_keepalives_interval = 10";
/// [`KEEPALIVES`], for a lock that outlasts the transaction.
const SESSION_KEEPALIVES: &str = "SET tcp_keepalives_idle = 60; SET tcp_keepalives_interval = 10";

/// Whether the turn came at once. Otherwise another apply has been at work, and what was read
/// before is stale.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Arrival {
    AtOnce,
    AfterAnother,
}

/// Waits for the turn, and leaves a transaction open that holds it.
pub(super) async fn take(connection: &Connection, context: &Context) -> Result<Arrival> {
    let options = &context.options;
    let started = Instant::now();
    let begin = begin_statement(options);
    let mut arrival = Arrival::AtOnce;
    // An apply that has only one connection lets go for a moment when it moves to another database.
    // So once the turn has been seen taken, it has to be seen free twice.
    let mut may_claim = true;
    loop {
        connection.run(&begin).await.map_err(failed)?;
        if may_claim && claim(connection).await.map_err(failed)? {
            return Ok(arrival);
        }
        let holders = holders(connection).await.map_err(failed)?;
        may_claim = holders.is_empty();
        if started.elapsed() >= options.timeout {
            let description = describe(connection, &holders).await.map_err(failed)?;
            return Err(timed_out(&description, options));
        }
        connection.run("ROLLBACK").await.map_err(failed)?;
        if arrival == Arrival::AtOnce {
            context.report(Event::Notice("waiting for another apply".to_owned()));
            arrival = Arrival::AfterAnother;
        }
        // The pauses differ, so that two applies which collided once do not collide again.
        tokio::time::sleep(PAUSE.mul_f64(0.5 + fastrand::f64())).await;
    }
}

/// Takes the turn until the open transaction ends, if it is free. If it is not, that transaction
/// must be rolled back.
pub(crate) async fn claim(connection: &Connection) -> Result<bool, Fault> {
    let taken = connection
        .rows(&format!("SELECT WHERE pg_try_advisory_xact_lock({KEY})"))
        .await?;
    Ok(!taken.is_empty() && holders(connection).await?.is_empty())
}

/// Ends the transaction that holds the turn, and keeps the turn until the connection closes. Behind
/// a pooler it would outlive the apply.
pub(super) async fn keep_until_closed(connection: &Connection) -> Result<()> {
    let sql = format!("SELECT pg_advisory_lock({KEY}); {SESSION_KEEPALIVES}; COMMIT");
    connection.run(&sql).await.map_err(failed)
}

/// Undoes [`keep_until_closed`]. The server ends a closed connection's process a moment later, and
/// the next connection would take it for another apply. If this fails, closing lets go all the
/// same.
pub(super) async fn release(connection: &Connection) {
    let _ = connection
        .run("SELECT pg_catalog.pg_advisory_unlock_all()")
        .await;
}

/// Begins the transaction that holds the turn. It takes no snapshot that lasts, so it holds up no
/// vacuum. The server's limits on a transaction's length are switched off, where it has them.
fn begin_statement(options: &Options) -> String {
    format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY; SET LOCAL lock_timeout = {}; \
         {SAFE_PATH}; {KEEPALIVES};
         SELECT set_config(name, '0', true)
         FROM unnest(ARRAY['idle_in_transaction_session_timeout', 'transaction_timeout']) AS name
         WHERE current_setting(name, true) IS NOT NULL",
        milliseconds(options.lock_timeout)
    )
}

/// The other processes that have the lock, in any database. A login that may not read `pg_locks`
/// sees none.
async fn holders(connection: &Connection) -> Result<Vec<u32>, Fault> {
    // `pg_locks` shows a 64-bit key as two halves.
    let query = format!(
        "SELECT pid FROM pg_locks
         WHERE locktype = 'advisory' AND classid = {} AND objid = {} AND objsubid = 1 AND granted \
         AND pid <> pg_backend_pid()",
        KEY >> 32,
        KEY & 0xffff_ffff
    );
    let rows = connection.rows_if_allowed(&query).await?;
    Ok(numbers(&rows.unwrap_or_default(), 0))
}

fn timed_out(holder: &str, options: &Options) -> Error {
    let limit = options.timeout;
    let mut message = format!("another apply is still at work on this server after {limit:?}");
    if !holder.is_empty() {
        message += &format!(": {holder}");
    }
    let setting = options.name_of(Control::Timeout);
    Error::new(ErrorKind::Failed, message)
        .help(format!("apply again when it is done, or raise {setting}"))
}

/// The error for a fault in any statement that takes or keeps the turn.
pub(super) fn failed(fault: Fault) -> Error {
    const DOING: &str = "the wait for another apply";
    match fault {
        Fault::Silent(silence) => silence.error(DOING),
        Fault::Driver(error) => {
            let message = format!("{} at {DOING}", explain(&error));
            Error::new(ErrorKind::Connection, message).caused_by(error)
        }
    }
}
