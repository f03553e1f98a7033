//! Logins without superuser, as on managed services.

use regrant_testcontainers::postgres::PASSWORD;

use crate::rig::{Rig, assert_says};

/// What a refusal suggests first.
#[derive(Debug, PartialEq)]
enum Advice {
    Run(String),
    /// Before version 16, CREATEROLE lets the login's own policy put it in any role.
    AddMembership(String),
}

fn advice(refusal: &str) -> Advice {
    let help = refusal
        .lines()
        .find(|line| line.contains("help: "))
        .unwrap_or_else(|| panic!("{refusal}"));
    if let Some((_, statement)) = help.split_once(" run: ") {
        return Advice::Run(statement.to_owned());
    }
    let role = help
        .split_once("`admin: { external: true, member_of: [")
        .and_then(|(_, rest)| rest.strip_suffix("] }`"));
    Advice::AddMembership(role.unwrap_or_else(|| panic!("{refusal}")).to_owned())
}

#[tokio::test]
async fn doing_what_the_refusals_advise_lets_the_apply_through() {
    let rig = Rig::as_admin(
        "CREATE ROLE app; CREATE ROLE heir; CREATE ROLE maker; CREATE ROLE r; CREATE ROLE team; CREATE ROLE giver;
         CREATE SCHEMA s; CREATE TABLE s.t (); CREATE TABLE s.moved (); GRANT USAGE ON SCHEMA s TO giver;
         ALTER TABLE s.t OWNER TO app; ALTER TABLE s.moved OWNER TO app;
         GRANT DELETE ON s.t TO giver WITH GRANT OPTION; SET ROLE giver; GRANT DELETE ON s.t TO r;",
    );
    let target = |memberships: &[String]| {
        format!(
            "roles:
  r: {{ login: true, member_of: team }}
  team: {{ external: true }}
  heir: {{ external: true }}
  admin: {{ external: true, member_of: [{}] }}
grants: {{ to: r, privileges: select, tables: 's.*', future: true, created_by: maker }}
owners: {{ to: heir, tables: s.moved }}",
            memberships.join(", ")
        )
    };
    let mut memberships = Vec::new();
    assert_says(
        rig.refusal(&target(&memberships)).await,
        &["admin lacks the privileges of app", "s.t"],
    );
    let mut followed = Vec::new();
    while let Err(refusal) = rig.plan(&target(&memberships)).await.refusals() {
        let advice = advice(&refusal.to_string());
        assert!(
            !followed.contains(&advice),
            "{advice:?} did not help: {refusal}"
        );
        match &advice {
            Advice::Run(statement) => {
                rig.sql(statement);
            }
            Advice::AddMembership(role) => memberships.push(role.clone()),
        }
        followed.push(advice);
    }
    rig.converge(&target(&memberships)).await;
    rig.expect(
        "has_table_privilege('r', 's.t', 'select')\nNOT has_table_privilege('r', 's.t', 'delete')",
    );
}

#[tokio::test]
async fn what_only_a_superuser_can_do_is_refused_beforehand() {
    let rig = Rig::as_admin("CREATE ROLE boss SUPERUSER;");
    for roles in [
        "r: { superuser: true }",
        "r: { bypassrls: true }",
        "boss: {}",
        "r: { settings: { log_statement: all } }",
    ] {
        assert_says(
            rig.refusal(&format!("roles: {{ {roles} }}")).await,
            &["admin lacks", "superuser"],
        );
    }
}

#[tokio::test]
async fn it_never_lends_itself_a_role() {
    let rig = Rig::as_admin(
        "SET ROLE admin; CREATE ROLE app; RESET ROLE; CREATE TABLE t (); ALTER TABLE t OWNER TO app;",
    );
    let refusal = rig
        .refusal("roles: { r: }\ngrants: { to: r, privileges: select, tables: public.t }")
        .await;
    assert_says(
        refusal,
        &[
            "admin lacks the privileges of app",
            "admin: { external: true, member_of: [app] }",
        ],
    );
}

#[tokio::test]
async fn a_providers_roles_are_left_alone() {
    let rig = Rig::as_admin(
        "CREATE ROLE rdsadmin SUPERUSER; CREATE ROLE rds_superuser ROLE admin; CREATE ROLE rds_replication REPLICATION;
         CREATE TABLE t (); ALTER TABLE t OWNER TO admin; SET ROLE admin; CREATE ROLE stray;
         GRANT SELECT ON t TO stray, rds_replication;",
    );
    rig.converge("scope: { roles: '*' }").await;
    rig.expect(
        "NOT has_table_privilege('stray', 't', 'select')
         has_table_privilege('rds_replication', 't', 'select')
         pg_has_role('admin', 'rds_superuser', 'usage')",
    );
}

#[tokio::test]
async fn each_way_to_lock_the_login_out_is_refused() {
    let rig = Rig::as_admin(
        "CREATE ROLE rds_iam; CREATE ROLE rds_superuser ROLE admin; CREATE ROLE owner ROLE admin;
         CREATE TABLE t (); ALTER TABLE t OWNER TO owner; ALTER DATABASE shop OWNER TO postgres;",
    );
    for (target, loss) in [
        (
            "roles: { tokens: { member_of: rds_iam, members: admin } }",
            "rds_iam",
        ),
        ("roles: { owner: { members: [] } }", "lose owner"),
        ("roles: { admin: }", "CREATEROLE"),
        (
            "roles: { admin: { createrole: true, member_of: owner } }",
            "rds_superuser",
        ),
        (
            "roles: { admin: { createrole: true, login: false } }",
            "LOGIN",
        ),
        (
            "roles: { admin: { createrole: true, valid_until: 2001-01-01 } }",
            "expired",
        ),
        (
            "roles: { admin: { createrole: true, connection_limit: 0 } }",
            "no connections",
        ),
        (
            "roles: { admin: { createrole: true, settings: { default_transaction_read_only: 'Yes' } } }",
            "unable to write",
        ),
        (
            "roles: { admin: { createrole: true, settings: { role: owner } } }",
            "another role",
        ),
        (
            "revoke: { from: public, privileges: connect, databases: shop }",
            "CONNECT",
        ),
    ] {
        assert_says(rig.refusal(target).await, &["would lock out admin", loss]);
    }
}

#[tokio::test]
async fn the_setting_by_which_the_login_acts_as_another_role_stays() {
    let rig =
        Rig::as_admin("CREATE ROLE root SUPERUSER ROLE admin; ALTER ROLE admin SET role = root");
    let target = |settings| {
        format!(
            "roles: {{ admin: {{ member_of: root, createrole: true, settings: {{ {settings} }} }} }}"
        )
    };
    assert_says(
        rig.refusal(&target("work_mem: 8MB")).await,
        &["would lock out admin", "another role"],
    );
    rig.converge(&target("work_mem: 8MB, role: root")).await;
}

#[tokio::test]
async fn a_login_that_can_only_read_can_plan() {
    let mut rig = Rig::new(&format!(
        "CREATE ROLE auditor LOGIN PASSWORD '{PASSWORD}'; ALTER ROLE auditor SET default_transaction_read_only = on;
         CREATE SCHEMA s; CREATE TYPE s.mood AS ENUM (); CREATE PROCEDURE s.p(s.mood) LANGUAGE sql AS '';"
    ));
    rig.login = "auditor";
    let plan = rig
        .plan("roles: { r: }\ngrants: { to: r, privileges: execute, procedures: 's.p(s.mood)' }")
        .await;
    plan.refusals().unwrap();
    assert_eq!(plan.totals().grant, 2);
    assert_says(
        plan.targets()[0].warnings().join("\n"),
        &["auditor lacks CREATEROLE"],
    );
}

#[tokio::test]
async fn the_schema_of_an_argument_type_needs_usage_too() {
    let rig = Rig::as_admin(
        "CREATE SCHEMA closed; CREATE TYPE closed.mood AS ENUM ('ok');
         CREATE FUNCTION f(closed.mood) RETURNS int LANGUAGE sql AS 'SELECT 1'; ALTER FUNCTION f OWNER TO admin;
         CREATE SCHEMA enclosed AUTHORIZATION admin; SET ROLE admin; CREATE TYPE enclosed.\"closed.x\" AS ENUM ('ok');
         CREATE FUNCTION g(enclosed.\"closed.x\") RETURNS int LANGUAGE sql AS 'SELECT 1';",
    );
    rig.converge("roles: { r: }\ngrants: { to: r, privileges: execute, functions: public.g }")
        .await;
    let refusal = rig
        .refusal("roles: { r: }\ngrants: { to: r, privileges: execute, functions: public.f }")
        .await;
    assert_says(refusal, &["admin lacks USAGE on schema closed"]);
}
