-- Procedures, and functions of every sort.
SELECT CASE prokind WHEN 'p' THEN {procedure} ELSE {function} END,
       'f', pronamespace, oid, proname::text, oidvectortypes(proargtypes), proowner, 0, proacl
FROM pg_proc
WHERE {is_read}
