-- The databases in which anything depends on one of the roles $1. These catalogs are shared, so
-- they also tell of databases that the login cannot connect to.
SELECT refobjid AS role,
       dbid AS database,
       bool_or(deptype = 'i') AS has_initial_privileges,
       -- REASSIGN OWNED hands over neither default privileges nor user mappings.
       bool_or(deptype = 'o'
               AND classid NOT IN ('pg_default_acl'::regclass, 'pg_user_mapping'::regclass)
              ) AS owns,
       bool_or(deptype = 'o'
               AND classid IN ('pg_event_trigger'::regclass, 'pg_foreign_data_wrapper'::regclass)
              ) AS needs_superuser_as_heir
FROM pg_shdepend
WHERE refclassid = 'pg_authid'::regclass AND refobjid = ANY($1) AND dbid <> 0
GROUP BY refobjid, dbid

UNION ALL

-- A subscription is in a shared catalog, yet can be handed over only from its own database.
SELECT subowner, subdbid, false, true, current_setting('server_version_num')::int < 160000
FROM pg_subscription
WHERE subowner = ANY($1)
