-- A part of owned_objects.sql, from version 15.
OR objid IN (SELECT pnpubid FROM pg_publication_namespace)
