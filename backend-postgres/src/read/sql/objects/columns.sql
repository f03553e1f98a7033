-- The columns with an ACL, and those that `column_*.sql` add. A column has neither an oid nor an
-- owner of its own.
SELECT {column}, 'c', attrelid, attrelid, attname::text, NULL::text, 10::oid, 0, attacl
FROM pg_attribute
WHERE (attacl IS NOT NULL {or_named} {or_any})
  AND NOT attisdropped
