-- The roles that row security policies name, in every database.
SELECT DISTINCT dbid AS database, refobjid AS role
FROM pg_shdepend
WHERE refclassid = 'pg_authid'::regclass AND deptype = 'r'
