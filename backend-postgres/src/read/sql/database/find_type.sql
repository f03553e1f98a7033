-- The type that the text $1 means. It runs on the login's own search path.
SELECT pg_catalog.to_regtype($1)::pg_catalog.oid
