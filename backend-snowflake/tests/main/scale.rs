use crate::account::{Account, repeat, show};

#[tokio::test]
async fn a_plan_logs_in_once_and_keeps_to_its_budget_of_statements() {
    let (roles, schemas) = (30, 30);
    let estate = repeat(schemas, |n| {
        format!("CREATE DATABASE d{n}; CREATE TABLE d{n}.public.t (a INT); CREATE ROLE r{n}")
    });
    let account = Account::new(&(estate + &repeat(100, |n| format!("CREATE USER u{n}")))).await;
    let users: Vec<_> = (0..100).map(|n| format!("u{n}")).collect();
    let policy = "
        scope: { roles: '*' }
        grants:
          - { to: r1, profile: write, schemas: '*.*', future: true }
          - { to: r2, privileges: usage, functions: '*.*.*' }";
    account
        .plan(&format!(
            "{policy}\n        roles: {{ r1: {{ users: {users:?} }} }}"
        ))
        .await;
    let shows = account
        .statements()
        .iter()
        .filter(|sql| sql.starts_with("SHOW"))
        .count();
    assert!(shows <= 3 * roles + 3 * schemas + 40, "{shows}");
    assert_eq!(account.login_count(), 1);
}

#[tokio::test]
async fn listings_beyond_the_row_cap_are_narrowed_and_paged() {
    let objects = repeat(10_002, |n| {
        format!(
            "CREATE TABLE db.big.t{n:05} (a INT); CREATE STREAM db.big.s{n:05}; CREATE SEQUENCE db.big.q{n:05}"
        )
    });
    let account = Account::new(&format!(
        "CREATE DATABASE db; CREATE DATABASE more; CREATE SCHEMA db.big; {objects}"
    ))
    .await;
    let policy = "
        grants:
          - { to: sysadmin, privileges: select, tables: db.big.t10001 }
          - { to: sysadmin, privileges: select, streams: db.big.s10001 }
          - { to: sysadmin, privileges: usage, sequences: db.big.q10001 }";
    let shown = show(&account.plan(policy).await);
    assert_eq!(shown.matches("10001\" TO ROLE").count(), 3, "{shown}");
    assert_eq!(shown.matches("blind: ").count(), 2, "{shown}");
    assert!(shown.contains("blind: streams are not followed"), "{shown}");
    assert!(
        shown.contains(r#"SHOW SEQUENCES IN SCHEMA "DB"."BIG" stops at 10000 rows"#),
        "{shown}"
    );
    for page in [
        r#"SHOW OBJECTS IN SCHEMA "DB"."BIG" LIMIT 10000 FROM 'T09999'"#,
        r#"SHOW STREAMS IN SCHEMA "DB"."BIG" LIMIT 10000 FROM 'S09999'"#,
    ] {
        assert!(account.statements().iter().any(|sql| sql == page), "{page}");
    }
}
