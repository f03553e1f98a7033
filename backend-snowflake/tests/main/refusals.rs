use insta::assert_snapshot;
use regrant_core::Policy;
use regrant_snowflake::Snowflake;

use crate::account::Account;

const ESTATE: &str = "CREATE DATABASE db; CREATE DATABASE far; CREATE DATABASE shared FROM SHARE p.s; CREATE USER ann;
    CREATE SCHEMA db.m WITH MANAGED ACCESS; CREATE TABLE db.m.t (a INT); CREATE STAGE db.public.files; CREATE ROLE r;
    CREATE ROLE deployer; CREATE ROLE team; CREATE USER bot; GRANT ROLE deployer TO ROLE team; GRANT ROLE team TO USER bot;
    GRANT MANAGE GRANTS ON ACCOUNT TO ROLE deployer;";

async fn refusals(account: &Account, policies: &[&str]) -> String {
    let mut errors = Vec::new();
    for policy in policies {
        errors.push(format!("{policy}\n{}", account.refusal(policy).await));
    }
    errors.join("\n\n")
}

#[tokio::test]
async fn what_snowflake_would_refuse_half_way_is_refused_first() {
    let policies = [
        "roles: { db.r: }\ngrants: [{ to: db.r, privileges: usage, databases: far }]",
        "roles: { db.r: { member_of: r } }",
        "roles: { nowhere.r: }",
        "roles: { r: { member_of: public } }",
        "roles: { sysadmin: { absent: true } }",
        "grants: [{ to: public, privileges: usage, databases: shared }]",
        "grants: [{ to: public, privileges: imported_privileges, databases: db }]",
        "grants: [{ to: public, privileges: write, stages: db.public.files }]",
        "grants: [{ to: 'user:ann', privileges: select, tables: 'db.*.*', future: only }]",
        "owners: [{ to: 'user:ann', databases: db }]",
        "roles: { r: }\nowners: [{ to: r, tables: db.m.t }]",
    ];
    assert_snapshot!(refusals(&Account::new(ESTATE).await, &policies).await);
}

#[tokio::test]
async fn the_login_is_never_locked_out_and_never_oversteps() {
    let mut account = Account::new(ESTATE).await;
    (account.user, account.role) = ("bot", "deployer");
    let policies = [
        "roles: { team: }",
        "roles: { team: { member_of: deployer, users: [] } }",
        "roles: { deployer: }",
        "roles: { fresh: }",
        "roles: { r: { absent: true } }",
        "roles: { r: { comment: mine } }",
    ];
    assert_snapshot!(refusals(&account, &policies).await);
    account.people = "people: { bot: { offboarded: true } }";
    assert!(
        account
            .refusal("")
            .await
            .contains("it would disable user:BOT")
    );
}

#[tokio::test]
async fn a_role_without_manage_grants_says_so_and_keeps_to_its_own() {
    let mut account = Account::new(
        "CREATE DATABASE theirs; GRANT USAGE ON DATABASE theirs TO ROLE sysadmin; GRANT CREATE ROLE ON ACCOUNT TO ROLE sysadmin;
        USE ROLE sysadmin; CREATE DATABASE db; CREATE TABLE db.public.t (a INT)",
    )
    .await;
    account.role = "sysadmin";
    let own = account
        .converge("roles: { r: { members: sysadmin } }\ngrants: [{ to: r, profile: read, schemas: db.public }]")
        .await;
    let policies = [
        "grants: [{ to: public, privileges: usage, databases: theirs }]",
        "grants: [{ to: public, privileges: select, tables: 'db.public.*', future: only }]",
    ];
    assert_snapshot!([own, refusals(&account, &policies).await].join("\n\n"));
}

#[test]
fn mistakes_in_a_section_are_found_offline() {
    let text = "version: 1
snowflake:
  one:
    account: acme
    authenticator: workload_identity
    password: hunter2
    roles: { 'user:ann': , a.b.c: , r: { login: true } }
    grants:
      - { to: r, privileges: usage, procedures: ['db.s.p(timestamp)', s.p] }
      - { to: r, privileges: apply, tags: 'db.s.*', future: true }
  two: { role: securityadmin }
";
    assert_snapshot!(Policy::parse("regrant.yaml", text, &[&Snowflake]).unwrap_err());
}

#[tokio::test]
async fn secondary_roles_are_kept_and_do_not_count_for_creating() {
    let mut account = Account::new(
        "CREATE ROLE plain; CREATE ROLE strong; GRANT MANAGE GRANTS, CREATE ROLE ON ACCOUNT TO ROLE strong; CREATE WAREHOUSE wh;
        CREATE USER bot DEFAULT_SECONDARY_ROLES = ('ALL'); GRANT ROLE plain TO USER bot; GRANT ROLE strong TO USER bot",
    )
    .await;
    (account.user, account.role) = ("bot", "plain");
    account
        .converge("grants: { to: public, privileges: usage, warehouses: wh }")
        .await;
    for (policy, cause) in [
        (
            "roles: { strong: { external: true, users: [] } }",
            "user:BOT would lose MANAGE GRANTS",
        ),
        ("roles: { fresh: }", "PLAIN may not create FRESH"),
    ] {
        let refusal = account.refusal(policy).await;
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[tokio::test]
async fn what_snowflake_would_ignore_or_refuse_for_securityadmin_names_the_way_out() {
    let mut account = Account::new(&format!(
        "{ESTATE} CREATE DATABASE ROLE db.d; GRANT SELECT ON TABLE db.m.t TO DATABASE ROLE db.d;
        GRANT OWNERSHIP ON FUTURE TABLES IN SCHEMA db.m TO ROLE r; GRANT CREATE DATABASE ON ACCOUNT TO ROLE r"
    ))
    .await;
    account.role = "securityadmin";
    for (policy, help) in [
        ("roles: { db.d: }", "without USAGE on its database"),
        (
            "owners: { to: sysadmin, schemas: db.m }",
            "while its future objects have an owner",
        ),
    ] {
        let refusal = account.refusal(policy).await;
        assert!(refusal.contains(help), "{refusal}");
    }
    let refusal = account.refusal("roles: { r: }").await;
    assert!(refusal.contains("apply as ACCOUNTADMIN"), "{refusal}");
}

#[tokio::test]
async fn the_session_gives_up_a_role_only_after_using_it() {
    let mut account = Account::new(
        "CREATE ROLE ops; CREATE ROLE keeper; CREATE ROLE team; CREATE USER ann; GRANT ROLE team TO USER ann;
        GRANT OWNERSHIP ON ROLE team TO ROLE keeper COPY CURRENT GRANTS; GRANT ROLE keeper TO ROLE ops;
        GRANT OWNERSHIP ON ROLE keeper TO ROLE ops COPY CURRENT GRANTS; GRANT MONITOR ON USER ann TO ROLE ops",
    )
    .await;
    account.role = "ops";
    let plan =
        account.plan("roles: { keeper: { external: true, members: [] }, team: { external: true, users: [] } }").await;
    let planned: Vec<_> = plan.targets()[0].statements().map(str::to_owned).collect();
    assert_eq!(
        planned,
        [
            r#"REVOKE ROLE "TEAM" FROM USER "ANN";"#,
            r#"REVOKE ROLE "KEEPER" FROM ROLE "OPS";"#
        ]
    );
    account.reset_log();
    plan.apply(&regrant_core::Consent::default()).await.unwrap();
    assert_eq!(account.writes(), planned);
}
