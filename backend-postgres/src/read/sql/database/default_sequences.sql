-- The relations that the defaults of a table's columns use. Most of them are sequences.
SELECT DISTINCT adrelid AS table_oid, refobjid AS used
FROM pg_attrdef d
JOIN pg_depend
  ON classid = 'pg_attrdef'::regclass AND objid = d.oid AND refclassid = 'pg_class'::regclass
WHERE refobjid <> adrelid
