-- The sessions that keep readers out of a catalog, shared or of this database.
SELECT pid
FROM pg_locks
WHERE granted
  AND mode = 'AccessExclusiveLock'
  AND relation < 16384  -- What initdb made.
  AND (database = 0 OR database = (SELECT oid FROM pg_database WHERE datname = current_database()))
