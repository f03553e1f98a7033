-- Whether a replica has replayed its log up to the position $1. If that is NULL, the goal is what
-- it has received so far. It runs before the search path is set.
SELECT pg_catalog.pg_is_wal_replay_paused() AS is_paused,
       EXISTS (SELECT FROM pg_catalog.pg_stat_wal_receiver) AS is_streaming,
       coalesce($1, pg_catalog.pg_last_wal_receive_lsn()::text) AS goal,
       pg_catalog.pg_last_wal_replay_lsn()
           >= coalesce($1::pg_lsn, pg_catalog.pg_last_wal_receive_lsn()) AS has_reached_goal
