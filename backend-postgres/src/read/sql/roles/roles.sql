-- Every role, with each attribute under its key in a policy.
-- $1 has the oids of the roles whose name or comment the server cannot send.
SELECT r.oid,
       CASE WHEN r.oid <> ALL($1) THEN rolname::text END AS name,
       rolconnlimit::text AS connection_limit,
       CASE WHEN isfinite(rolvaliduntil)
            THEN to_char(rolvaliduntil AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"')
            ELSE coalesce(rolvaliduntil::text, 'infinity')
       END AS valid_until,
       CASE WHEN r.oid <> ALL($1) THEN description END AS comment,
       rolcanlogin AS login,
       rolsuper AS superuser,
       rolcreatedb AS createdb,
       rolcreaterole AS createrole,
       rolreplication AS replication,
       rolbypassrls AS bypassrls,
       rolinherit AS inherit
FROM pg_roles r
LEFT JOIN pg_shdescription d ON d.objoid = r.oid AND d.classoid = 'pg_authid'::regclass
