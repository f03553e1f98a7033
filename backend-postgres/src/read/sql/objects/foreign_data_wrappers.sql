-- Foreign data wrappers.
SELECT {wrapper}, 'F', 0::oid, oid, fdwname::text, NULL, fdwowner, 0, fdwacl
FROM pg_foreign_data_wrapper
