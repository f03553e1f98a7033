-- Default privileges, each as a nameless future object that its creator owns. The kind is -1 for
-- one that a later version of the server has added.
SELECT CASE defaclobjtype WHEN 'r' THEN {table}
                          WHEN 'S' THEN {sequence}
                          WHEN 'f' THEN {function}
                          WHEN 'T' THEN {type_}
                          WHEN 'n' THEN {schema}
                          WHEN 'L' THEN {large_object}
                          ELSE -1 END,
       'r', defaclnamespace, oid, '', NULL, defaclrole, {future}, defaclacl
FROM pg_default_acl
