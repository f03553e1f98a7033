-- The stored hashes. They are compared in the client, so that no password reaches the server.
SELECT oid AS role, rolpassword AS hash
FROM pg_authid
WHERE rolpassword IS NOT NULL
