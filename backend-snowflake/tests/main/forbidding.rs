//! `forbid` and `revoke`, which must never pass over access in silence.

use crate::account::{Account, show};

const ESTATE: &str =
    "CREATE DATABASE db; CREATE SCHEMA db.s; CREATE TABLE db.s.t (a INT); CREATE DATABASE sh FROM SHARE a.b;
    CREATE ROLE r; GRANT APPLY MASKING POLICY ON ACCOUNT TO ROLE r; GRANT IMPORTED PRIVILEGES ON DATABASE sh TO ROLE r;
    GRANT SELECT ON FUTURE TABLES IN SCHEMA db.s TO ROLE public";

#[tokio::test]
async fn all_takes_and_forbids_more_than_it_grants() {
    let account = Account::new(ESTATE).await;
    for objects in ["account: true", "databases: sh"] {
        assert!(account.plan(&format!("forbid: {{ who: r, privileges: all, {objects} }}")).await.has_violations());
        let revoke = format!("roles: {{ r: {{ external: true }} }}\nrevoke: {{ from: r, privileges: all, {objects} }}");
        assert!(account.converge(&revoke).await.starts_with("REVOKE"));
    }
}

#[tokio::test]
async fn forbid_reaches_into_a_share_and_says_what_is_out_of_scope() {
    let account = Account::new(ESTATE).await;
    for objects in ["views: 'sh.*.*'", "tables: sh.shared.customers"] {
        assert!(account.plan(&format!("forbid: {{ who: r, privileges: select, {objects} }}")).await.has_violations());
    }
    let plan =
        account.plan("scope: { except: db.s.t }\nforbid: { who: r, privileges: select, tables: 'db.*.*' }").await;
    assert!(show(&plan).contains("does not judge what is out of scope: table DB.S.T"), "{}", show(&plan));
}

#[tokio::test]
async fn a_schemas_default_that_outlasts_a_revoke_is_warned_of() {
    let account = Account::new(ESTATE).await;
    let plan = account.plan("revoke: { from: public, privileges: all, tables: 'db.*.*', future: true }").await;
    assert!(show(&plan).contains("name the schema too: PUBLIC on future tables DB.S.*"), "{}", show(&plan));
}
