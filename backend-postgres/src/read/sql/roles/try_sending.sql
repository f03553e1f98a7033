-- It fails if the server cannot convert the name or the comment of the role $1 to UTF-8.
SELECT rolname::text, shobj_description(oid, 'pg_authid')
FROM pg_roles
WHERE oid = $1
