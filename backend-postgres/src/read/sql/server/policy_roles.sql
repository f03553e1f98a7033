-- The roles that row security policies name, in the databases with the oids in $1.
SELECT DISTINCT dbid AS database, refobjid AS role
FROM pg_shdepend
WHERE dbid = ANY($1) AND refclassid = 'pg_authid'::regclass AND deptype = 'r'
