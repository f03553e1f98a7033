-- The schemas in which a bare name is looked up. It runs on the login's own search path.
SELECT pg_catalog.current_schemas(false)::pg_catalog.text[]
