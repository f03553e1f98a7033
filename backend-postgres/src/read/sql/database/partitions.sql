-- Each partition or inheriting table, with its parent.
SELECT inhrelid AS child, inhparent AS parent, relispartition AS is_partition
FROM pg_inherits
JOIN pg_class ON oid = inhrelid
