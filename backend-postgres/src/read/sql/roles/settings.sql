-- What ALTER ROLE ... SET has stored, as a list of "name=value".
SELECT setrole AS role, setdatabase <> 0 AS is_per_database, setconfig AS settings
FROM pg_db_role_setting
WHERE setrole <> 0
