-- The queries of views and materialized views, and the actions of rules, but not the built-in ones.
--
-- They are read as they are stored. pg_depend does not show a whole-row reference or what is
-- written, and printing a definition would wait for a lock on each of its tables.
SELECT ev_class AS oid,
       ev_type::text AS event,
       is_instead AND ev_qual::text = '<>' AS replaces_event,
       -- The CASE keeps the values of other options from being cast.
       reloptions IS NOT NULL
         AND EXISTS (SELECT FROM pg_options_to_table(reloptions)
                     WHERE CASE option_name WHEN 'security_invoker' THEN option_value::bool END)
         AS is_invoker,
       ev_qual::text AS condition,
       ev_action::text AS action
FROM pg_rewrite r
JOIN pg_class c ON c.oid = ev_class
WHERE r.oid >= 16384 AND ev_enabled IN ('O', 'A')
