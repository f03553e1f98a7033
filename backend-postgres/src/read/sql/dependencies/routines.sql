-- The routines that are not built in, with their bodies. One in C has none to read, and matters
-- only if it runs as its owner. An aggregate calls the functions that it is made of.
SELECT p.oid,
       prosecdef AS is_definer,
       provolatile = 'v' AS is_volatile,
       coalesce(lanname::text, '') AS language,
       CASE WHEN prolang IN (12, 13) THEN '' ELSE prosrc END AS source,
       {parsed_body}::text AS parsed_body,
       (SELECT substr(setting, 13)
        FROM unnest(proconfig) AS setting
        WHERE starts_with(lower(setting), 'search_path=')) AS search_path,
       (SELECT ARRAY[aggtransfn::oid, aggfinalfn, aggcombinefn, aggmtransfn, aggmfinalfn]
        FROM pg_aggregate
        WHERE prokind = 'a' AND aggfnoid = p.oid) AS parts
FROM pg_proc p
LEFT JOIN pg_language l ON l.oid = prolang
WHERE p.oid >= 16384 AND (prolang NOT IN (12, 13) OR prosecdef OR prokind = 'a')
