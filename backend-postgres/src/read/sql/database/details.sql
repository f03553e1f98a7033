-- Details of single objects. Each row has an object's catalog and oid, and a value whose meaning
-- depends on the detail.

-- The object belongs to an extension.
SELECT 'extension' AS detail, classid AS catalog, objid AS oid, NULL::oid AS value
FROM pg_depend
WHERE refclassid = 'pg_extension'::regclass AND deptype = 'e'

UNION ALL

-- The table of a serial or identity sequence.
SELECT 'table', classid, objid, refobjid
FROM pg_sequence
JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = seqrelid
WHERE refclassid = 'pg_class'::regclass AND deptype IN ('a', 'i')
