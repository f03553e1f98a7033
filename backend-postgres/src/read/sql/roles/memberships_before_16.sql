-- Every membership, before version 16. Its grantor means nothing there, so the bootstrap superuser
-- is given. The member's own attribute decides about inheriting, and SET ROLE is always allowed.
SELECT roleid,
       member,
       10::oid AS grantor,
       admin_option,
       NULL::bool AS inherit_option,
       true AS set_option
FROM pg_auth_members
