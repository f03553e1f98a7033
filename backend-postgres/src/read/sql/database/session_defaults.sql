-- How a session starts in this database, which can have settings of its own.
SELECT current_user::text AS acting_role,
       current_setting('default_transaction_read_only') = 'on' AS is_read_only,
       EXISTS (SELECT FROM pg_event_trigger WHERE evtenabled <> 'D') AS has_event_triggers,
       current_setting('lo_compat_privileges') = 'on' AS has_open_large_objects
