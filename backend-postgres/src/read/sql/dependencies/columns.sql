-- The columns of the relations in $1. Both arrays have the same order. Sorting them here would
-- double the query's time.
SELECT attrelid AS oid, array_agg(attnum::int) AS numbers, array_agg(attname::text) AS names
FROM pg_attribute
WHERE attrelid = ANY ($1) AND attnum > 0 AND NOT attisdropped
GROUP BY attrelid
