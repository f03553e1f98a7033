-- Large objects. They can number millions, so those without an ACL are read only on demand.
SELECT {large_object}, 'L', 0::oid, oid, oid::text, NULL, lomowner, 0, lomacl
FROM pg_largeobject_metadata
WHERE lomacl IS NOT NULL OR {reads_all}
