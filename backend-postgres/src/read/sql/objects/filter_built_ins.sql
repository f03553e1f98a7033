-- Whether an object is worth reading: all are, but for the untouched built-ins of a system schema
-- that $1 does not name. What initdb made has an oid below 16384 and the owner 10, but so may what
-- was made in single-user mode.
(oid >= 16384
 OR {prefix}acl IS NOT NULL
 OR {prefix}owner <> 10
 OR {prefix}namespace <> ALL (ARRAY(SELECT oid
                                    FROM pg_namespace
                                    WHERE nspname IN ('pg_catalog', 'information_schema')
                                      AND nspname <> ALL($1))))
