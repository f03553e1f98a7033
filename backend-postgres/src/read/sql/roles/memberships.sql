-- Every membership, from version 16.
SELECT roleid, member, grantor, admin_option, inherit_option, set_option
FROM pg_auth_members
