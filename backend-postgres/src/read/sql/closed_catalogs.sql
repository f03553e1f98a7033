-- Which of the catalogs named in $1 the login may not read.
SELECT ARRAY(SELECT name
             FROM unnest($1) AS name
             WHERE NOT has_any_column_privilege(to_regclass('pg_catalog.' || name), 'select')
            ) AS closed,
       -- A database that takes any bytes for text refuses to send those that are not UTF-8,
       -- unless the client takes any bytes too.
       CASE getdatabaseencoding()
           WHEN 'SQL_ASCII' THEN set_config('client_encoding', 'SQL_ASCII', true)
       END AS client_encoding
