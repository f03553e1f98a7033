-- What in this database keeps one of the roles $1 from being dropped, besides its privileges and
-- what it owns.
SELECT 'policy' AS kind,
       polroles AS roles,
       polname::text AS name,
       nspname::text AS schema_name,
       relname::text AS table_name,
       concat('AS ', CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
              ' FOR ', CASE polcmd WHEN 'r' THEN 'SELECT'
                                   WHEN 'a' THEN 'INSERT'
                                   WHEN 'w' THEN 'UPDATE'
                                   WHEN 'd' THEN 'DELETE'
                                   ELSE 'ALL' END) AS kind_and_command,
       concat(' USING (' || pg_get_expr(polqual, polrelid) || ')',
              ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')') AS conditions
FROM pg_policy
JOIN pg_class c ON c.oid = polrelid
JOIN pg_namespace n ON n.oid = relnamespace
WHERE polroles && $1

UNION ALL

SELECT 'user mapping', ARRAY[umuser], srvname::text, '', '', '', ''
FROM pg_user_mappings
WHERE umuser = ANY($1)

UNION ALL

-- The server's record of a grant on a table's row type.
SELECT DISTINCT 'row type', ARRAY[refobjid], typname::text, nspname::text, '', '', ''
FROM pg_shdepend
JOIN pg_type t ON t.oid = objid
JOIN pg_namespace n ON n.oid = typnamespace
WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
  AND classid = 'pg_type'::regclass
  AND deptype = 'a'
  AND refobjid = ANY($1)
  AND typrelid <> 0

ORDER BY kind, schema_name, table_name, name
