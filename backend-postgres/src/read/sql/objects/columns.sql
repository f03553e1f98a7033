-- The columns with an ACL, those named in $2, and all those of the tables named in $3. A column
-- has neither an oid nor an owner of its own.
--
-- A snapshot may read all but those of a system schema that $1 does not name.
SELECT {column}, 'c', attrelid, attrelid, attname::text, NULL, 10::oid, 0, attacl
FROM pg_attribute
WHERE (attacl IS NOT NULL
       OR ({names_columns}
           AND (attname IN (SELECT unnest($2))
                OR (attnum > 0
                    AND attrelid IN (SELECT oid FROM pg_class WHERE relname = ANY($3)))))
       OR ({reads_all}
           AND attnum > 0
           AND attrelid IN (SELECT c.oid
                            FROM pg_class c
                            JOIN pg_namespace n ON n.oid = relnamespace
                            WHERE relkind IN ('r', 'p', 'f', 'v', 'm')
                              AND (nspname NOT IN ('pg_catalog', 'information_schema')
                                   OR nspname = ANY($1)))))
  AND NOT attisdropped
