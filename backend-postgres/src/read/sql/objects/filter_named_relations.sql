-- Whether a relation is one of those named in $6, each in the schema at the same place in $5. With
-- a join in place of the subqueries, the planner would scan the whole catalog.
oid = ANY(ARRAY(SELECT (SELECT c.oid
                        FROM pg_class c
                        WHERE relname = named.name::name AND relnamespace = n.oid)
                FROM unnest($5, $6) AS named (schema, name)
                JOIN pg_namespace n ON nspname = named.schema::name))
