//! Leaving the staff list, where two targets are databases of one server.

use super::{POLICY, start_company};
use crate::estate::Estate;

/// `other` is a second database, whose target has `keys`.
fn two_databases(keys: &str) -> Estate {
    let (people, _) = POLICY.split_once("postgres:").unwrap();
    let policy = format!(
        "{people}postgres:
  app: {{ url_env: DATABASE_URL, logins: group:finance }}
  other: {{ url_env: OTHER_URL, {keys} }}"
    );
    let Estate { server, project } = start_company(&policy, "CREATE DATABASE other");
    let project = project.with("OTHER_URL", &server.admin_url("other"));
    Estate { server, project }
}

#[test]
fn a_leaver_loses_their_grants_in_each_database_and_can_come_back_as_an_owner() {
    for runs in [
        &["apply --yes"][..],
        &["apply --yes --target app", "apply --yes --target other"],
    ] {
        let company = two_databases("logins: group:finance");
        let in_other = |sql| company.server.psql("other", sql).unwrap();
        company.employ(&["ann", "bob"]);
        company.run(0, "apply --yes");
        company
            .sql("GRANT SELECT ON pay TO bob; CREATE TABLE own (); ALTER TABLE own OWNER TO bob");
        in_other("CREATE TABLE t (); GRANT SELECT ON t TO bob");

        company.employ(&["ann"]);
        for command in runs {
            company.run(0, command);
        }
        assert_eq!(
            company.sql("SELECT has_table_privilege('bob', 'pay', 'select')"),
            "f"
        );
        assert_eq!(
            in_other("SELECT has_table_privilege('bob', 't', 'select')"),
            "f"
        );
        company
            .run(0, "plan --exit-code")
            .prints("bob is no longer in `logins` and still owns");

        company.employ(&["ann", "bob"]);
        company.run(0, "apply --yes");
        assert_eq!(
            company.sql("SELECT rolcanlogin FROM pg_roles WHERE rolname = 'bob'"),
            "t"
        );
    }
}

#[test]
fn two_lists_for_one_server_are_refused_before_either_ends_a_login() {
    let company = two_databases("logins: [ann]");
    company.employ(&["ann", "bob"]);
    company.run(1, "apply --yes").says("bob in `logins`");

    company.run(0, "apply --yes --target app");
    company
        .run(1, "apply --yes --only offboarded")
        .says("bob in `logins`");
}
