-- Each table with row security, once for each of its policies or else once.
SELECT c.oid,
       relforcerowsecurity AS is_forced,
       polname::text AS name,
       polcmd::text AS command,
       polpermissive AS is_permissive,
       polroles AS roles,
       concat_ws(' / ', polqual::text, coalesce(polwithcheck::text, '')) AS conditions,
       -- What is cut out is where each part stood in the text of CREATE POLICY.
       encode(sha256(textsend(regexp_replace(
         concat_ws(' ', polqual, '/', polwithcheck),
         ':[a-z_]*(location|_len|_start|_end) -?[0-9]+', '', 'g'))), 'hex') AS fingerprint
FROM pg_class c
LEFT JOIN pg_policy ON polrelid = c.oid
WHERE relrowsecurity
ORDER BY c.oid, polname
