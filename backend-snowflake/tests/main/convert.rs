//! Converted policies, planned against what the other tool's statements leave.

use regrant_core::{Consent, Original, convert};
use regrant_snowflake::Snowflake;
use serde_json::json;

use crate::account::{Account, OPT_IN, PASSWORD, show};
use crate::users::public_key;

const ESTATE: &str = r#"CREATE DATABASE db; CREATE SCHEMA db.s; CREATE TABLE db.s.t (a INT); CREATE TABLE db.s."t" (a INT);
    CREATE VIEW db.s.v AS SELECT 1; CREATE WAREHOUSE wh; CREATE ROLE r; CREATE DATABASE ROLE db.d; CREATE USER ann;
    CREATE PROCEDURE db.s.p(x TEXT) RETURNS INT AS 'x'; CREATE PROCEDURE db.s.p(x INT, y INT) RETURNS INT AS 'x';
    CREATE FUNCTION db.s.f(x INT) RETURNS INT AS '1'; GRANT MONITOR ON WAREHOUSE wh TO ROLE r;
    CREATE SHARE partner; GRANT USAGE ON DATABASE db TO SHARE partner; GRANT USAGE ON SCHEMA db.s TO SHARE partner"#;

fn converted(original: Original<'_>) -> String {
    convert(original, &[&Snowflake]).unwrap().text().to_owned()
}

#[tokio::test]
async fn each_id_plans_just_the_statement_of_its_resource() {
    let ids = [
        r#"R|false|false|USAGE|OnSchemaObject|OnObject|PROCEDURE|"DB"."S"."P"(VARCHAR)"#,
        r#"R|false|false|USAGE|OnSchemaObject|PROCEDURE|"DB"."S"."P(NUMBER, INT)""#,
        r#"R|false|false|USAGE|OnSchemaObject|OnObject|FUNCTION|"DB"."S"."F""#,
        r#""R"|true|false|SELECT,INSERT|OnSchemaObject|OnObject|TABLE|DB.S.t"#,
        r#""DB"."D"|false|false|SELECT|OnSchemaObject|OnFuture|VIEWS|InSchema|"DB"."S""#,
        r#""DB"."D"|false|false|MONITOR|OnDatabase|"DB""#,
        "R|false|false|CREATE DATABASE|OnAccount",
        "R|false|false|USAGE|OnAccountObject|WAREHOUSE|WH",
        "R|false|false|USAGE|OnSchema|OnFutureSchemasInDatabase|DB",
        "R|USER|ANN",
        r#""DB"."D"|ROLE|R"#,
        "ToAccountRole|R|COPY|OnAll|VIEWS|InDatabase|DB",
        "snowflake_procedure_grant.p DB|S|P|NUMBER(10,2),int|USAGE|false|false|false|R|",
        "DB|S|V|SELECT|false|false|false|R|",
        "DB|S||INSERT|false|true|R|",
        "DB|S|USAGE|true|false|false|R|",
        "DB|USAGE|false|R|",
        "WH|OPERATE|false|R",
        "MONITOR USAGE|false|R",
        "R|SYSADMIN|ANN",
        "R|SELECT|false|false|false|false|false|true|false|true|||TABLES|false||true|DB",
        "R|false|false|SELECT|OnSchemaObjectInherited|TABLES|InAccount",
        r#"R|false|false|SELECT,REFERENCES|OnSchemaObjectInherited|VIEWS|InSchema|"DB"."S""#,
        "R|false|false|USAGE|OnSchemaInherited|InDatabase|DB",
        "R|false|false|USAGE|OnSchemaInherited|InAccount",
        "R|false|false|USAGE|OnAccountObjectInherited|WAREHOUSES",
        "ToAccountRole|R||OnFuture|TABLES|InSchema|DB.S",
        r#""SNOWFLAKE"."EVENTS_VIEWER"|ACCOUNT_ROLE|"R""#,
        r#""PARTNER"|USAGE|OnSchema|"DB"."PUBLIC""#,
        "PARTNER|SELECT|OnAllTablesInSchema|DB.S",
        "PARTNER|SELECT|OnTable|DB.S.T",
        r#""DB"."D"|SHARE|PARTNER"#,
        "DB|S|T|SELECT|false|false|false|R|PARTNER",
        "R|false|false|MANAGE WIDGETS|OnAccount",
    ];
    let (account, mut transcript) = (Account::new(ESTATE).await, String::new());
    for id in ids {
        let plan = account.plan_of(&converted(Original::Id(id))).await;
        transcript += &format!("{id}\n");
        transcript.extend(
            plan.targets()[0]
                .statements()
                .map(|sql| format!("    {sql}\n")),
        );
    }
    insta::assert_snapshot!(transcript);
}

#[tokio::test]
async fn a_permifrost_spec_wants_what_permifrost_grants() {
    let spec = "
databases: [db: { shared: no }]
roles:
  - r:
      warehouses: [wh]
      privileges: { databases: { read: [db] }, schemas: { read: [db.*] }, tables: { read: [db.*.*], write: [db.s.t] } }
users: [ann: { can_login: yes, member_of: [r] }]
";
    let account = Account::new(ESTATE).await;
    let mut granted = vec![
        "USAGE, OPERATE, MONITOR ON WAREHOUSE wh".to_owned(),
        "USAGE ON DATABASE db".to_owned(),
        "USAGE ON FUTURE SCHEMAS IN DATABASE db".to_owned(),
        "USAGE ON SCHEMA db.s".to_owned(),
        "USAGE ON SCHEMA db.public".to_owned(),
        "SELECT, INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES ON TABLE db.s.t".to_owned(),
    ];
    for place in ["DATABASE db", "SCHEMA db.s", "SCHEMA db.public"] {
        granted.extend(
            ["ALL TABLES", "ALL VIEWS", "FUTURE TABLES", "FUTURE VIEWS"]
                .map(|what| format!("SELECT ON {what} IN {place}")),
        );
    }
    granted
        .iter()
        .for_each(|what| drop(account.execute(&format!("GRANT {what} TO ROLE r")).unwrap()));
    account.execute("GRANT ROLE r TO USER ann").unwrap();
    let text = converted(Original::Spec {
        tool: "permifrost",
        text: spec,
    });
    let plan = account.plan_of(&text).await;
    assert!(plan.is_empty(), "{}\n{text}", show(&plan));

    account.execute("REVOKE ROLE r FROM USER ann").unwrap();
    account
        .plan_of(&text)
        .await
        .apply(&Consent::default())
        .await
        .unwrap();
    assert!(account.has(("USER ann", "SELECT", "VIEW", "db.s.v")));
}

fn state(resources: &[(&str, &str, serde_json::Value)]) -> String {
    let resource = |(alias, kind, attributes): &(&str, &str, _)| {
        let provider = format!("provider[\"snowflakedb/snowflake\"].{alias}");
        json!({ "type": format!("snowflake_{kind}"), "name": "x", "provider": provider, "instances": [{ "attributes": attributes }] })
    };
    let state =
        json!({ "version": 4, "resources": resources.iter().map(resource).collect::<Vec<_>>() });
    converted(Original::Terraform(&state.to_string()))
}

#[test]
fn a_role_that_gets_access_by_other_means_is_not_managed() {
    let role = |alias| (alias, "account_role", json!({ "name": "R" }));
    let on_account =
        json!({ "account_role_name": "R", "privileges": ["CREATE ROLE"], "on_account": true });
    let member = json!({ "role_name": "R", "user_name": "ANN" });
    for other in [
        (
            "second",
            "grant_privileges_to_account_role",
            on_account.clone(),
        ),
        ("second", "grant_account_role", member),
        (
            "first",
            "execute",
            json!({ "execute": "grant usage on database DB to role R" }),
        ),
    ] {
        let text = state(&[role("first"), other]);
        assert!(
            text.contains("R: { external: true }") && text.contains("# - "),
            "{text}"
        );
    }
    let two_accounts = state(&[
        role("first"),
        role("second"),
        ("second", "grant_privileges_to_account_role", on_account),
    ]);
    assert!(!two_accounts.contains("external"), "{two_accounts}");
}

#[test]
fn the_providers_other_words_for_a_kind_are_understood() {
    for (id, rule) in [
        (
            "R|false|false|SELECT|OnSchemaObject|OnObject|HYBRID TABLE|DB.S.H",
            "tables: ",
        ),
        (
            "R|false|false|USAGE|OnSchemaObject|OnObject|DATA METRIC FUNCTION|DB.S.F(TABLE(DATE))",
            "functions: ",
        ),
        (
            "module.snowflake_a.snowflake_view_grant.x DB|S||SELECT|false|true|false|R|",
            "views: ",
        ),
    ] {
        let text = converted(Original::Id(id));
        assert!(text.contains(rule), "{text}");
    }
}

#[tokio::test]
async fn a_state_with_every_sort_of_grant_is_in_sync_with_what_it_made() {
    let key = public_key();
    let to_r = |privilege, on: &str, block| {
        let attributes = json!({ "account_role_name": "R", "privileges": [privilege], on: block });
        ("main", "grant_privileges_to_account_role", attributes)
    };
    let to_share = |privilege, on: &str, name| {
        let attributes = json!({ "to_share": "\"PARTNER\"", "privileges": [privilege], on: name });
        ("main", "grant_privileges_to_share", attributes)
    };
    let inherited = json!({ "object_type_plural": "TABLES", "in_account": false, "in_database": "DB", "in_schema": "" });
    let future = json!({ "object_type_plural": "VIEWS", "in_schema": "\"DB\".\"S\"" });
    let text = state(&[
        ("main", "account_role", json!({ "name": "R" })),
        to_r(
            "SELECT",
            "on_schema_object",
            json!([{ "inherited": [inherited] }]),
        ),
        to_r("MANAGE WIDGETS", "on_account", json!(true)),
        (
            "main",
            "grant_ownership",
            json!({ "account_role_name": "R", "on": [{ "future": [future] }] }),
        ),
        (
            "main",
            "grant_application_role",
            json!({
                "application_role_name": "\"SNOWFLAKE\".\"EVENTS_VIEWER\"",
                "parent_account_role_name": "R",
                "application_name": null,
            }),
        ),
        (
            "main",
            "share",
            json!({ "name": "PARTNER", "accounts": ["ACME.PROD"] }),
        ),
        to_share("USAGE", "on_database", "DB"),
        to_share("USAGE", "on_schema", "DB.S"),
        to_share("SELECT", "on_table", "DB.S.T"),
        (
            "main",
            "grant_database_role",
            json!({ "database_role_name": "DB.D", "share_name": "PARTNER" }),
        ),
        (
            "main",
            "service_user",
            json!({
                "name": "DBT",
                "default_role": "R",
                "default_warehouse": "",
                "default_secondary_roles_option": "NONE",
                "disabled": "default",
            }),
        ),
        (
            "main",
            "user_public_keys",
            json!({ "name": "DBT", "rsa_public_key": key }),
        ),
        (
            "main",
            "user",
            json!({ "name": "ANN", "password": PASSWORD, "disabled": "true" }),
        ),
        (
            "main",
            "grant_account_role",
            json!({ "role_name": "R", "user_name": "DBT" }),
        ),
        (
            "main",
            "grant_account_role",
            json!({ "role_name": "SYSADMIN", "user_name": "DBT" }),
        ),
    ]);
    insta::assert_snapshot!(text.replace(&key, "KEY"));
    assert!(!text.contains(PASSWORD));

    let account = Account::new(&format!("{OPT_IN}{ESTATE}")).await;
    account.add_privilege("ACCOUNT", "MANAGE WIDGETS").unwrap();
    let made = format!(
        "REVOKE MONITOR ON WAREHOUSE wh FROM ROLE r; GRANT MANAGE WIDGETS ON ACCOUNT TO ROLE r;
        GRANT INHERITED SELECT ON ALL TABLES IN DATABASE db TO ROLE r;
        GRANT OWNERSHIP ON FUTURE VIEWS IN SCHEMA db.s TO ROLE r;
        GRANT APPLICATION ROLE snowflake.events_viewer TO ROLE r;
        GRANT SELECT ON TABLE db.s.t TO SHARE partner; GRANT DATABASE ROLE db.d TO SHARE partner;
        CREATE USER dbt TYPE = SERVICE DEFAULT_ROLE = r DEFAULT_SECONDARY_ROLES = () RSA_PUBLIC_KEY = '{key}';
        ALTER USER ann SET DISABLED = TRUE; GRANT ROLE r TO USER dbt; GRANT ROLE sysadmin TO USER dbt"
    );
    account.execute(&made).unwrap();
    let plan = account.plan_of(&text).await;
    assert!(plan.is_in_sync(), "{}", show(&plan));
}

#[test]
fn an_inherited_grant_on_a_part_of_a_kind_is_not_widened() {
    let id = "R|false|false|SELECT|OnSchemaObjectInherited|HYBRID TABLES|InAccount";
    let error = convert(Original::Id(id), &[&Snowflake]).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("inherited grant on HYBRID TABLES"),
        "{error}"
    );
}

#[test]
fn a_grant_on_all_or_future_objects_of_a_part_of_a_kind_is_not_widened() {
    for reach in ["OnAll", "OnFuture"] {
        for (privilege, part) in [
            ("SELECT", "HYBRID TABLES"),
            ("USAGE", "DATA METRIC FUNCTIONS"),
            ("USAGE", "EXTERNAL FUNCTIONS"),
        ] {
            for id in [
                format!("R|false|false|{privilege}|OnSchemaObject|{reach}|{part}|InSchema|DB.S"),
                format!("ToAccountRole|R||{reach}|{part}|InDatabase|DB"),
            ] {
                let error = convert(Original::Id(&id), &[&Snowflake]).unwrap_err();
                let cause = format!("a grant on {part} alone");
                assert!(error.to_string().contains(&cause), "{id}: {error}");
            }
        }
    }
}
