//! A schema's future grants that hide its database's, where the plan's own statements do not show
//! it.

use crate::account::{Account, show};

const ESTATE: &str = "CREATE DATABASE db; CREATE SCHEMA db.s; CREATE ROLE a; CREATE ROLE other;";

#[tokio::test]
async fn moving_a_future_grant_to_the_database_is_a_hazard_while_the_schema_has_others() {
    let account = Account::new(&format!(
        "{ESTATE} GRANT SELECT ON FUTURE TABLES IN SCHEMA db.s TO ROLE a; GRANT INSERT ON FUTURE TABLES IN SCHEMA db.s TO ROLE other"
    ))
    .await;
    let policy =
        "roles: { a: }\ngrants: { to: a, privileges: select, tables: 'db.*.*', future: true }";
    let shown = account.converge(policy).await;
    assert!(
        shown.contains("! shadow-future: a future grant in DB.S stops")
            && shown.contains("reaching A there"),
        "{shown}"
    );
    account.execute("CREATE TABLE db.s.new (a INT)").unwrap();
    assert!(!account.has(("a", "SELECT", "TABLE", "db.s.new")));
}

#[tokio::test]
async fn dropping_the_role_with_a_schema_s_future_ownership_is_a_hazard() {
    let account = Account::new(&format!(
        "{ESTATE} GRANT OWNERSHIP ON FUTURE TABLES IN SCHEMA db.s TO ROLE a; GRANT SELECT ON FUTURE TABLES IN DATABASE db TO ROLE other"
    ))
    .await;
    let kept = "roles: { a: }\nowners: { to: a, tables: 'db.s.*', future: true }";
    assert!(!show(&account.plan(kept).await).contains("! shadow-future"));
    let shown = account.converge("roles: { a: { absent: true } }").await;
    assert!(
        shown.contains("! shadow-future: with no future grant left in DB.S")
            && shown.contains("reach OTHER"),
        "{shown}"
    );
    account.execute("CREATE TABLE db.s.new (a INT)").unwrap();
    assert!(account.has(("other", "SELECT", "TABLE", "db.s.new")));
}

/// In which of three schemas `role` gets a new table.
fn reached(account: &Account, role: &str) -> Vec<&'static str> {
    let mut schemas = vec!["public", "s", "hr"];
    schemas.retain(|schema| {
        let table = format!("db.{schema}.probe_{}", fastrand::u64(..));
        account
            .execute(&format!("CREATE TABLE {table} (a INT)"))
            .unwrap();
        account.has_privilege(role, "SELECT", "TABLE", &table)
    });
    schemas
}

const WIDE: &str = "CREATE SCHEMA db.hr; GRANT SELECT ON FUTURE TABLES IN DATABASE db TO ROLE a;";

#[tokio::test]
async fn an_excepted_schema_gets_no_future_grant() {
    let rule = "to: a, privileges: select, tables: 'db.*.*', future: true";
    for policy in [
        format!("grants: {{ {rule}, except: db.hr }}"),
        format!("grants: {{ {rule}, except: 'db.hr.*' }}"),
        format!("grants: {{ {rule} }}\nscope: {{ except: db.hr }}"),
        format!("grants: {{ {rule} }}\nscope: {{ schemas: [db.s, db.public] }}"),
    ] {
        let account = Account::new(&format!("{ESTATE} CREATE SCHEMA db.hr")).await;
        let shown = account
            .converge(&format!("roles: {{ a: }}\n{policy}"))
            .await;
        assert!(!shown.contains("! "), "{shown}");
        assert_eq!(reached(&account, "a"), ["public", "s"], "{policy}");
    }
    let account = Account::new(&format!("{ESTATE} {WIDE}")).await;
    account
        .converge(&format!(
            "roles: {{ a: }}\ngrants: {{ {rule}, except: db.hr }}"
        ))
        .await;
    assert_eq!(reached(&account, "a"), ["public", "s"]);
}

#[tokio::test]
async fn ending_a_database_s_future_grant_changes_nothing_out_of_scope() {
    for (more, expected) in [
        ("", vec!["hr"]),
        (
            "GRANT INSERT ON FUTURE TABLES IN SCHEMA db.hr TO ROLE other",
            vec![],
        ),
    ] {
        let account = Account::new(&format!("{ESTATE} {WIDE} {more}")).await;
        let shown = account
            .converge("roles: { a: }\nscope: { except: db.hr }")
            .await;
        assert!(!shown.contains("! "), "{shown}");
        assert_eq!(reached(&account, "a"), expected, "{more}");
    }
}

#[tokio::test]
async fn nobody_else_gains_or_loses_a_future_grant_without_a_hazard() {
    let for_other = "GRANT SELECT ON FUTURE TABLES IN DATABASE db TO ROLE other";
    let ending = "roles: { a: }\nscope: { except: db.hr }";
    for (more, policy, role, schema) in [
        (for_other, ending, "OTHER", "hr"),
        (
            "GRANT OWNERSHIP ON FUTURE TABLES IN SCHEMA db.hr TO ROLE other",
            ending,
            "A",
            "hr",
        ),
        (
            for_other,
            "roles: { a: }\ngrants: { to: a, privileges: select, tables: 'db.*.*', future: true, except: db.hr }",
            "OTHER",
            "s",
        ),
        (
            "GRANT INSERT ON FUTURE TABLES IN SCHEMA db.s TO ROLE a",
            "roles: { a: }\nscope: { schemas: db.s }",
            "A",
            "s",
        ),
    ] {
        let account = Account::new(&format!("{ESTATE} {WIDE} {more}")).await;
        let (had, plan) = (
            reached(&account, role).contains(&schema),
            account.plan(policy).await,
        );
        let is_named = plan.targets()[0].hazards().iter().any(|hazard| {
            hazard.name == "shadow-future"
                && [role.to_owned(), format!("DB.{}", schema.to_uppercase())]
                    .iter()
                    .all(|it| hazard.about.contains(it))
        });
        let shown = account.converge(policy).await;
        assert_eq!(
            is_named,
            had != reached(&account, role).contains(&schema),
            "{more}\n{policy}\n{shown}"
        );
    }
}
