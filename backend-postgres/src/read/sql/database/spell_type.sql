-- The type $1 as the signatures of routines spell it.
SELECT format_type($1, NULL)
