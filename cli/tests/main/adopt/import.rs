//! Importing a real PostgreSQL server.

use std::collections::BTreeSet;

use regrant_testcontainers::postgres::PASSWORD;

use super::{Newcomer, SECRET};
use crate::project::Project;

const ACL: &str = include_str!("../../cases/acl.sql");

impl Newcomer {
    fn access(&self) -> BTreeSet<String> {
        let rows = self.sql(&format!(
            "SELECT DISTINCT kind, object, owner, grantee, privilege, grantable FROM ({ACL}) acl;
             SELECT DISTINCT member::regrole, roleid::regrole, admin_option FROM pg_auth_members;
             SELECT to_jsonb(r) - 'oid' FROM pg_authid r"
        ));
        rows.lines().map(str::to_owned).collect()
    }

    /// Each statement must change the access, and one apply must undo them all.
    #[track_caller]
    pub(super) fn survives(&self, damage: &[&str]) {
        let original = self.access();
        let mut last = original.clone();
        for statement in damage {
            self.sql(statement);
            assert!(
                std::mem::replace(&mut last, self.access()) != last,
                "`{statement}` changes nothing"
            );
        }
        self.project.run(0, "apply --yes --allow all");
        assert_eq!(
            Vec::from_iter(self.access().symmetric_difference(&original)),
            [""; 0]
        );
    }
}

#[test]
fn what_public_holds_and_lacks_is_restored() {
    let shop = Newcomer::start(
        "CREATE SCHEMA open CREATE TABLE a () CREATE TABLE b () CREATE TABLE c () CREATE TABLE hidden (id int, pay int);
         CREATE SCHEMA closed CREATE TABLE t (id serial);
         CREATE FUNCTION open.ping() RETURNS int LANGUAGE sql AS 'SELECT 1';
         CREATE FUNCTION open.sudo() RETURNS int LANGUAGE sql AS 'SELECT 1';
         GRANT USAGE ON SCHEMA open TO PUBLIC; GRANT SELECT ON open.a, open.b, open.c TO PUBLIC;
         GRANT SELECT (id) ON open.hidden TO PUBLIC; REVOKE EXECUTE ON FUNCTION open.sudo FROM PUBLIC",
    );
    shop.adopt("import");
    shop.survives(&[
        "GRANT CREATE ON DATABASE shop TO PUBLIC",
        "GRANT USAGE ON SCHEMA closed TO PUBLIC",
        "GRANT CREATE ON SCHEMA open TO PUBLIC",
        "GRANT SELECT ON closed.t, open.hidden TO PUBLIC",
        "GRANT SELECT (pay) ON open.hidden TO PUBLIC",
        "GRANT DELETE ON open.a TO PUBLIC",
        "GRANT USAGE ON closed.t_id_seq TO PUBLIC",
        "GRANT EXECUTE ON FUNCTION open.sudo TO PUBLIC",
        "REVOKE EXECUTE ON FUNCTION open.ping FROM PUBLIC",
        "REVOKE SELECT ON open.b FROM PUBLIC",
        "REVOKE CONNECT ON DATABASE shop FROM PUBLIC",
    ]);
    // Later migrations keep their say over the routines that they create or drop.
    shop.sql(
        "CREATE FUNCTION open.shared() RETURNS int LANGUAGE sql AS 'SELECT 1'; DROP FUNCTION open.ping;
         CREATE FUNCTION open.locked() RETURNS int LANGUAGE sql AS 'SELECT 1';
         REVOKE EXECUTE ON FUNCTION open.locked FROM PUBLIC",
    );
    shop.project.run(0, "plan --exit-code");
}

#[test]
fn a_default_for_public_does_not_open_the_tables_that_exist() {
    for place in ["", "IN SCHEMA hr"] {
        let shop = Newcomer::start(&format!(
            "CREATE SCHEMA hr CREATE TABLE pay (); GRANT USAGE ON SCHEMA hr TO PUBLIC;
             ALTER DEFAULT PRIVILEGES {place} GRANT SELECT ON TABLES TO PUBLIC"
        ));
        shop.adopt("import");
        shop.survives(&["GRANT SELECT ON hr.pay TO PUBLIC"]);
        shop.sql("CREATE TABLE hr.notices ()");
        shop.project.run(0, "plan --exit-code");
    }
}

#[test]
fn odd_names_attributes_and_owners_are_restored_and_no_secret_is_printed() {
    let shop = Newcomer::start(&format!(
        r#"CREATE ROLE "no" LOGIN CREATEDB PASSWORD '{SECRET}' CONNECTION LIMIT 3 VALID UNTIL '2031-01-01';
           CREATE ROLE "a: b, #c"; CREATE ROLE "group:x"; CREATE ROLE api; CREATE ROLE helper;
           COMMENT ON ROLE "no" IS '{SECRET}'; ALTER ROLE api SET app.jwt = '{SECRET}';
           ALTER ROLE helper SET pgrst.jwt_secret = '{SECRET}';
           GRANT "a: b, #c" TO "no" WITH ADMIN OPTION;
           CREATE SCHEMA "x.*" CREATE TABLE "*" ("Id" int) CREATE TABLE "it's ""q""" () CREATE TABLE z ();
           ALTER TABLE "x.*".z OWNER TO api; GRANT USAGE ON SCHEMA "x.*" TO api;
           GRANT UPDATE ("Id") ON "x.*"."*" TO "no"; GRANT SELECT ON "x.*"."it's ""q""" TO "a: b, #c", "group:x";
           GRANT SELECT ON "x.*"."*" TO api WITH GRANT OPTION; SET ROLE api; GRANT SELECT ON "x.*"."*" TO helper"#
    ));
    shop.adopt("import postgres")
        .prints("# - 1 role with a name that means something else in a policy left out: group:x")
        .says("left out: group:x")
        .says("the settings of api are left alone")
        .says("a policy names no grantor");
    shop.survives(&[
        r#"ALTER ROLE "no" NOLOGIN NOCREATEDB SUPERUSER CONNECTION LIMIT 9 VALID UNTIL '2040-01-01'"#,
        r#"REVOKE ADMIN OPTION FOR "a: b, #c" FROM "no""#,
        r#"ALTER TABLE "x.*".z OWNER TO helper"#,
        r#"REVOKE SELECT ON "x.*"."*" FROM api CASCADE"#,
        r#"GRANT ALL ON ALL TABLES IN SCHEMA "x.*" TO "a: b, #c""#,
        "GRANT pg_monitor TO helper",
    ]);
}

#[test]
fn a_shape_that_repeats_is_written_once_and_in_a_stable_order() {
    let tenant = |n: &usize| {
        format!(
            "CREATE SCHEMA tenant_{n} CREATE TABLE a () CREATE TABLE b () CREATE TABLE c () CREATE TABLE audit ();
             CREATE ROLE tenant_{n}_ro; CREATE ROLE tenant_{n}_rw; CREATE ROLE tenant_{n}_app LOGIN IN ROLE tenant_{n}_rw;
             GRANT USAGE ON SCHEMA tenant_{n} TO tenant_{n}_ro, tenant_{n}_rw;
             GRANT SELECT ON ALL TABLES IN SCHEMA tenant_{n} TO tenant_{n}_ro;
             GRANT ALL ON ALL TABLES IN SCHEMA tenant_{n} TO tenant_{n}_rw;
             ALTER DEFAULT PRIVILEGES IN SCHEMA tenant_{n} GRANT SELECT ON TABLES TO tenant_{n}_ro;"
        )
    };
    let import = |order: [usize; 4]| {
        let shop = Newcomer::start(&format!(
            "DROP SCHEMA public; {} CREATE ROLE ann; CREATE ROLE bob;
             GRANT DELETE ON tenant_1.a, tenant_1.b, tenant_1.c TO ann, bob",
            order.iter().map(tenant).collect::<String>()
        ));
        let policy = shop.adopt("import --target app --patterns").stdout;
        let portable = policy
            .lines()
            .skip(1)
            .filter(|line| !line.contains("identity:"));
        portable.map(|line| format!("{line}\n")).collect::<String>()
    };
    let policy = import([1, 2, 3, 4]);
    assert_eq!(policy, import([3, 1, 4, 2]));
    insta::assert_snapshot!(policy);
}

#[test]
fn a_pattern_is_written_only_where_a_default_shows_that_it_is_meant() {
    let tenant = |n| {
        format!(
            "CREATE SCHEMA tenant_{n} CREATE TABLE a () CREATE TABLE b () CREATE TABLE c (); CREATE ROLE tenant_{n}_ro ROLE ann;
             GRANT USAGE ON SCHEMA tenant_{n} TO tenant_{n}_ro; GRANT SELECT ON ALL TABLES IN SCHEMA tenant_{n} TO tenant_{n}_ro, PUBLIC;"
        )
    };
    let shop = Newcomer::start(&format!(
        "CREATE ROLE ann; {} ALTER DEFAULT PRIVILEGES IN SCHEMA tenant_1 GRANT SELECT ON TABLES TO tenant_1_ro",
        [1, 2, 3].map(tenant).concat()
    ));
    shop.adopt("import")
        .prints("identity:")
        .prints("future: true");
    shop.sql(
        "CREATE TABLE tenant_1.later (); CREATE TABLE tenant_2.later (); CREATE SCHEMA tenant_4;
         ALTER TABLE tenant_2.later OWNER TO ann",
    );
    shop.project.run(0, "plan --exit-code");
    shop.survives(&[
        "REVOKE SELECT ON tenant_1.later FROM tenant_1_ro",
        "GRANT SELECT ON tenant_2.later TO PUBLIC",
    ]);
    shop.adopt("import --patterns")
        .says("created later")
        .says("public on tables tenant_3.*");
}

#[test]
fn partitions_follow_their_table_only_where_it_shows_all_that_they_do_and_may_go() {
    let table = |name| {
        format!(
            "CREATE TABLE {name} (month int) PARTITION BY LIST (month); CREATE TABLE {name}_1 PARTITION OF {name} FOR VALUES IN (1);
             CREATE TABLE {name}_2 PARTITION OF {name} FOR VALUES IN (2);"
        )
    };
    let tables = ["open", "secured", "closed", "partly"];
    for default in [
        "",
        "ALTER DEFAULT PRIVILEGES FOR ROLE maker IN SCHEMA public GRANT SELECT ON TABLES TO ann, PUBLIC",
    ] {
        let shop = Newcomer::start(&format!(
            "CREATE ROLE ann; CREATE ROLE maker; {} ALTER TABLE secured ENABLE ROW LEVEL SECURITY;
             GRANT SELECT ON open, open_1, open_2, secured, secured_1, secured_2, closed_1, partly, partly_1 TO ann, PUBLIC;
             GRANT UPDATE (month) ON closed_2 TO ann; {default}",
            tables.map(table).concat()
        ));
        shop.adopt("import");
        shop.survives(&[
            "GRANT SELECT ON closed, closed_2, partly_2 TO ann, PUBLIC",
            "REVOKE SELECT ON open_1, secured_1, closed_1, partly_1 FROM ann, PUBLIC",
        ]);
        for name in tables {
            shop.sql(&format!(
                "DROP TABLE {name}_1, {name}_2; CREATE TABLE {name}_3 PARTITION OF {name} DEFAULT"
            ));
        }
        shop.project.run(0, "apply --yes");
        let opened =
            shop.sql("SELECT relname FROM pg_class WHERE relispartition AND has_table_privilege('ann', oid, 'select')");
        assert_eq!(opened, "open_3");
    }
}

#[test]
fn a_pattern_for_schemas_is_not_so_short_that_it_would_find_strangers() {
    let tenant = |n| {
        format!("CREATE SCHEMA s{n}; CREATE ROLE s{n}_ro; GRANT USAGE ON SCHEMA s{n} TO s{n}_ro;")
    };
    let shop = Newcomer::start(&[1, 2, 3].map(tenant).concat());
    shop.adopt("import --patterns")
        .prints("for_schemas: [s1, s2, s3]");
}

#[test]
fn chosen_roles_are_adopted_and_the_rest_left_alone() {
    let shop = Newcomer::start(
        "CREATE TABLE t (); CREATE ROLE others; CREATE ROLE app_web IN ROLE others; CREATE ROLE app_jobs;
         GRANT SELECT ON t TO app_web, others",
    );
    let policy = shop.adopt("import --role app_*").stdout;
    assert!(
        !policy.contains("to: others") && !policy.contains("revoke") && !policy.contains("owners"),
        "{policy}"
    );
    shop.sql("GRANT DELETE ON t TO others, PUBLIC");
    shop.survives(&[
        "GRANT DELETE ON t TO app_jobs",
        "REVOKE others FROM app_web",
    ]);
    shop.project
        .run(1, "import --role app_wbe")
        .says("did you mean `app_web`?");
}

#[test]
fn a_providers_roles_are_managed_only_where_they_are_the_users_own() {
    let mut shop = Newcomer::start(&format!(
        "CREATE ROLE supabase_admin; CREATE ROLE anon; CREATE ROLE admin LOGIN CREATEROLE PASSWORD '{PASSWORD}';
         GRANT pg_monitor TO admin; CREATE TABLE t (); GRANT SELECT ON t TO anon"
    ));
    shop.adopt("import").prints("anon: { login: false }");
    shop.project =
        Project::new("").with("DATABASE_URL", &shop.server.url("admin", PASSWORD, "shop"));
    let hosted = shop
        .adopt("import")
        .says("exact names: anon, supabase_admin");
    assert!(
        !hosted
            .prints("admin: { external: true, member_of: [pg_monitor] }")
            .stdout
            .contains("anon: {")
    );
    shop.adopt("import --role anon")
        .prints("anon: { login: false }");
}

#[test]
fn an_import_needs_to_know_its_system() {
    Project::new("")
        .run(1, "import")
        .says("regrant import postgres|snowflake|juju");
}

#[test]
fn what_an_import_cannot_restore_is_listed() {
    let shop = Newcomer::start(
        "CREATE ROLE r; CREATE SEQUENCE s; GRANT SELECT (last_value) ON s TO r;
         CREATE FUNCTION member() RETURNS int LANGUAGE sql AS 'SELECT 1';
         ALTER EXTENSION plpgsql ADD FUNCTION member(); REVOKE EXECUTE ON FUNCTION member() FROM PUBLIC",
    );
    shop.adopt("import")
        .says("r is not managed")
        .says("public.s.last_value")
        .says("nor restored: function public.member()");
}
