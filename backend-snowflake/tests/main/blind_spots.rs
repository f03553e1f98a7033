use insta::assert_snapshot;
use regrant_core::ErrorKind;
use regrant_testcontainers::snowflake::{Fault, RawGrant, Trigger};

use crate::account::{Account, repeat, show};

#[tokio::test]
async fn what_is_unfamiliar_is_named_and_left_alone() {
    let account =
        Account::new("CREATE DATABASE db; CREATE TABLE db.public.t (a INT); CREATE ROLE r").await;
    for row in [
        RawGrant::new("USAGE", "HOLOGRAM", "DB.PUBLIC.N1", "ROLE", "R").column("mood", "sunny"),
        RawGrant::new("USAGE", "HOLOGRAM", "DB.PUBLIC.N2", "ROLE", "R"),
        RawGrant::new("TELEPORT", "TABLE", "DB.PUBLIC.T", "ROLE", "R"),
        RawGrant::new("SELECT", "TABLE", "DB.\"unclosed", "ROLE", "R"),
        RawGrant::new(
            "USAGE",
            "FUNCTION",
            "DB.PUBLIC.\"a():b(X NUMBER):NUMBER\"",
            "ROLE",
            "R",
        ),
        RawGrant::new("USAGE", "ROLE", "SNOWFLAKE.CORE.BUDGET!ADMIN", "ROLE", "R"),
        RawGrant::new(
            "SELECT",
            "MATERIALIZED_VIEW",
            "DB.PUBLIC.\"1_IDX_MV_\"",
            "ROLE",
            "R",
        ),
        RawGrant::new("USAGE", "ROLE", "R", "APPLICATION", "APP"),
        RawGrant::new("USAGE", "CLASS", "SNOWFLAKE.ML.FORECAST", "ROLE", "PUBLIC")
            .column("granted_by", ""),
        RawGrant::inherited("SELECT", "HOLOGRAM", "DB", Some("PUBLIC"), "R"),
    ] {
        account.add_raw_grant(row);
    }
    assert_snapshot!(account.converge("roles: { r: { members: [] } }").await);
}

#[tokio::test]
async fn grants_that_cannot_be_read_are_never_taken_for_none() {
    let account = Account::new("CREATE DATABASE db; CREATE ROLE r").await;
    account.inject(
        Trigger::statement_containing("SHOW GRANTS TO ROLE \"R\"", 1),
        Fault::Deny,
    );
    assert_eq!(
        account.try_plan("roles: { r: }").await.unwrap_err().kind(),
        ErrorKind::Connection
    );

    account.inject(Trigger::statement_containing("SHOW STAGES", 1), Fault::Deny);
    assert!(
        show(&account.plan("roles: { r: }").await)
            .contains("blind: SHOW STAGES IN DATABASE \"DB\" failed")
    );
}

#[tokio::test]
async fn among_many_users_only_those_who_matter_are_read() {
    let users = repeat(30, |n| format!("CREATE USER u{n}"));
    let account = Account::new(&format!(
        "CREATE DATABASE db; {users} GRANT USAGE ON DATABASE db TO USER u7"
    ))
    .await;
    let shown = account
        .converge("grants: [{ to: 'user:u3', privileges: usage, databases: db }]")
        .await;
    assert!(
        shown.contains("blind: privileges granted straight to 28 users"),
        "{shown}"
    );
    assert!(
        account.plan("").await.targets()[0]
            .unmanaged()
            .iter()
            .any(|found| found.principal == "user:U7")
    );
}

#[tokio::test]
async fn a_role_grant_with_an_end_date_is_named() {
    let account = Account::new("CREATE ROLE oncall; CREATE USER bob").await;
    account.add_raw_grant(
        RawGrant::new("USAGE", "ROLE", "ONCALL", "USER", "BOB")
            .column("expires_on", "1900000000.000 1440"),
    );
    let plan = account.plan("roles: { oncall: { users: bob } }").await;
    let spots = plan.targets()[0].blind_spots().join("\n");
    assert!(
        plan.is_empty() && spots.contains("for good: user:BOB in role ONCALL"),
        "{spots}"
    );
}
