-- Objects and their ACLs. Most objects share their ACL with many others, so they are grouped by it
-- and each ACL is exploded once.
--
-- The sources are other files of this directory, joined by UNION ALL. Each gives these columns:
--   kind       the id of the object's kind
--   letter     what acldefault() calls that kind
--   parent     the oid of its schema or table, or 0
--   oid, name
--   signature  a routine's argument types
--   owner
--   flag       what sets the object apart, or 0
--   acl        NULL while the object has the built-in default
SELECT kind, parent, owner, flag, acl IS NULL AS has_no_acl, oids, names, signatures, entries.*
FROM (SELECT kind, letter, parent, owner, flag, acl,
             array_agg(oid) AS oids,
             array_agg(name) AS names,
             array_agg(signature) FILTER (WHERE signature IS NOT NULL) AS signatures
      FROM ({sources}) AS objects (kind, letter, parent, oid, name, signature, owner, flag, acl)
      GROUP BY acl, parent, kind, letter, owner, flag) AS groups,
     LATERAL (SELECT array_agg(grantee) AS grantees,
                     array_agg(grantor) AS grantors,
                     array_agg(privilege_type) AS privileges,
                     array_agg(is_grantable) AS grant_options
              -- aclexplode() fails on an empty array.
              FROM aclexplode(CASE WHEN acl IS NULL THEN acldefault(letter::"char", owner)
                                   WHEN cardinality(acl) > 0 THEN acl
                              END)) AS entries
