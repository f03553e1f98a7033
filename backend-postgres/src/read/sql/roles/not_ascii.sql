-- The roles with a byte above 127 in their name or comment, and each name as it is stored.
-- A cast to bytea takes a backslash, which is chr(92), for an escape. So it is doubled or removed.
SELECT r.oid, replace(rolname, chr(92), repeat(chr(92), 2))::bytea AS stored_name
FROM pg_roles r
LEFT JOIN pg_shdescription d ON d.objoid = r.oid AND d.classoid = 'pg_authid'::regclass
WHERE encode(replace(concat(rolname, description), chr(92), '')::bytea, 'hex') ~ '^(..)*[89a-f]'
