//! Finding whether a replica shows its primary as it is now.

use std::time::Duration;

use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::QueryResult;
use crate::facts::Replica;

const IN_RECOVERY: &str = include_str!("sql/server/in_recovery.sql");
const REPLAY_PROGRESS: &str = include_str!("sql/server/replay_progress.sql");

// A replica of a busy server is always a moment behind. So it gets about two seconds to replay
// what it had received at the first poll.
const POLLS: u32 = 40;
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Waits a little for a replica to catch up, and says how far it got. `None` on a primary.
///
/// It has to run before the read's transaction begins, since that sees nothing that is replayed
/// later.
pub(super) async fn catch_up(client: &Client) -> QueryResult<Option<Replica>> {
    let is_replica: bool = client.query_typed_one(IN_RECOVERY, &[]).await?.try_get(0)?;
    if !is_replica {
        return Ok(None);
    }
    let mut goal: Option<String> = None;
    let mut status = Replica::Unknown;
    for _ in 0..POLLS {
        let row = match client
            .query_typed_one(REPLAY_PROGRESS, &[(&goal, Type::TEXT)])
            .await
        {
            Ok(row) => row,
            Err(error) if error.as_db_error().is_some() => return Ok(Some(Replica::Unknown)),
            Err(error) => return Err(error),
        };
        if row.try_get("is_paused")? {
            return Ok(Some(Replica::Paused));
        }
        let is_streaming: bool = row.try_get("is_streaming")?;
        let has_reached_goal: Option<bool> = row.try_get("has_reached_goal")?;
        if is_streaming && has_reached_goal == Some(true) {
            return Ok(Some(Replica::Current));
        }
        status = if is_streaming {
            Replica::Behind
        } else {
            Replica::NotStreaming
        };
        goal = row.try_get("goal")?;
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    Ok(Some(status))
}
