-- What ALTER ROLE ... SET has stored, as a list of "name=value". Database 0 stands for all.
SELECT setrole AS role, setdatabase AS database, setconfig AS settings
FROM pg_db_role_setting
WHERE setrole <> 0
