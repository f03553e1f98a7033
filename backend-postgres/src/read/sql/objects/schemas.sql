-- Schemas, but no temporary ones, and pg_toast only if something was granted on it.
SELECT {schema}, 'n', 0::oid, oid, nspname::text, NULL::text, nspowner,
       {system} * (nspname IN ('pg_catalog', 'information_schema', 'pg_toast'))::int,
       nspacl
FROM pg_namespace
WHERE (NOT starts_with(nspname, 'pg_toast') OR (nspname = 'pg_toast' AND nspacl IS NOT NULL))
  AND NOT starts_with(nspname, 'pg_temp_')
