-- Each partition or inheriting table, with its parent.
SELECT inhrelid AS child, inhparent AS parent, relispartition AS is_partition
FROM pg_inherits
JOIN pg_class ON oid = inhrelid

UNION ALL

-- Each partitioned table with row security, since it may have no partition yet.
SELECT 0, oid, true
FROM pg_class
WHERE relkind = 'p' AND relrowsecurity
