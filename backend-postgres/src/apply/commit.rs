//! Committing only if nobody waits for a row that the transaction has changed, since the commit would make them fail.

use std::time::Duration;

use tokio_postgres::SimpleQueryRow;
use tokio_postgres::error::SqlState;

use crate::connect::activity::{self, LOOK_AFRESH, SAFE_PATH};
use crate::connect::{Connection, Fault, milliseconds};

/// The transactions that wait for rows of ours.
#[derive(Default)]
pub(super) struct Waiters {
    /// Their processes, in words. It is empty if they came too late to be asked about.
    pub who: String,
    /// The relations that they have locked for DDL.
    pub relations: Vec<u32>,
}

/// Each process that waits for the transaction of `process` to end, with each relation that it has locked for DDL.
/// VACUUM and ANALYZE wait in that way too, and then go on unharmed.
pub(super) fn waiters_query(process: u32) -> String {
    format!(
        "WITH locks AS MATERIALIZED (SELECT * FROM pg_locks WHERE mode NOT IN ('AccessShareLock', 'RowExclusiveLock'))
         SELECT waiter.pid, held.relation
         FROM locks ours
         JOIN locks waiter ON waiter.transactionid = ours.transactionid AND NOT waiter.granted
         LEFT JOIN locks held ON held.pid = waiter.pid AND held.locktype = 'relation'
         WHERE ours.pid = {process} AND ours.granted
           AND waiter.pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum UNION ALL SELECT pid FROM pg_stat_progress_analyze)"
    )
}

impl Waiters {
    /// From the rows of [`waiters_query`].
    pub(super) async fn from_rows(
        connection: &Connection,
        rows: &[SimpleQueryRow],
    ) -> Result<Option<Self>, Fault> {
        if rows.is_empty() {
            return Ok(None);
        }
        let who = activity::describe(connection, &activity::numbers(rows, 0)).await?;
        Ok(Some(Self {
            who,
            relations: activity::numbers(rows, 1),
        }))
    }
}

/// What a look before the commit found.
pub(super) enum Outlook {
    Clear(Commit),
    InTheWay(Waiters),
}

/// The request that commits.
pub(super) struct Commit {
    /// It looks for waiters once more, and raises an error if there are any. That way no round trip lies between the
    /// look and the commit. It is just `COMMIT` for a login that may not look.
    sql: String,
}

pub(super) async fn look(connection: &Connection, process: u32) -> Result<Outlook, Fault> {
    let query = waiters_query(process);
    let Some(rows) = connection
        .rows_if_allowed(&format!("{SAFE_PATH}; {LOOK_AFRESH}; {query}"))
        .await?
    else {
        return Ok(Outlook::Clear(Commit {
            sql: "COMMIT".to_owned(),
        }));
    };
    if let Some(waiters) = Waiters::from_rows(connection, &rows).await? {
        return Ok(Outlook::InTheWay(waiters));
    }
    // Plain SQL has no RAISE, and PL/pgSQL may be out of reach. The failed cast puts the reason in the server's log.
    let sql = format!(
        "{LOOK_AFRESH}; SELECT ('giving way to process ' || pid)::int FROM ({query}) AS waiters; COMMIT"
    );
    Ok(Outlook::Clear(Commit { sql }))
}

impl Commit {
    /// `lock_catalogs` shuts out whoever would come between the last look and the end of the commit. If it cannot be had
    /// within `wait`, as during a vacuum of a catalog, the commit does without.
    pub(super) async fn send(
        &self,
        connection: &Connection,
        lock_catalogs: Option<String>,
        wait: Duration,
    ) -> Result<(), Fault> {
        let Some(lock) = lock_catalogs else {
            return connection.run(&self.sql).await;
        };
        let sql = format!(
            "SET LOCAL lock_timeout = {}; SAVEPOINT sealing; {lock}; {}",
            milliseconds(wait),
            self.sql
        );
        match connection.run(&sql).await {
            Err(fault) if fault.is(&SqlState::LOCK_NOT_AVAILABLE) => {
                connection
                    .run(&format!("ROLLBACK TO sealing; {}", self.sql))
                    .await
            }
            outcome => outcome,
        }
    }

    /// Whether the fault is that of the last look.
    pub(super) fn gave_way(fault: &Fault) -> bool {
        fault.is(&SqlState::INVALID_TEXT_REPRESENTATION)
    }
}
