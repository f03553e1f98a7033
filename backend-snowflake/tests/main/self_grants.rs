//! What a role does not hold and could give itself.

use crate::account::Account;

/// ANN is in LEAD, which holds nothing yet. PAYROLL can read DB.S.PAY.
const ESTATE: &str = r#"
    CREATE DATABASE db; CREATE SCHEMA db.s; CREATE TABLE db.s.pay (a INT);
    CREATE ROLE lead; CREATE USER ann; GRANT ROLE lead TO USER ann; CREATE ROLE "pay""roll";
    GRANT USAGE ON DATABASE db TO ROLE public; GRANT USAGE ON SCHEMA db.s TO ROLE public;
    GRANT SELECT ON TABLE db.s.pay TO ROLE "pay""roll";"#;

const FORBID: &str = "forbid: { who: user:ann, privileges: select, tables: db.s.pay }";

async fn estate(more: &str) -> Account {
    Account::new(&format!("{ESTATE} {more}")).await
}

/// The statement of the one way in which `principal` has the privilege, which is a self-grant.
async fn statement(account: &Account, principal: &str, privilege: &str, object: &str) -> String {
    let ways = account.ways(principal, privilege, object).await;
    assert_eq!(ways.len(), 1, "{ways:#?}");
    assert_eq!(ways[0].via, "self_grant");
    ways[0].statement.clone().unwrap()
}

#[tokio::test]
async fn the_statement_that_is_shown_gives_the_access() {
    for (power, expected) in [
        (
            "GRANT MANAGE GRANTS ON ACCOUNT TO ROLE lead",
            r#"GRANT SELECT ON TABLE "DB"."S"."PAY" TO ROLE "LEAD""#,
        ),
        (
            r#"GRANT OWNERSHIP ON ROLE "pay""roll" TO ROLE lead"#,
            r#"GRANT ROLE "pay""roll" TO ROLE "LEAD""#,
        ),
        (
            "ALTER SCHEMA db.s ENABLE MANAGED ACCESS;
            GRANT OWNERSHIP ON SCHEMA db.s TO ROLE lead COPY CURRENT GRANTS",
            r#"GRANT SELECT ON TABLE "DB"."S"."PAY" TO ROLE "LEAD""#,
        ),
    ] {
        let account = estate(power).await;
        assert!(account.plan(FORBID).await.has_violations(), "{power}");
        let shown = statement(&account, "LEAD", "select", "db.s.pay").await;
        assert_eq!(shown, expected);
        assert!(!account.has(("lead", "SELECT", "TABLE", "db.s.pay")));
        account.execute(&format!("USE ROLE lead; {shown}")).unwrap();
        assert!(account.has(("lead", "SELECT", "TABLE", "db.s.pay")));
    }
}

#[tokio::test]
async fn the_owner_of_an_ordinary_schema_can_grant_nothing_in_it() {
    let account = estate("GRANT OWNERSHIP ON SCHEMA db.s TO ROLE lead COPY CURRENT GRANTS").await;
    assert_eq!(account.ways("LEAD", "select", "db.s.pay").await, []);
}

#[tokio::test]
async fn manage_grants_gives_the_account_by_a_role_and_a_share_as_a_whole() {
    let account = estate(
        "GRANT MANAGE GRANTS ON ACCOUNT TO ROLE lead; CREATE DATABASE sh FROM SHARE a.b;
        GRANT IMPORTED PRIVILEGES ON DATABASE sh TO ROLE sysadmin",
    )
    .await;
    assert_eq!(
        statement(&account, "LEAD", "execute task", "account").await,
        r#"GRANT ROLE "ACCOUNTADMIN" TO ROLE "LEAD""#
    );
    assert_eq!(
        statement(&account, "SECURITYADMIN", "execute task", "account").await,
        r#"GRANT ROLE "ACCOUNTADMIN" TO USER ..."#
    );
    for (privilege, object) in [
        ("select", "sh.shared.orders"),
        ("imported privileges", "sh"),
    ] {
        assert_eq!(
            statement(&account, "LEAD", privilege, object).await,
            r#"GRANT IMPORTED PRIVILEGES ON DATABASE "SH" TO ROLE "LEAD""#
        );
    }
}

#[tokio::test]
async fn manage_grants_is_shown_before_a_role_that_gives_less_and_only_for_what_fits() {
    let account = estate(
        r#"GRANT MANAGE GRANTS ON ACCOUNT TO ROLE lead;
        GRANT OWNERSHIP ON ROLE "pay""roll" TO ROLE lead"#,
    )
    .await;
    assert_eq!(
        statement(&account, "user:ANN", "select", "db.s.pay").await,
        r#"GRANT SELECT ON TABLE "DB"."S"."PAY" TO USER "ANN""#
    );
    assert_eq!(
        statement(&account, "user:ANN", "create alert", "db.s").await,
        r#"GRANT CREATE ALERT ON SCHEMA "DB"."S" TO ROLE ..."#
    );
    assert_eq!(account.ways("LEAD", "imported privileges", "db").await, []);
}

#[tokio::test]
async fn unless_via_leaves_administrators_out_of_a_rule_about_everyone() {
    let account = estate("GRANT ROLE securityadmin TO USER ann").await;
    let forbidding = |admins| {
        format!(
            r#"forbid: {{ who: '*', privileges: select, tables: db.s.pay, unless_via: ['"pay""roll"'{admins}] }}"#
        )
    };
    assert!(account.plan(&forbidding("")).await.has_violations());
    let policy = forbidding(", accountadmin, securityadmin, useradmin");
    assert!(!account.plan(&policy).await.has_violations());
}

#[tokio::test]
async fn whoever_controls_a_user_can_act_as_it() {
    for (control, expected) in [
        ("OWNERSHIP", r#"ALTER USER "BOB" SET RSA_PUBLIC_KEY_2"#),
        ("IMPERSONATE", r#"CREATE TASK ... EXECUTE AS USER "BOB""#),
    ] {
        let account = estate(&format!(
            r#"CREATE USER bob; GRANT ROLE "pay""roll" TO USER bob;
            GRANT {control} ON USER bob TO ROLE lead"#
        ))
        .await;
        let shown = statement(&account, "user:ANN", "select", "db.s.pay").await;
        assert!(shown.starts_with(expected), "{shown}");
    }
}

#[tokio::test]
async fn a_plan_that_hands_over_a_role_with_forbidden_access_is_refused() {
    let account = estate("").await;
    let owners = r#"owners: { to: lead, roles: '"pay""roll"' }"#;
    let error = account
        .refusal(&format!(
            "roles: {{ lead: {{ external: true }} }}\n{FORBID}\n{owners}"
        ))
        .await;
    assert!(error.contains("user:ANN"), "{error}");
}

#[tokio::test]
async fn forbid_reads_a_database_role_that_only_its_owner_could_use() {
    let account = estate(
        "CREATE DATABASE near; CREATE DATABASE ROLE db.idle;
        GRANT SELECT ON TABLE db.s.pay TO DATABASE ROLE db.idle;
        GRANT OWNERSHIP ON DATABASE ROLE db.idle TO ROLE lead",
    )
    .await;
    let policy = format!("scope: {{ databases: near }}\n{FORBID}");
    assert!(account.plan(&policy).await.has_violations());
}
