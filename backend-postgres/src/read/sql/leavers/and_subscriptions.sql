-- A part of owned_objects.sql, from version 16. Before it, only a superuser owns a subscription.
UNION ALL

SELECT subowner,
       'subscription ' || subname,
       CASE WHEN subpasswordrequired THEN 'login' ELSE 'superuser' END,
       NULL
FROM pg_subscription
WHERE subowner = ANY($1)
  AND subdbid = (SELECT oid FROM pg_database WHERE datname = current_database())
