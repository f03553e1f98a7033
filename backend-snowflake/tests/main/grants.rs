use insta::assert_snapshot;
use regrant_testcontainers::snowflake::Options;

use crate::account::{Account, repeat, show};

const SHOP: &str = "CREATE DATABASE db; CREATE SCHEMA db.s; CREATE TABLE db.s.t1 (a INT); CREATE TABLE db.s.t2 (a INT);
    CREATE VIEW db.s.v AS SELECT 1; CREATE ROLE r; CREATE ROLE other;";
const ROUTINES: &str = r#"CREATE DATABASE db; CREATE SCHEMA db.s;
    CREATE PROCEDURE db.s.p(a STRING) RETURNS STRING AS 'x';
    CREATE PROCEDURE db.s.p(a INT, b TEXT DEFAULT 'x') RETURNS TABLE (c STRING) AS 'x';
    CREATE FUNCTION db.s."f():odd"(v VECTOR(FLOAT, 8), d DOUBLE PRECISION) RETURNS INT AS 'x';
    CREATE FUNCTION db.s.sole(at DATETIME) RETURNS INT AS 'x';"#;

#[tokio::test]
async fn routines_converge_under_both_forms_of_name() {
    for legacy in [false, true] {
        let account = Account::with(Options::default().legacy_names(legacy), ROUTINES).await;
        let policy = r#"
            roles: { r: , db.reader: }
            grants:
              - { to: r, profile: read, schemas: [db.s] }
              - { to: r, privileges: [usage], procedures: ["db.s.p(string)"] }
              - { to: db.reader, privileges: [usage], procedures: ["db.s.p(decimal(10, 2), varchar(5))"] }
              - { to: r, privileges: [usage], functions: [db.s.sole, 'db.s."f():odd"(vector(float, 8), real)'] }"#;
        let shown = account.converge(policy).await;
        assert!(shown.contains(r#"GRANT USAGE ON PROCEDURE "DB"."S"."P"(VARCHAR) TO ROLE "R";"#));
        assert_snapshot!("routines", shown);
    }
}

#[tokio::test]
async fn an_ambiguous_or_wrong_signature_lists_the_overloads() {
    let account = Account::new(ROUTINES).await;
    for name in ["db.s.p", "db.s.p(date)"] {
        let error = account
            .refusal(&format!(
                "grants: [{{ to: sysadmin, privileges: usage, procedures: '{name}' }}]"
            ))
            .await;
        assert!(
            error.contains("\"DB.S.P(VARCHAR)\"") && error.contains("\"DB.S.P(NUMBER, VARCHAR)\""),
            "{error}"
        );
    }
}

#[tokio::test]
async fn every_kind_is_granted_owned_and_revoked() {
    let in_schema = "tables dynamic_tables event_tables external_tables iceberg_tables interactive_tables views \
        materialized_views semantic_views functions procedures sequences stages file_formats streams tasks pipes alerts secrets \
        services streamlits models model_monitors agents mcp_servers git_repositories image_repositories workspaces snapshots \
        tags aggregation_policies authentication_policies masking_policies password_policies projection_policies \
        row_access_policies session_policies";
    let in_account = "warehouses compute_pools integrations external_volumes resource_monitors failover_groups \
        replication_groups connections users databases";
    let account =
        Account::new("CREATE DATABASE db; CREATE SCHEMA db.s; CREATE ROLE r; CREATE ROLE keeper")
            .await;
    let mut grants =
        "  - { to: r, privileges: all, account: true }\n  - { to: r, privileges: all, schemas: db.s }\n".to_owned();
    let (mut owners, mut made) = (String::new(), Vec::new());
    for (prefix, key) in in_schema
        .split(' ')
        .map(|key| ("db.s.", key))
        .chain(in_account.split(' ').map(|key| ("", key)))
    {
        let keyword = key
            .strip_suffix("ies")
            .map_or(key[..key.len() - 1].to_owned(), |stem| format!("{stem}y"))
            .replace('_', " ");
        let is_routine = matches!(key, "functions" | "procedures");
        let name = format!("{prefix}my_{key}{}", if is_routine { "()" } else { "" });
        account
            .execute(&format!(
                "CREATE {keyword} {name} {}",
                if is_routine { "RETURNS INT AS 'x'" } else { "" }
            ))
            .unwrap();
        let future = !prefix.is_empty()
            && !key.ends_with("policies")
            && !matches!(key, "tags" | "snapshots");
        grants +=
            &format!("  - {{ to: r, privileges: all, {key}: '{prefix}*', future: {future} }}\n");
        if !matches!(
            key,
            "services" | "models" | "model_monitors" | "connections"
        ) {
            owners += &format!("  - {{ to: keeper, {key}: '{name}' }}\n");
            made.push((keyword, name));
        }
    }
    let roles = "roles: { r: , keeper: }\n";
    assert_snapshot!(account.converge(&format!("{roles}grants:\n{grants}")).await);
    account.converge(&format!("{roles}owners:\n{owners}")).await;
    assert!(made.iter().all(|(kind, name)| account.has_privilege(
        "keeper",
        "OWNERSHIP",
        kind,
        name
    )));
    assert!(account.execute("SHOW GRANTS TO ROLE r").unwrap().is_empty());
    assert!(
        account
            .execute("SHOW FUTURE GRANTS TO ROLE r")
            .unwrap()
            .is_empty()
    );
}

#[tokio::test]
async fn only_the_difference_is_sent_and_drift_under_a_pattern_is_seen() {
    let account = Account::new(SHOP).await;
    let policy = "
        roles: { r: }
        grants: [{ to: r, profile: read, schemas: db.s }]";
    account.converge(policy).await;
    account.execute("REVOKE SELECT ON TABLE db.s.t2 FROM ROLE r; GRANT DELETE ON TABLE db.s.t1 TO ROLE r; GRANT DELETE ON TABLE db.s.t1 TO ROLE other").unwrap();
    assert_snapshot!(account.converge(policy).await);
    assert!(account.has(("other", "DELETE", "TABLE", "db.s.t1")));
}

#[tokio::test]
async fn odd_names_stay_names_even_where_the_account_ignores_case() {
    let account = Account::with(Options::default().quoted_identifiers_ignore_case(true), r#"
        CREATE DATABASE "a.b"; CREATE SCHEMA "a.b"."s ""q"; CREATE TABLE "a.b"."s ""q"."t" (a INT); CREATE TABLE "a.b"."s ""q".t (a INT);
        CREATE FUNCTION "a.b"."s ""q".f() RETURNS INT AS 'x'; CREATE USER "Ann@x.y""#).await;
    let policy = r#"
        roles:
          '"x""; DROP ROLE y; --"': { comment: "it's a \\ and\na line", users: ['"Ann@x.y"'] }
          '"a.b"."r.1"': { members: ['"x""; DROP ROLE y; --"'] }
        grants:
          - { to: '"a.b"."r.1"', privileges: usage, schemas: '"a.b"."s ""q"' }
          - { to: '"a.b"."r.1"', privileges: select, tables: '"a.b"."s ""q"."t"' }
          - { to: '"a.b"."r.1"', privileges: usage, functions: '"a.b".*.*', future: true }"#;
    assert_snapshot!(account.converge(policy).await);
}

#[tokio::test]
async fn an_exact_table_name_finds_any_relation_and_a_pattern_only_tables() {
    let account = Account::new(&format!(
        "{SHOP} CREATE DYNAMIC TABLE db.s.d AS SELECT 1; CREATE MATERIALIZED VIEW db.s.m AS SELECT 1"
    ))
    .await;
    let policy = "
        roles: { r: , other: }
        grants:
          - { to: [r, other], privileges: usage, databases: db }
          - { to: [r, other], privileges: usage, schemas: db.s }
          - { to: r, privileges: select, tables: [db.s.d, db.s.m, db.s.v] }
          - { to: other, privileges: select, tables: 'db.*.*', except: db.s.t2 }";
    assert_snapshot!(account.converge(policy).await);
}

#[tokio::test]
async fn on_all_is_used_only_where_it_cannot_reach_further_than_the_rule() {
    let tables = repeat(12, |n| format!("CREATE TABLE db.s.t{n} (a INT)"));
    for (selector, more, statements) in [
        ("tables: 'db.s.*'", "", 1),
        ("tables: 'db.s.t*'", "", 12),
        ("tables: 'db.s.*', except: 'db.s.secret*'", "", 12),
        ("tables: 'db.s.*'", "CREATE DYNAMIC TABLE db.s.d", 12),
        (
            "tables: 'db.s.*'",
            "GRANT SELECT ON TABLE db.s.t0 TO ROLE sysadmin",
            11,
        ),
    ] {
        let account = Account::new(&format!(
            "CREATE DATABASE db; CREATE SCHEMA db.s; {tables} {more}"
        ))
        .await;
        let shown = account
            .converge(&format!(
                "grants: [{{ to: sysadmin, privileges: select, {selector} }}]"
            ))
            .await;
        assert_eq!(shown.matches("GRANT SELECT").count(), statements, "{shown}");
    }
}

#[tokio::test]
async fn future_grants_work_at_both_levels_and_shadowing_is_a_hazard() {
    let account = Account::new(SHOP).await;
    let wide = "
        roles: { r: , other: }
        grants:
          - { to: r, privileges: select, tables: 'db.*.*', future: only }
          - { to: r, privileges: usage, schemas: 'db.*', future: only }";
    let both = format!(
        "{wide}\n          - {{ to: other, privileges: select, tables: 'db.s.*', future: only }}"
    );
    let first = account.converge(wide).await;
    account.execute("CREATE TABLE db.s.before (a INT)").unwrap();
    let second = account.converge(&both).await;
    account.execute("CREATE TABLE db.s.after (a INT)").unwrap();
    assert!(
        account.has(("r", "SELECT", "TABLE", "db.s.before"))
            && !account.has(("r", "SELECT", "TABLE", "db.s.after"))
    );
    let standing = show(&account.plan(&both).await);
    let lifted = account.converge("roles: { other: }").await;
    assert_snapshot!([first, second, standing, lifted].join("\n\n"));
}

#[tokio::test]
async fn stages_get_what_suits_them_in_the_order_that_snowflake_needs() {
    let account = Account::new(&format!(
        "{SHOP} CREATE STAGE db.s.inside; CREATE STAGE db.s.outside URL = 's3://b'"
    ))
    .await;
    let policy = "
        roles: { r: }
        grants:
          - { to: r, privileges: [write, usage], stages: 'db.s.*', future: true }
          - { to: r, privileges: read, stages: 'db.s.*', future: true, grant_option: true }";
    let given = account.converge(policy).await;
    let expired = "
        roles: { r: }
        grants: [{ to: r, privileges: read, stages: 'db.s.*', future: true, expires: 2020-01-01 }]";
    assert_snapshot!([given, account.converge(expired).await].join("\n\n"));
}

#[tokio::test]
async fn imported_privileges_are_one_grant() {
    let account =
        Account::new("CREATE DATABASE own; CREATE DATABASE weather FROM SHARE p.s; CREATE ROLE r")
            .await;
    let policy = "
        roles: { r: }
        grants:
          - { to: r, privileges: imported privileges, databases: [weather, snowflake] }
          - { to: r, profile: read, schemas: '*.*' }";
    let given = account.converge(policy).await;
    assert!(account.has(("r", "SELECT", "VIEW", "weather.shared.orders")));
    assert_snapshot!([given, account.converge("roles: { r: }").await].join("\n\n"));
}

#[tokio::test]
async fn what_was_passed_on_is_kept_or_named_as_a_cascade() {
    let account = Account::new(&format!(
        "{SHOP} CREATE ROLE kept; GRANT USAGE ON DATABASE db TO ROLE public; GRANT USAGE ON SCHEMA db.s TO ROLE public;
        GRANT SELECT ON TABLE db.s.t1 TO ROLE r WITH GRANT OPTION; USE ROLE r;
        GRANT SELECT ON TABLE db.s.t1 TO ROLE kept; GRANT SELECT ON TABLE db.s.t1 TO ROLE other"
    ))
    .await;
    let gaps = account.watch(&[
        ("kept", "SELECT", "TABLE", "db.s.t1"),
        ("r", "SELECT", "TABLE", "db.s.t1"),
    ]);
    let policy = "
        roles: { r: , kept: }
        grants: [{ to: [r, kept], privileges: select, tables: db.s.t1 }]";
    assert_snapshot!(account.converge(policy).await);
    assert_eq!(*gaps.lock().unwrap(), [""; 0]);
}

#[tokio::test]
async fn ownership_moves_without_a_gap_for_the_old_owner_or_anyone_else() {
    let account = Account::new(&format!(
        "{SHOP} CREATE SCHEMA db.m WITH MANAGED ACCESS; CREATE TABLE db.m.t (a INT);
        GRANT OWNERSHIP ON TABLE db.s.t1 TO ROLE r; GRANT SELECT ON TABLE db.s.t1 TO ROLE other"
    ))
    .await;
    let gaps = account.watch(&[
        ("r", "SELECT", "TABLE", "db.s.t1"),
        ("other", "SELECT", "TABLE", "db.s.t1"),
    ]);
    let policy = "
        roles: { r: , boss: , heir: { members: boss } }
        grants: [{ to: r, privileges: select, tables: db.s.t1 }]
        owners:
          - { to: heir, tables: [db.s.t1, db.m.t] }
          - { to: boss, schemas: db.m }
          - { to: useradmin, roles: '*' }";
    assert_snapshot!(account.converge(policy).await);
    assert_eq!(*gaps.lock().unwrap(), [""; 0]);
}

#[tokio::test]
async fn scope_bounds_what_is_taken_and_revoke_reaches_external_roles() {
    let account = Account::new(&format!(
        "{SHOP} CREATE DATABASE elsewhere; CREATE DATABASE ROLE elsewhere.theirs; CREATE USER ann;
        GRANT MONITOR ON DATABASE elsewhere TO DATABASE ROLE elsewhere.theirs; GRANT USAGE ON DATABASE elsewhere TO ROLE r;
        GRANT SELECT ON ALL TABLES IN SCHEMA db.s TO ROLE r; GRANT SELECT ON TABLE db.s.t1 TO ROLE other;
        GRANT SELECT ON ALL TABLES IN SCHEMA db.s TO ROLE public; GRANT USAGE ON DATABASE db TO USER ann"
    ))
    .await;
    let policy = "
        scope: { databases: db, except: db.s.t2, roles: '*', except_roles: 'oth*' }
        grants: [{ to: 'user:ann', privileges: monitor, databases: db }]
        revoke:
          - { from: public, privileges: all, tables: 'db.*.*' }
          - { from: 'user:ann', privileges: usage, databases: db }";
    assert_snapshot!(account.converge(policy).await);
}

#[tokio::test]
async fn a_control_character_is_sent_but_never_printed() {
    let table = "db.s.\"A\nDROP ROLE r;\u{1b}[2J\"";
    let account = Account::new(&format!("{SHOP} CREATE TABLE {table} (a INT)")).await;
    let policy = "roles: { r: { comment: \"a\\tb\" } }\ngrants: { to: r, privileges: select, tables: 'db.s.a*' }";
    let plan = account.plan(policy).await;
    let printed: Vec<_> = plan.targets()[0].statements().collect();
    let expected = [
        r#"-- ALTER ROLE "R" SET COMMENT = 'a\tb';"#,
        r#"-- GRANT SELECT ON TABLE "DB"."S"."A\nDROP ROLE r;\u{1b}[2J" TO ROLE "R";"#,
    ];
    assert_eq!(printed, expected);
    assert!(show(&plan).contains("only `apply` runs it"));
    account.try_apply(policy).await.unwrap();
    assert!(
        account.has_privilege("r", "SELECT", "TABLE", table)
            && account.plan(policy).await.is_empty()
    );
}
