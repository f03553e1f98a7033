-- Tables, whether plain, partitioned or foreign, and views, materialized views and sequences.
SELECT CASE relkind WHEN 'v' THEN {view}
                    WHEN 'm' THEN {materialized_view}
                    WHEN 'S' THEN {sequence}
                    ELSE {table} END,
       CASE relkind WHEN 'S' THEN 's' ELSE 'r' END,
       relnamespace, oid, relname::text, NULL, relowner,
       CASE WHEN NOT relrowsecurity THEN 0
            WHEN relkind = 'p' THEN {row_secured_parent}
            ELSE {row_secured} END,
       relacl
FROM pg_class
WHERE relkind IN ('r', 'p', 'f', 'v', 'm', 'S') AND {is_read}
