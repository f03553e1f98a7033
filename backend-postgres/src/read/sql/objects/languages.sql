-- Trusted languages. Nothing can be granted on the others.
SELECT {language}, 'l', 0::oid, oid, lanname::text, NULL, lanowner, 0, lanacl
FROM pg_language
WHERE lanpltrusted
