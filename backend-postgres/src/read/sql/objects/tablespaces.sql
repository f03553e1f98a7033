-- Tablespaces.
SELECT {tablespace}, 't', 0::oid, oid, spcname::text, NULL, spcowner, 0, spcacl
FROM pg_tablespace
