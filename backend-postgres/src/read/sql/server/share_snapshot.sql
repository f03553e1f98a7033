-- The name under which another connection can take this transaction's snapshot, if the catalog of
-- columns has more than $1 bytes.
SELECT CASE WHEN pg_relation_size('pg_attribute') > $1 THEN pg_export_snapshot() END
