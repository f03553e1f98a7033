-- It is named in $2, or its table in $3.
OR attname IN (SELECT unnest($2))
OR (attnum > 0 AND attrelid IN (SELECT oid FROM pg_class WHERE relname = ANY($3)))
