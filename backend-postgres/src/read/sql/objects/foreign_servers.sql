-- Foreign servers.
SELECT {server}, 'S', 0::oid, oid, srvname::text, NULL, srvowner, 0, srvacl
FROM pg_foreign_server
