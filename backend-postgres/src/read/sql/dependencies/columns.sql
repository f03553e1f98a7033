-- The columns of the relations in $1.
SELECT attrelid AS oid,
       array_agg(attnum::int ORDER BY attnum) AS numbers,
       array_agg(attname::text ORDER BY attnum) AS names
FROM pg_attribute
WHERE attrelid IN (SELECT unnest($1)) AND attnum > 0 AND NOT attisdropped
GROUP BY attrelid
