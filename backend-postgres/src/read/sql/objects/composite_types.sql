-- The relations behind the types that CREATE TYPE ... AS made. They have no file, so an index finds
-- them without a scan of all relations.
SELECT oid FROM pg_class WHERE reltablespace = 0 AND relfilenode = 0 AND relkind = 'c'
