-- Who may set each parameter that is named in $1, or every parameter if $2 is true.
SELECT lower(name) AS name, context
FROM pg_settings
WHERE $2 OR lower(name) = ANY($1)
