-- A snapshot may read all but those of a system schema that $1 does not name.
OR (attnum > 0
    AND attrelid IN (SELECT c.oid
                     FROM pg_class c
                     JOIN pg_namespace n ON n.oid = relnamespace
                     WHERE relkind IN ('r', 'p', 'f', 'v', 'm')
                       AND (nspname NOT IN ('pg_catalog', 'information_schema')
                            OR nspname = ANY($1))))
