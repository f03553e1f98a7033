-- The open connections of each login, but for this one. Another role's backend_start is NULL
-- without pg_read_all_stats or that role's privileges.
SELECT usesysid AS role,
       count(*) AS sessions,
       (extract(epoch FROM min(backend_start)) * 1000000)::int8 AS oldest_microsecond
FROM pg_stat_activity
WHERE usesysid IS NOT NULL AND pid <> pg_backend_pid()
GROUP BY usesysid
