-- Whether an object is in one of the schemas named in $1.
{prefix}namespace IN (SELECT oid FROM pg_namespace WHERE nspname = ANY($1))
