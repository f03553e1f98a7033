-- It continues details.sql if an owner may change.
UNION ALL

-- The wrapper of a foreign server.
SELECT 'wrapper', 'pg_foreign_server'::regclass::oid, oid, srvfdw
FROM pg_foreign_server

UNION ALL

-- How many more locks a change of owner takes: one for each index, and two for a TOAST table and
-- its index.
SELECT 'locks',
       'pg_class'::regclass::oid,
       oid,
       (2 * (reltoastrelid <> 0)::int + (SELECT count(*) FROM pg_index WHERE indrelid = c.oid))::oid
FROM pg_class c
WHERE relkind IN ('r', 'p', 'm') AND (relhasindex OR reltoastrelid <> 0)
