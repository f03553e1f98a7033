-- The restrictive row security policies, and all those of tables with a parent or a child.
--
-- The fingerprint is the same for two policies that let the same rows through. It has the
-- conditions as they are stored, since printing one would wait for a lock on its table. What is
-- cut out of them is where each part stood in the text of CREATE POLICY.
SELECT polrelid AS table_oid,
       polname::text AS name,
       polpermissive AS is_permissive,
       polroles AS roles,
       regexp_replace(concat_ws(' ', polcmd, polroles, polqual, '/', polwithcheck),
                      ':[a-z_]*(location|_len|_start|_end) -?[0-9]+', '', 'g') AS fingerprint
FROM pg_policy
WHERE NOT polpermissive
   OR polrelid IN (SELECT inhrelid FROM pg_inherits UNION ALL SELECT inhparent FROM pg_inherits)
