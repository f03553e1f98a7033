-- Each table with row security, once for each of its policies or else once.
SELECT c.oid,
       relforcerowsecurity AS is_forced,
       polname::text AS name,
       polcmd::text AS command,
       polpermissive AS is_permissive,
       polroles AS roles
FROM pg_class c
LEFT JOIN pg_policy ON polrelid = c.oid
WHERE relrowsecurity
ORDER BY c.oid, polname
