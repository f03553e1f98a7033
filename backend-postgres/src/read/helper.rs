//! A second connection that reads half of a large database, from the snapshot of the first.
//!
//! It logs in while the first one reads the roles. Nothing depends on it: a server may have no room
//! for it, a pooler may keep it waiting, and a load balancer may lead it to a server that lacks the
//! snapshot. The first connection then reads both halves.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use futures_util::future::{Either, select};
use tokio::task::JoinHandle;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Row};

use super::QueryResult;
use super::closed_catalogs::{ClosedCatalogs, Parameter};
use crate::connect::{Connection, Pool};
use crate::names::literal;

const SHARE_SNAPSHOT: &str = include_str!("sql/server/share_snapshot.sql");

/// With a smaller catalog of columns, which is that of some 3,000 narrow tables, a login costs more
/// than it saves.
const LEAST_BYTES: i64 = 4 << 20;

/// A connection that is on its way into the snapshot.
pub(super) struct Helper {
    joining: JoinHandle<Option<Connection>>,
}

/// What came of the work that was shared out.
pub(super) struct Shared<T> {
    pub own: T,
    /// `None` if the helper was not there in time, or failed.
    pub helpers: Option<Vec<Row>>,
}

impl Helper {
    /// Calls one if the database is large. `client` is in the transaction that `begin` started.
    pub async fn call(pool: &Pool, client: &Client, begin: String) -> QueryResult<Option<Self>> {
        let size: [Parameter; 1] = [(&LEAST_BYTES, Type::INT8)];
        let row = client.query_typed_one(SHARE_SNAPSHOT, &size).await?;
        let Some(snapshot) = row.try_get(0)? else {
            return Ok(None);
        };
        let begin = format!("{begin}; SET TRANSACTION SNAPSHOT {}", literal(snapshot));
        let connecting = pool.spare(None);
        let joining = tokio::spawn(async move {
            let connection = connecting.await.ok()??;
            ClosedCatalogs::begin_and_find(&connection, &begin)
                .await
                .ok()?;
            Some(connection)
        });
        Ok(Some(Self { joining }))
    }

    /// Runs `own` work, and meanwhile has the helper run `sql`. It waits for the helper only if
    /// that has begun.
    pub async fn share<T>(
        mut self,
        own: impl Future<Output = T>,
        closed: &ClosedCatalogs,
        sql: &str,
        parameters: &[Parameter<'_>],
    ) -> Shared<T> {
        let has_begun = AtomicBool::new(false);
        let helping = async {
            let connection = (&mut self.joining).await.ok()??;
            has_begun.store(true, Relaxed);
            let rows = closed.query(&connection, sql, parameters).await;
            connection.roll_back_and_close().await;
            rows.ok()
        };
        match select(pin!(own), pin!(helping)).await {
            Either::Left((own, helping)) => Shared {
                own,
                helpers: if has_begun.load(Relaxed) {
                    helping.await
                } else {
                    None
                },
            },
            Either::Right((helpers, own)) => Shared {
                own: own.await,
                helpers,
            },
        }
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        self.joining.abort();
    }
}
