-- A row if anything here can act with other rights than its user's, or name a table for someone who
-- cannot: a view or rule, a SECURITY DEFINER routine, one with an SQL-standard body, or a foreign
-- key that passes a write on.
SELECT
WHERE EXISTS (SELECT FROM pg_rewrite WHERE oid >= 16384)
   OR EXISTS (SELECT FROM pg_proc WHERE oid >= 16384 AND (prosecdef OR prosrc = ''))
   OR EXISTS (SELECT FROM pg_constraint
              WHERE contype = 'f' AND (confdeltype IN ('c', 'n', 'd') OR confupdtype IN ('c', 'n', 'd')))
