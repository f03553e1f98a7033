-- The objects without an ACL that one of the roles $1 owns in this database, and who needs a right
-- to hand each over. The placeholders are empty where the server is too old for them.
SELECT refobjid AS owner,
       pg_describe_object(classid, objid, 0) AS description,
       CASE WHEN classid = 'pg_publication'::regclass
                 AND (objid IN (SELECT oid FROM pg_publication WHERE puballtables)
                      {or_publishes_a_schema})
            THEN 'superuser'
            ELSE 'heir'
       END AS needs,
       (pg_identify_object(classid, objid, 0)).schema AS quoted_schema
FROM pg_shdepend
WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
  AND deptype = 'o'
  AND refobjid = ANY($1)
  AND classid = ANY(ARRAY['pg_publication', 'pg_collation', 'pg_conversion', 'pg_operator',
                          'pg_opclass', 'pg_opfamily', 'pg_statistic_ext', 'pg_ts_dict',
                          'pg_ts_config']::regclass[])

{and_subscriptions}

ORDER BY description
