-- The parameters on which something was granted, from version 15. The bootstrap superuser counts
-- as their owner.
SELECT {parameter}, 'p', 0::oid, oid, parname, NULL, 10::oid, 0, paracl
FROM pg_parameter_acl
