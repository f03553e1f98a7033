-- The triggers that call a function which is not built in. A partition's copy of its parent's
-- trigger is among them.
SELECT tgrelid AS oid, tgfoid AS function, tgtype::int AS type
FROM pg_trigger
WHERE tgfoid >= 16384 AND tgenabled <> 'D'
