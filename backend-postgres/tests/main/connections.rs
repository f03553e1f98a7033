//! Servers that have few connections to give.

use std::time::Duration;

use regrant_testcontainers::postgres::{Options, PASSWORD};

use crate::concurrency::{TWO_WAYS, assert_take_turns};
use crate::rig::{Rig, assert_says, connect, policy};

fn with_databases(setup: &str) -> String {
    let copies: String = (0..10)
        .map(|number| format!("CREATE DATABASE d{number} TEMPLATE shop;"))
        .collect();
    format!("{setup} {copies}")
}

/// Creates `role`, and grants to it in eleven databases.
fn everywhere(role: &str) -> String {
    format!(
        "scope: {{ databases: [shop, 'd*'] }}\nroles: {{ {role}: }}
grants: {{ to: {role}, privileges: select, tables: public.t }}"
    )
}

#[tokio::test]
async fn any_limit_on_the_role_or_the_database_will_do() {
    let rig = Rig::as_admin(&with_databases(
        "CREATE TABLE t (); ALTER TABLE t OWNER TO admin;",
    ));
    for limit in 1..=3 {
        rig.sql(&format!("ALTER ROLE admin CONNECTION LIMIT {limit}"));
        rig.converge(&everywhere(&format!("r{limit}"))).await;
    }
    rig.sql("ALTER ROLE admin CONNECTION LIMIT -1; ALTER DATABASE shop CONNECTION LIMIT 1");
    rig.converge(&everywhere("q")).await;
}

#[tokio::test]
async fn so_will_a_full_server() {
    let options = Options::default()
        .setting("max_connections", "2")
        .setting("superuser_reserved_connections", "0");
    let rig = Rig::with(options, &with_databases("CREATE TABLE t ();"));
    rig.converge(&everywhere("r")).await;
    let _occupant = rig.session().await;
    rig.converge(&everywhere("q")).await;
}

#[tokio::test]
async fn logins_with_one_connection_each_take_turns() {
    let rig = Rig::new(&format!(
        "CREATE ROLE admins CREATEROLE; {TWO_WAYS} GRANT x, y TO admins WITH ADMIN OPTION;
         CREATE ROLE first LOGIN CONNECTION LIMIT 1 PASSWORD '{PASSWORD}' IN ROLE admins;
         CREATE ROLE second LOGIN CONNECTION LIMIT 1 PASSWORD '{PASSWORD}' IN ROLE admins;
         REVOKE x, y FROM alice; SET ROLE admins; GRANT x, y TO alice;"
    ));
    assert_take_turns(
        &rig,
        &rig.server.url("first", PASSWORD, "shop"),
        &rig.server.url("second", PASSWORD, "other"),
    )
    .await;
}

#[tokio::test]
async fn the_wait_for_the_only_connection_has_an_end() {
    let rig = Rig::as_admin("ALTER ROLE admin CONNECTION LIMIT 1");
    let _occupant = connect(&rig.url()).await;
    let mut options = rig.options();
    options.lock_timeout = Duration::from_millis(100);
    let Err(error) = policy("roles: { r: }").plan(&options).await else {
        panic!("it got a connection")
    };
    assert_says(
        error,
        &["too many connections", "once the server takes connections"],
    );
}
