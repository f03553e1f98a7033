-- Types and domains.
SELECT CASE typtype WHEN 'd' THEN {domain} ELSE {type_} END,
       'T', typnamespace, oid, typname::text, NULL::text, typowner,
       CASE WHEN typtype = 'm' THEN {multirange}
            WHEN typrelid <> 0 AND typrelid NOT IN ({composite_types})
                THEN {row_type}
            ELSE 0
       END,
       typacl
FROM pg_type
-- An array has the privileges of its element type, and from version 17 a multirange has those of
-- its range.
WHERE NOT (typtype = 'b' AND typlen = -1 AND typelem <> 0)
  AND typisdefined
  AND (typtype <> 'm' OR {multiranges_have_acls})
  AND {is_read}
  -- A table's row type is read only if it has an ACL, if it is named in $4, or for a snapshot.
  AND (typrelid = 0
       OR {reads_all_row_types}
       OR typacl IS NOT NULL
       OR typname = ANY($4)
       OR typrelid IN ({composite_types}))
