-- The objects that act with their owner's rights, whoever uses them.

-- SECURITY DEFINER routines. What they use is not known.
SELECT 'pg_proc'::regclass::oid AS catalog, oid, NULL::oid AS used
FROM pg_proc
WHERE prosecdef

UNION

-- Views, materialized views and tables with rules, once for each relation that they use.
SELECT 'pg_class'::regclass::oid, ev_class, refobjid
FROM pg_rewrite r
JOIN pg_class c ON c.oid = ev_class
JOIN pg_depend
  ON classid = 'pg_rewrite'::regclass AND objid = r.oid AND refclassid = 'pg_class'::regclass
WHERE refobjid <> ev_class
  -- The SELECT rule of a security_invoker view runs as the user. The CASE keeps the values of
  -- other options from being cast.
  AND NOT (ev_type = '1'
           AND EXISTS (SELECT FROM pg_options_to_table(reloptions)
                       WHERE CASE option_name WHEN 'security_invoker' THEN option_value::bool END))
