-- Whether the database has at most $1 columns of its own, and at most $2 large objects. A narrow
-- table counts for ten columns, since listing any takes nearly that much room.
SELECT (SELECT coalesce(sum(greatest(relnatts, 10)), 0)
        FROM pg_class
        WHERE oid >= 16384 AND relkind IN ('r', 'p', 'f', 'v', 'm')) <= $1 AS has_few_columns,
       (SELECT count(*)
        FROM (SELECT FROM pg_largeobject_metadata LIMIT $2 + 1) AS first) <= $2
           AS has_few_large_objects
