//! Whether a replica shows its primary as it is now.

use std::time::Duration;

use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::Fetched;
use crate::facts::Replica;

const PROGRESS: &str = "
    SELECT pg_catalog.pg_is_wal_replay_paused(), EXISTS (SELECT FROM pg_catalog.pg_stat_wal_receiver),
           coalesce($1, pg_catalog.pg_last_wal_receive_lsn()::text),
           pg_catalog.pg_last_wal_replay_lsn() >= coalesce($1::pg_lsn, pg_catalog.pg_last_wal_receive_lsn())";
/// A replica of a busy server is always a moment behind, so it gets this long to replay what it had received.
const LOOKS: u32 = 40;
const PAUSE: Duration = Duration::from_millis(50);

/// `None` on a primary. It runs before the read takes its snapshot, and outside any transaction on a replica.
pub(super) async fn catch_up(client: &Client) -> Fetched<Option<Replica>> {
    if !client
        .query_typed_one("SELECT pg_catalog.pg_is_in_recovery()", &[])
        .await?
        .try_get::<_, bool>(0)?
    {
        return Ok(None);
    }
    let mut goal: Option<String> = None;
    let mut state = Replica::Unknown;
    for _ in 0..LOOKS {
        let row = match client
            .query_typed_one(PROGRESS, &[(&goal, Type::TEXT)])
            .await
        {
            Err(error) if error.as_db_error().is_some() => return Ok(Some(Replica::Unknown)),
            answer => answer?,
        };
        if row.try_get(0)? {
            return Ok(Some(Replica::Paused));
        }
        goal = row.try_get(2)?;
        state = match (row.try_get(1)?, row.try_get(3)?) {
            (true, Some(true)) => return Ok(Some(Replica::Current)),
            (true, _) => Replica::Behind,
            (false, _) => Replica::NotStreaming,
        };
        tokio::time::sleep(PAUSE).await;
    }
    Ok(Some(state))
}
