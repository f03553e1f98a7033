-- Each table with generated columns, with their expressions as they are stored.
SELECT adrelid AS oid, array_agg(adnum::int) AS numbers, string_agg(adbin::text, ' ') AS expressions
FROM pg_attrdef
JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum
WHERE attgenerated <> ''
GROUP BY adrelid
ORDER BY adrelid
