//! Grants that a plain REVOKE cannot reach.

use crate::rig::{Rig, hazards};

#[tokio::test]
async fn a_grant_is_revoked_after_its_grantor_has_become_a_superuser() {
    let rig = Rig::new(
        "CREATE ROLE r; CREATE ROLE giver; CREATE TABLE t (); GRANT SELECT ON t TO giver WITH GRANT OPTION;
         SET ROLE giver; GRANT SELECT ON t TO r; RESET ROLE; ALTER ROLE giver SUPERUSER;",
    );
    rig.converge("roles: { r: }").await;
    rig.expect("NOT has_table_privilege('r', 't', 'select')\nSELECT rolsuper FROM pg_roles WHERE rolname = 'giver'");
}

#[tokio::test]
async fn a_ring_of_options_falls_as_a_whole() {
    // The server lets a ring close only while its roles could also pass for the owner.
    let rig = Rig::new(
        "CREATE ROLE owner; CREATE ROLE a IN ROLE owner; CREATE ROLE b IN ROLE owner; CREATE ROLE leaf;
         CREATE TABLE t (); ALTER TABLE t OWNER TO owner; GRANT SELECT, INSERT ON t TO a WITH GRANT OPTION;
         SET ROLE a; GRANT SELECT ON t TO b WITH GRANT OPTION; GRANT INSERT ON t TO a WITH GRANT OPTION;
         GRANT INSERT ON t TO leaf; SET ROLE b; GRANT SELECT ON t TO a WITH GRANT OPTION; GRANT SELECT ON t TO leaf;
         RESET ROLE; REVOKE owner FROM a, b; REVOKE ALL ON t FROM a CASCADE;",
    );
    rig.expect(
        "has_table_privilege('leaf', 't', 'select') AND has_table_privilege('leaf', 't', 'insert')",
    );
    let whole = "roles: { a: }\ngrants: { to: a, privileges: [select, insert], tables: public.t, grant_option: true }";
    assert!(rig.plan(whole).await.is_empty());
    assert!(hazards(&rig.plan("roles: { a: }").await).contains(&"cascade"));
    rig.converge("roles: { a: }").await;
    rig.expect(
        "SELECT bool_and(grantee = relowner) FROM pg_class, aclexplode(relacl) WHERE relname = 't'",
    );
}

#[tokio::test]
async fn an_admin_that_inherits_from_the_grantor_takes_a_lent_option_back() {
    let rig = Rig::as_admin(
        "CREATE ROLE owner; CREATE ROLE giver; CREATE ROLE r; GRANT giver, owner, r TO admin;
         CREATE TABLE t (a int); ALTER TABLE t OWNER TO owner; GRANT SELECT ON t TO giver WITH GRANT OPTION;
         SET ROLE giver; GRANT SELECT (a) ON t TO r; RESET ROLE; REVOKE ALL ON t FROM giver CASCADE;",
    );
    rig.converge("roles: { r: }").await;
    rig.expect("NOT has_column_privilege('r', 't', 'a', 'select')\nNOT has_table_privilege('giver', 't', 'select')");
}

#[tokio::test]
async fn a_ring_on_a_column_falls_without_the_option_on_its_table() {
    let rig = Rig::new(
        "CREATE ROLE owner; CREATE ROLE a IN ROLE owner; CREATE ROLE leaf; CREATE TABLE t (x int);
         ALTER TABLE t OWNER TO owner; GRANT SELECT ON t TO a WITH GRANT OPTION;
         SET ROLE a; GRANT SELECT (x) ON t TO a WITH GRANT OPTION; GRANT SELECT (x) ON t TO leaf;",
    );
    rig.converge("roles: { a:, leaf: }\ngrants: { to: a, privileges: select, tables: public.t, grant_option: true }")
        .await;
    rig.expect("has_table_privilege('a', 't', 'select with grant option')\nNOT has_column_privilege('leaf', 't', 'x', 'select')");
}

#[tokio::test]
async fn a_column_grant_that_was_given_back_outlasts_the_next_revoke_on_its_table() {
    let rig = Rig::new(
        "CREATE ROLE giver; CREATE ROLE r; CREATE TABLE t (a int, b int);
         GRANT INSERT ON t TO giver WITH GRANT OPTION; GRANT INSERT ON t TO r;
         SET ROLE giver; GRANT INSERT, INSERT (a) ON t TO r;",
    );
    rig.converge(
        "roles: { r: }\ngrants: { to: r, privileges: insert, tables: public.t, columns: a }",
    )
    .await;
    rig.expect("has_column_privilege('r', 't', 'a', 'insert')\nNOT has_column_privilege('r', 't', 'b', 'insert')");
}

/// `a` and `b` each have the ADMIN option on `team` from the other, and `other` is a plain member.
fn ring_of_admins() -> Rig {
    let rig = Rig::new(
        "CREATE ROLE team; CREATE ROLE a; CREATE ROLE b; CREATE ROLE other IN ROLE team;
         GRANT team TO a WITH ADMIN OPTION; SET ROLE a; GRANT team TO b WITH ADMIN OPTION;",
    );
    // From 16 a row has a grantor. Unlike REVOKE, this GRANT takes an option without a look at what
    // rests on it.
    if rig.server.major() >= 16 {
        rig.sql("GRANT team TO a WITH ADMIN FALSE; SET ROLE b; GRANT team TO a WITH ADMIN TRUE;");
    }
    rig
}

#[tokio::test]
async fn a_ring_of_admin_options_falls_as_a_whole() {
    for (policy, stayer) in [
        ("roles: { a: }", "other"),
        ("roles: { a: { absent: true } }", "other"),
        ("roles: { a:, b: { member_of: team } }", "b, other"),
    ] {
        let rig = ring_of_admins();
        rig.converge(policy).await;
        let stayers = if rig.server.major() >= 16 {
            stayer
        } else {
            "b, other"
        };
        rig.expect(&format!(
            "SELECT string_agg(member::regrole::text, ', ' ORDER BY member::regrole::text) = '{stayers}' \
             FROM pg_auth_members WHERE roleid = 'team'::regrole"
        ));
    }
}

#[tokio::test]
async fn either_member_of_a_ring_can_lose_only_its_admin_option() {
    for (keeper, loser) in [("a", "b"), ("b", "a")] {
        let rig = ring_of_admins();
        let keeps = format!("{keeper}: {{ member_of: {{ role: team, admin: true }} }}");
        rig.converge(&format!(
            "roles: {{ {keeps}, {loser}: {{ member_of: team }} }}"
        ))
        .await;
        rig.expect(&format!(
            "pg_has_role('{keeper}', 'team', 'member with admin option')
             pg_has_role('{loser}', 'team', 'usage')
             NOT pg_has_role('{loser}', 'team', 'member with admin option')"
        ));
    }
}
