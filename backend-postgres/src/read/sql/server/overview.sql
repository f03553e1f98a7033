-- What the server is, who is logged in, and what the rest of the read may ask for.
SELECT current_setting('server_version_num')::int / 10000 AS major,
       current_database()::text AS database,
       session_user::text AS login,
       current_user::text AS acting_role,
       current_setting('default_transaction_read_only')::bool
           OR pg_is_in_recovery() AS is_read_only,
       current_setting('max_locks_per_transaction')::int8
           * (current_setting('max_connections')::int
              + current_setting('max_prepared_transactions')::int
              + current_setting('max_worker_processes')::int
              + current_setting('max_wal_senders')::int
              -- The first of these two settings came with version 18.
              + coalesce(current_setting('autovacuum_worker_slots', true),
                         current_setting('autovacuum_max_workers'))::int) AS lock_table_size,
       has_function_privilege('pg_control_system()', 'execute') AS may_read_identifier,
       has_function_privilege('pg_export_snapshot()', 'execute')
           AND has_function_privilege('pg_relation_size(regclass)', 'execute') AS may_share_snapshot,
       has_column_privilege('pg_authid', 'rolpassword', 'select') AS may_read_passwords,
       getdatabaseencoding()::text AS encoding,
       current_setting('password_encryption') = 'md5' AS makes_md5,
       current_setting('scram_iterations', true)::int AS scram_iterations,  -- From version 16.
       extract(epoch FROM pg_postmaster_start_time())::text AS started
