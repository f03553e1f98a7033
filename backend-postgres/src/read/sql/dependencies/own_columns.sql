-- Each table that inherits from another, with the columns that it has added. A partition has none.
SELECT attrelid AS oid, array_agg(attname::text ORDER BY attnum) AS names
FROM pg_attribute
WHERE attrelid IN (SELECT inhrelid
                   FROM pg_inherits
                   JOIN pg_class ON oid = inhrelid
                   WHERE NOT relispartition)
  AND attnum > 0 AND attinhcount = 0 AND NOT attisdropped
GROUP BY attrelid
