//! Committing only if nobody waits for a row that the transaction has changed, since the commit
//! would make them fail.

use std::time::Duration;

use tokio_postgres::SimpleQueryRow;
use tokio_postgres::error::SqlState;

use super::failure::{During, Setback};
use crate::connect::activity::{self, LOOK_AFRESH, SAFE_PATH};
use crate::connect::{Connection, Fault, milliseconds};

/// The transactions that wait for rows of ours.
#[derive(Default)]
pub(super) struct Waiters {
    /// Their processes, in words. It is empty if they came too late to be asked about.
    pub description: String,
    /// The oids of the relations that they have locked for DDL.
    pub relations: Vec<u32>,
}

impl Waiters {
    /// The query for each process that waits for the transaction of `process` to end, with each
    /// relation that it has locked for DDL.
    ///
    /// VACUUM and ANALYZE wait in that way too, but then go on unharmed, so they are left out.
    pub fn query(process: u32) -> String {
        format!(
            "WITH locks AS MATERIALIZED (
                 SELECT * FROM pg_locks WHERE mode NOT IN ('AccessShareLock', 'RowExclusiveLock'))
             SELECT waiter.pid, held.relation
             FROM locks ours
             JOIN locks waiter ON waiter.transactionid = ours.transactionid AND NOT waiter.granted
             LEFT JOIN locks held ON held.pid = waiter.pid AND held.locktype = 'relation'
             WHERE ours.pid = {process} AND ours.granted
               AND waiter.pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum
                                      UNION ALL SELECT pid FROM pg_stat_progress_analyze)"
        )
    }

    /// From the rows of [`Self::query`]. `None` if nobody waits.
    pub async fn from_rows(
        connection: &Connection,
        rows: &[SimpleQueryRow],
    ) -> Result<Option<Self>, Fault> {
        if rows.is_empty() {
            return Ok(None);
        }
        let processes = activity::numbers(rows, 0);
        Ok(Some(Self {
            description: activity::describe(connection, &processes).await?,
            relations: activity::numbers(rows, 1),
        }))
    }
}

/// The request that commits.
pub(super) struct Commit {
    sql: String,
}

impl Commit {
    /// Looks for waiters, and gives the request if there are none.
    ///
    /// The request looks once more, and raises an error if it finds any. That way no round trip
    /// lies between the last look and the commit. For a login that may not look, it is just
    /// `COMMIT`.
    pub async fn prepare(connection: &Connection, process: u32) -> Result<Self, Setback> {
        let query = Waiters::query(process);
        let look = format!("{SAFE_PATH}; {LOOK_AFRESH}; {query}");
        let Some(rows) = connection.rows_if_allowed(&look).await.during("COMMIT")? else {
            return Ok(Self {
                sql: "COMMIT".to_owned(),
            });
        };
        if let Some(waiters) = Waiters::from_rows(connection, &rows)
            .await
            .during("COMMIT")?
        {
            return Err(Setback::InTheWay(waiters));
        }
        // Plain SQL has no RAISE, and PL/pgSQL may be out of reach. So the error is a failed cast,
        // which also puts the reason in the server's log.
        let sql = format!(
            "{LOOK_AFRESH}; \
             SELECT ('giving way to process ' || pid)::int FROM ({query}) AS waiters; COMMIT"
        );
        Ok(Self { sql })
    }

    /// Sends the request.
    ///
    /// `catalog_lock` shuts out whoever would come between the last look and the end of the commit.
    /// If that lock cannot be had within `wait`, as during a vacuum of a catalog, the commit does
    /// without it.
    pub async fn send(
        &self,
        connection: &Connection,
        catalog_lock: Option<String>,
        wait: Duration,
    ) -> Result<(), Fault> {
        let commit = &self.sql;
        let Some(lock) = catalog_lock else {
            return connection.run(commit).await;
        };
        let wait = milliseconds(wait);
        let sql = format!("SET LOCAL lock_timeout = {wait}; SAVEPOINT sealing; {lock}; {commit}");
        match connection.run(&sql).await {
            Err(fault) if fault.is(&SqlState::LOCK_NOT_AVAILABLE) => {
                connection
                    .run(&format!("ROLLBACK TO sealing; {commit}"))
                    .await
            }
            answer => answer,
        }
    }

    /// Whether the fault is the failed cast of the last look.
    pub fn gave_way(fault: &Fault) -> bool {
        fault.is(&SqlState::INVALID_TEXT_REPRESENTATION)
    }
}
