-- Databases. A connection limit of -2 marks one whose DROP DATABASE was cut short.
SELECT {database}, 'd', 0::oid, oid, datname::text, NULL::text, datdba,
       {system} * datistemplate::int
           + CASE WHEN NOT datallowconn OR datconnlimit = -2 THEN {closed_to_all}
                  WHEN NOT has_database_privilege(oid, 'connect') THEN {closed_to_login}
                  ELSE 0
             END,
       datacl
FROM pg_database
