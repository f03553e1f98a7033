-- Whether this is a replica. It runs before the search path is set.
SELECT pg_catalog.pg_is_in_recovery()
