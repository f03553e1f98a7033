//! Names that could be taken for something else.

use regrant_testcontainers::snowflake::Options;

use crate::account::Account;

/// `c` has SELECT from the database role `db.a`, and the role `a` could have given it too.
const ESTATE: &str =
    "CREATE DATABASE db; CREATE TABLE db.public.t (a INT); CREATE ROLE a; CREATE ROLE b; CREATE ROLE c;
    GRANT USAGE ON DATABASE db TO ROLE public; GRANT USAGE ON SCHEMA db.public TO ROLE public;
    CREATE DATABASE ROLE db.a; GRANT SELECT ON TABLE db.public.t TO DATABASE ROLE db.a WITH GRANT OPTION;
    GRANT DATABASE ROLE db.a TO ROLE b; GRANT SELECT ON TABLE db.public.t TO ROLE a WITH GRANT OPTION;
    USE ROLE b; GRANT SELECT ON TABLE db.public.t TO ROLE c";

#[tokio::test]
async fn a_grant_goes_only_with_the_option_of_the_namesake_that_made_it() {
    for is_legacy in [false, true] {
        for (role, is_grantor) in [("a", false), ("db.a", true)] {
            let account = Account::with(Options::default().legacy_names(is_legacy), ESTATE).await;
            let shown = account.converge(&format!("roles: {{ {role}: }}")).await;
            assert_eq!(shown.contains("! cascade"), is_grantor, "{shown}");
            assert_eq!(
                account.has(("c", "SELECT", "TABLE", "db.public.t")),
                !is_grantor,
                "{shown}"
            );
        }
    }
}

#[tokio::test]
async fn a_role_that_is_named_like_an_internal_object_is_judged() {
    let sql = "CREATE WAREHOUSE wh; CREATE ROLE _cortex_search_users; GRANT USAGE ON WAREHOUSE wh TO ROLE _cortex_search_users";
    let account = Account::new(sql).await;
    account.converge("scope: { roles: '*' }").await;
    assert!(!account.has(("_cortex_search_users", "USAGE", "WAREHOUSE", "wh")));
}
