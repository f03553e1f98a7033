//! Every kind of object that has an ACL, and what a plan says it did not judge.

use crate::rig::{Rig, assert_says, hazards, statements};

const OBJECTS: &str = "
    CREATE TYPE mood AS ENUM ('ok'); CREATE TYPE pair AS (a int); CREATE DOMAIN age AS int;
    CREATE TYPE span AS RANGE (subtype = text); CREATE TABLE t (a int); CREATE MATERIALIZED VIEW m AS SELECT 1;
    CREATE FOREIGN DATA WRAPPER w; CREATE SERVER far FOREIGN DATA WRAPPER w; CREATE FOREIGN TABLE ft () SERVER far;
    CREATE AGGREGATE total(int) (sfunc = int4pl, stype = int); SELECT lo_create(4711);
    REVOKE ALL ON TYPE mood, pair, age, span, t FROM PUBLIC; REVOKE ALL ON LANGUAGE plpgsql FROM PUBLIC;
    REVOKE ALL ON ROUTINE total(int) FROM PUBLIC;";

#[tokio::test]
async fn each_kind_is_granted_and_then_revoked() {
    let rig = Rig::new(OBJECTS);
    let conditions = [
        (
            "types: [public.mood, public.pair, public.span]",
            "has_type_privilege('r', 'mood', 'usage')",
        ),
        ("types: public.t", "has_type_privilege('r', 't', 'usage')"),
        (
            "domains: 'public.*'",
            "has_type_privilege('r', 'age', 'usage')",
        ),
        (
            "materialized_views: 'public.*'",
            "has_table_privilege('r', 'm', 'select')",
        ),
        (
            "tables: public.ft",
            "has_table_privilege('r', 'ft', 'truncate')",
        ),
        (
            "tables: public.t, columns: ctid",
            "has_column_privilege('r', 't', 'ctid', 'select')",
        ),
        (
            "functions: public.total",
            "has_function_privilege('r', 'total(int)', 'execute')",
        ),
        (
            "functions: 'pg_catalog.pg_ls_dir(text)'",
            "has_function_privilege('r', 'pg_ls_dir(text)', 'execute')",
        ),
        (
            "languages: plpgsql",
            "has_language_privilege('r', 'plpgsql', 'usage')",
        ),
        (
            "foreign_data_wrappers: w",
            "has_foreign_data_wrapper_privilege('r', 'w', 'usage')",
        ),
        (
            "foreign_servers: far",
            "has_server_privilege('r', 'far', 'usage')",
        ),
        (
            "tablespaces: pg_default",
            "has_tablespace_privilege('r', 'pg_default', 'create')",
        ),
        (
            "large_objects: 4711",
            "SELECT count(*) > 0 FROM pg_largeobject_metadata WHERE lomacl::text LIKE '%,r=rw/%'",
        ),
    ];
    let target = "scope: { schemas: [public, pg_catalog] }\nroles: { r: }";
    let rules: String = conditions
        .iter()
        .map(|(objects, _)| format!("\n  - {{ to: r, privileges: all, {objects} }}"))
        .collect();
    rig.converge(&format!("{target}\ngrants:{rules}")).await;
    rig.expect(&conditions.map(|(_, condition)| condition).join("\n"));
    rig.converge(target).await;
    rig.expect(
        &conditions
            .map(|(_, condition)| format!("NOT ({condition})"))
            .join("\n"),
    );
}

#[tokio::test]
async fn each_kind_changes_hands() {
    let rig = Rig::new(&format!(
        "{OBJECTS} CREATE TABLE s (a serial, b int GENERATED ALWAYS AS IDENTITY);"
    ));
    let owned = [
        "tables: 'public.*'",
        "types: 'public.*'",
        "functions: public.total",
        "foreign_servers: far",
    ];
    let owned = [
        &owned[..],
        &[
            "large_objects: 4711",
            "languages: plpgsql",
            "databases: shop",
            "schemas: public",
        ],
    ]
    .concat();
    let rules: String = owned
        .iter()
        .map(|objects| format!("\n  - {{ to: r, {objects} }}"))
        .collect();
    let target = format!("roles: {{ r: }}\nowners:{rules}");
    assert!(hazards(&rig.plan(&target).await).contains(&"ownership"));
    rig.converge(&target).await;
    rig.expect(
        "SELECT bool_and(relowner = 'r'::regrole) FROM pg_class WHERE relnamespace = 'public'::regnamespace
         SELECT bool_and(typowner = 'r'::regrole) FROM pg_type WHERE typname IN ('mood', 'pair', 'age', 'span')
         SELECT proowner = 'r'::regrole FROM pg_proc WHERE proname = 'total'
         SELECT srvowner = 'r'::regrole FROM pg_foreign_server
         SELECT lomowner = 'r'::regrole FROM pg_largeobject_metadata
         SELECT datdba = 'r'::regrole FROM pg_database WHERE datname = 'shop'",
    );
}

#[tokio::test]
async fn what_a_version_lacks_is_an_error_that_names_the_version() {
    let rig = Rig::new("CREATE TABLE t (); CREATE ROLE g;");
    let features = [
        (
            15,
            "grants: { to: r, privileges: [set, alter system], parameters: [Sort_Mem, app.mode] }",
            "has_parameter_privilege('r', 'work_mem', 'alter system') AND has_parameter_privilege('r', 'app.mode', 'set')",
        ),
        (
            17,
            "grants: { to: r, privileges: maintain, tables: public.t }",
            "has_table_privilege('r', 't', 'maintain')",
        ),
        (
            18,
            "grants: { to: r, privileges: select, large_objects: '*', future: true, created_by: g }",
            "SELECT count(*) = 1 FROM pg_default_acl WHERE defaclobjtype = 'L'",
        ),
    ];
    for (since, rule, condition) in features {
        let target = format!("roles: {{ r: }}\n{rule}");
        if rig.server.major() < since {
            let versions = [
                format!("PostgreSQL {since}"),
                format!("this server is {}", rig.server.major()),
            ];
            assert_says(rig.refusal(&target).await, &[&versions[0], &versions[1]]);
        } else {
            rig.converge(&target).await;
            rig.expect(condition);
            rig.converge("roles: { r: }").await;
            rig.expect(&format!("NOT ({condition})"));
        }
    }
}

#[tokio::test]
async fn patterns_pass_over_an_extensions_members() {
    let rig = Rig::new(
        "CREATE TABLE own (); CREATE TABLE member (); ALTER EXTENSION plpgsql ADD TABLE member; CREATE ROLE r;",
    );
    rig.converge("roles: { r: }\ngrants: { to: r, privileges: select, tables: 'public.*' }")
        .await;
    rig.expect("has_table_privilege('r', 'own', 'select')\nNOT has_table_privilege('r', 'member', 'select')");
    rig.converge("roles: { r: }\ngrants: { to: r, privileges: select, tables: public.member }")
        .await;
    rig.expect("NOT has_table_privilege('r', 'own', 'select')\nhas_table_privilege('r', 'member', 'select')");
}

#[tokio::test]
async fn in_sync_names_what_it_did_not_judge() {
    let rig = Rig::new(
        "CREATE TABLE secured (); ALTER TABLE secured ENABLE ROW LEVEL SECURITY; CREATE DATABASE other;
         CREATE ROLE r; CREATE ROLE stranger; CREATE ROLE boss SUPERUSER; GRANT SELECT ON secured TO stranger;",
    );
    let plan = rig.plan("roles: { r: }").await;
    assert_eq!(statements(&plan), [""; 0]);
    let target = &plan.targets()[0];
    assert_says(
        target.blind_spots().join("\n"),
        &[
            "row-level security",
            "public.secured",
            "out of scope: other",
        ],
    );
    let unmanaged: Vec<_> = target
        .unmanaged()
        .iter()
        .map(|role| &*role.principal)
        .collect();
    assert!(
        ["stranger", "boss", "public"]
            .iter()
            .all(|role| unmanaged.contains(role)),
        "{unmanaged:?}"
    );
}

#[tokio::test]
async fn a_grant_that_will_not_work_as_meant_is_warned_of() {
    let rig = Rig::new(
        "CREATE SCHEMA s; CREATE ROLE a; CREATE ROLE b; CREATE TABLE s.t (); ALTER TABLE s.t OWNER TO b;",
    );
    let plan = rig
        .plan("roles: { r: }\ngrants: { to: r, privileges: select, tables: 's.*', future: true, created_by: a }")
        .await;
    assert_says(
        plan.targets()[0].warnings().join("\n").to_lowercase(),
        &["usage", "created_by"],
    );
}

#[tokio::test]
async fn other_sessions_temporary_tables_and_a_hostile_search_path_change_nothing() {
    let rig = Rig::new(
        "CREATE ROLE r; CREATE TABLE t (); CREATE TABLE public.pg_class (); CREATE VIEW public.pg_roles AS SELECT 1;
         ALTER DATABASE shop SET search_path = public, pg_catalog; ALTER DATABASE shop SET standard_conforming_strings = off;
         ALTER DATABASE shop SET quote_all_identifiers = on; CREATE FUNCTION f(text) RETURNS int LANGUAGE sql AS 'SELECT 1';",
    );
    let session = rig.session().await;
    session
        .batch_execute("CREATE TEMP TABLE scratch (); GRANT SELECT ON scratch TO r")
        .await
        .unwrap();
    let target = "roles: { r: { comment: 'a\\b' } }
grants: [{ to: r, privileges: select, tables: public.t }, { to: r, privileges: execute, functions: 'public.f(text)' }]";
    let ran = rig.converge(target).await;
    assert!(
        ran.iter().all(|statement| !statement.contains("REVOKE")),
        "{ran:?}"
    );
    rig.expect("has_table_privilege('r', 't', 'select')");
}

/// Single-user mode, in which some images load their first schema, gives out oids from initdb's
/// range. Renaming a schema that initdb made has the same result.
#[tokio::test]
async fn objects_with_low_oids_are_managed_like_any_other() {
    let rig = Rig::new("ALTER SCHEMA information_schema RENAME TO early");
    rig.converge(
        "roles: { reader: }
grants: { to: reader, privileges: select, tables: 'early.*' }
revoke:
  - { from: public, privileges: execute, functions: 'early.*' }
  - { from: public, privileges: usage, domains: 'early.*' }",
    )
    .await;
    rig.expect(
        "has_table_privilege('reader', 'early._pg_foreign_servers', 'SELECT')
         NOT has_function_privilege('reader', 'early._pg_char_max_length(oid, int)', 'EXECUTE')
         NOT has_type_privilege('reader', 'early.yes_or_no', 'USAGE')",
    );
}

#[tokio::test]
async fn what_a_pattern_passes_over_and_a_role_holds_is_a_blind_spot() {
    let rig = Rig::new(
        "CREATE ROLE r; CREATE FUNCTION member() RETURNS int LANGUAGE sql AS 'SELECT 1';
         ALTER EXTENSION plpgsql ADD FUNCTION member(); GRANT EXECUTE ON FUNCTION member() TO r;",
    );
    let granting = async |names: &str| {
        let plan = rig
            .plan(&format!(
                "roles: {{ r: }}\ngrants: {{ to: r, privileges: execute, functions: [{names}] }}"
            ))
            .await;
        assert!(plan.is_empty());
        plan.targets()[0].blind_spots().concat()
    };
    assert_says(
        granting("'public.*'").await,
        &["a pattern passes over", "r on function public.member()"],
    );
    assert_eq!(granting("'public.*', public.member").await, "");
    let revoking = rig
        .plan("revoke: { from: public, privileges: execute, functions: 'public.*' }")
        .await;
    assert_says(
        revoking.targets()[0].blind_spots().concat(),
        &["public on function public.member()"],
    );
}

#[tokio::test]
async fn a_procedure_is_told_from_one_with_the_same_types_and_an_output() {
    let rig = Rig::new("CREATE PROCEDURE p(a int, b int) LANGUAGE sql AS 'SELECT 1'");
    let shorter = if rig.server.major() >= 14 {
        "a int, OUT b int"
    } else {
        "a int"
    };
    rig.sql(&format!(
        "CREATE PROCEDURE p({shorter}) LANGUAGE sql AS 'SELECT 1'"
    ));
    rig.converge("roles: { r: }\nowners: { to: r, procedures: 'public.*' }\nrevoke: { from: public, privileges: all, procedures: 'public.*' }").await;
    rig.expect("SELECT bool_and(proacl = '{r=X/r}') FROM pg_proc WHERE proname = 'p'");
}
