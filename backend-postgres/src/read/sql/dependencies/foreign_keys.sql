-- The foreign keys, with what each does when a row that it refers to is deleted or updated.
SELECT conrelid AS oid,
       confrelid AS referenced,
       conkey::int[] AS columns,
       confdeltype::text AS on_delete,
       confupdtype::text AS on_update
FROM pg_constraint
WHERE contype = 'f'
ORDER BY confrelid, conrelid, conkey, confdeltype, confupdtype
