-- The number that initdb gave the cluster. Its replicas and restored copies have it too.
SELECT system_identifier::text FROM pg_control_system()
