//! Offboarding and expiry: they end connections, wait for nothing, and do what they can.

use regrant_core::{Consent, Error, Record, Removal};
use regrant_testcontainers::postgres::PASSWORD;
use tokio_postgres::Client;

use crate::rig::{Rig, any_hazard, assert_says, connect, incomplete, policy_with, try_apply};

const BOB_LEFT: &str = "people: { bob: { offboarded: true } }";

fn payroll() -> String {
    format!(
        "CREATE TABLE pay (); CREATE TABLE teams (); CREATE ROLE payroll; GRANT SELECT ON pay TO payroll;
         CREATE ROLE ann LOGIN PASSWORD '{PASSWORD}' IN ROLE payroll; CREATE ROLE bob LOGIN PASSWORD '{PASSWORD}' IN ROLE payroll;"
    )
}

impl Rig {
    async fn switched(&self, login: &str) -> Client {
        let client = connect(&self.server.url(login, PASSWORD, "shop")).await;
        client.batch_execute("SET ROLE payroll").await.unwrap();
        client
    }

    async fn offboard_bob(&self, target: &str) -> Result<Record, Error> {
        try_apply(&policy_with(BOB_LEFT, target), &self.options()).await
    }
}

async fn reads_pay(client: &Client) -> bool {
    client.batch_execute("TABLE pay").await.is_ok()
}

#[tokio::test]
async fn a_leavers_connections_end_even_if_opened_after_the_plan() {
    let rig = Rig::new(&payroll());
    let policy = policy_with(BOB_LEFT, "roles: {}");
    let plan = policy.plan(&rig.options()).await.unwrap();
    let (ann, bob) = (rig.switched("ann").await, rig.switched("bob").await);
    assert!(
        !plan
            .apply(&Consent::default())
            .await
            .unwrap()
            .is_incomplete()
    );
    assert!(reads_pay(&ann).await && !reads_pay(&bob).await);
    assert!(policy.plan(&rig.options()).await.unwrap().is_empty());

    // One that an earlier offboarding left open is drift.
    rig.sql("ALTER ROLE bob LOGIN; GRANT payroll TO bob");
    let bob = rig.switched("bob").await;
    rig.sql("ALTER ROLE bob NOLOGIN; REVOKE payroll FROM bob");
    rig.offboard_bob("roles: {}").await.unwrap();
    assert!(!reads_pay(&bob).await);
}

#[tokio::test]
async fn an_expiry_ends_the_connections_of_those_who_lose_the_role_and_another_removal_warns() {
    let rig = Rig::new(&format!(
        "{} CREATE ROLE temps IN ROLE payroll ROLE ann, bob; REVOKE payroll FROM bob",
        payroll()
    ));
    let (ann, bob) = (rig.switched("ann").await, rig.switched("bob").await);
    rig.converge("roles: { payroll: { external: true, members: [ann, { role: temps, expires: 2020-01-01 }] } }").await;
    assert!(reads_pay(&ann).await && !reads_pay(&bob).await);

    let target = "roles: { payroll: { external: true, members: [] } }";
    assert_says(
        rig.plan(target).await.targets()[0].warnings().join("\n"),
        &["ann has 1 open connection"],
    );
    rig.converge(target).await;
    assert!(reads_pay(&ann).await);
}

#[tokio::test]
async fn an_offboarding_is_not_held_up_by_a_grant_that_fails() {
    let rig = Rig::new(&format!(
        "{} GRANT SELECT ON teams TO bob;
         CREATE FUNCTION deny() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'frozen'; END$$;
         CREATE EVENT TRIGGER deny ON ddl_command_start WHEN TAG IN ('GRANT') EXECUTE FUNCTION deny()",
        payroll()
    ));
    let error = rig
        .offboard_bob(
            "roles: { new: }\ngrants: { to: new, privileges: select, tables: public.teams }",
        )
        .await;
    assert_says(error.unwrap_err(), &["frozen"]);
    assert_eq!(rig.readable("bob"), "-");
    rig.expect("SELECT NOT rolcanlogin FROM pg_roles WHERE rolname = 'bob'");
}

#[tokio::test]
async fn someone_who_has_access_through_a_leaver_is_given_it_first() {
    let rig = Rig::new(&format!(
        "{} GRANT SELECT ON teams TO bob; CREATE ROLE job IN ROLE bob",
        payroll()
    ));
    let target = "roles: { job: }\ngrants: { to: job, privileges: select, tables: public.teams }";
    let record = rig.offboard_bob(target).await.unwrap();
    let place = |start: &str| {
        record.targets()[0]
            .statements()
            .position(|(text, _)| text.starts_with(start))
            .unwrap()
    };
    assert!(
        place("ALTER ROLE") < place("GRANT SELECT")
            && place("GRANT SELECT") < place("REVOKE SELECT")
    );
}

#[tokio::test]
async fn a_weak_login_does_what_it_can_and_names_the_rest() {
    let rig = Rig::as_admin(&format!(
        "SET ROLE admin; {} GRANT SELECT ON teams TO bob; RESET ROLE;
         CREATE TABLE theirs (); GRANT SELECT ON theirs TO bob WITH GRANT OPTION;
         SET ROLE bob; GRANT SELECT ON theirs TO ann; RESET ROLE;
         CREATE DATABASE vault; REVOKE CONNECT ON DATABASE vault FROM PUBLIC;
         \\c vault\nCREATE TABLE gold (); GRANT SELECT ON gold TO bob",
        payroll()
    ));
    let bob = rig.switched("bob").await;
    let record = rig.offboard_bob("roles: {}").await.unwrap();
    assert_says(
        record.targets()[0].incomplete().join("\n"),
        &["bob", "public.theirs", "vault", "pg_signal_backend"],
    );
    assert_eq!(rig.readable("bob"), "theirs");

    rig.sql("GRANT pg_signal_backend TO admin; DROP TABLE theirs; DROP DATABASE vault");
    assert!(!rig.offboard_bob("roles: {}").await.unwrap().is_incomplete());
    assert!(!reads_pay(&bob).await);
}

#[tokio::test]
async fn a_leaver_without_an_account_is_an_error_beside_a_near_name_and_else_is_named() {
    let rig = Rig::new("CREATE ROLE bob_smith LOGIN; CREATE ROLE quentin_ro");
    assert_says(
        rig.offboard_bob("roles: {}").await.unwrap_err(),
        &["bob_smith", "not_on"],
    );
    let plan = policy_with("people: { quentin: { offboarded: true } }", "roles: {}")
        .plan(&rig.options())
        .await
        .unwrap();
    assert_says(
        plan.targets()[0].warnings().join("\n"),
        &["has an account for quentin"],
    );
    assert!(plan.is_in_sync());
}

#[tokio::test]
async fn only_the_removals_run_while_other_rules_do_not_fit() {
    let rig = Rig::new(&format!(
        "{} CREATE TABLE audit (); CREATE TABLE stray (); GRANT SELECT ON audit, stray, teams TO ann;
         CREATE TABLE passed (); GRANT SELECT ON passed TO bob WITH GRANT OPTION; SET ROLE bob; GRANT SELECT ON passed TO ann",
        payroll()
    ));
    let policy = policy_with(
        BOB_LEFT,
        "roles: { ann: { member_of: { role: payroll, expires: 2020-01-01 }, createdb: true }, new: }
grants:
  - { to: ann, privileges: select, tables: [public.audit, public.teams], expires: 2020-01-01 }
  - { to: [ann, new], privileges: [select, insert], tables: [public.teams, public.passed, public.renamed] }",
    );
    let mut options = rig.options();
    for (only, of_ann, of_bob) in [
        (Removal::Offboarded, "audit passed pay stray teams", "-"),
        (Removal::Expired, "passed stray teams", "-"),
    ] {
        options.only = vec![only];
        let plan = policy.plan(&options).await.unwrap();
        assert_says(plan.targets()[0].warnings().join("\n"), &["public.renamed"]);
        plan.apply(&any_hazard()).await.unwrap();
        assert_eq!([rig.readable("ann"), rig.readable("bob")], [of_ann, of_bob]);
        assert!(!policy.plan(&options).await.unwrap().is_in_sync());
    }
    rig.expect("to_regrole('new') IS NULL\nNOT has_table_privilege('ann', 'teams', 'insert')");
}

#[tokio::test]
async fn a_leaver_who_is_dropped_loses_their_connections_first() {
    let rig = Rig::new(&payroll());
    let bob = rig.switched("bob").await;
    assert!(
        !rig.offboard_bob("roles: { bob: { absent: true } }")
            .await
            .unwrap()
            .is_incomplete()
    );
    rig.expect("to_regrole('bob') IS NULL");
    assert!(!reads_pay(&bob).await);
}

#[tokio::test]
async fn a_dropped_roles_connection_keeps_an_offboarding_incomplete() {
    let rig = Rig::new(&payroll());
    let bob = rig.switched("bob").await;
    rig.sql("DROP ROLE bob");
    assert!(reads_pay(&bob).await);
    assert_says(
        rig.offboard_bob("roles: {}").await.unwrap().targets()[0]
            .incomplete()
            .join("\n"),
        &["was dropped"],
    );
    assert!(!rig.plan("roles: {}").await.is_incomplete());
}

fn expired_at(time: &str) -> String {
    format!(
        "roles: {{ payroll: {{ external: true, members: [ann, {{ role: bob, expires: '{time}' }}] }} }}"
    )
}

#[tokio::test]
async fn a_later_run_ends_a_connection_that_is_older_than_the_expiry() {
    let rig = Rig::new(&payroll());
    let bob = rig.switched("bob").await;
    let expiry =
        rig.sql(r#"SELECT to_char(now() AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')"#);
    rig.sql("REVOKE payroll FROM bob");
    assert!(rig.plan(&expired_at("2020-01-01")).await.is_empty());
    rig.converge(&expired_at(expiry.trim())).await;
    assert!(!reads_pay(&bob).await);

    let _back_at_work = connect(&rig.server.url("bob", PASSWORD, "shop")).await;
    assert!(rig.plan(&expired_at(expiry.trim())).await.is_empty());
}

#[tokio::test]
async fn an_expiry_stays_incomplete_for_a_login_that_cannot_end_the_connection() {
    let rig = Rig::as_admin(&format!("SET ROLE admin; {}", payroll()));
    let _bob = rig.switched("bob").await;
    let policy = policy_with("", &expired_at("2020-01-01"));
    for _ in 0..2 {
        let record = try_apply(&policy, &rig.options()).await.unwrap();
        assert_says(
            record.targets()[0].incomplete().join("\n"),
            &["bob in payroll", "by hand", "pg_signal_backend"],
        );
    }
}

#[tokio::test]
async fn an_expiry_spares_a_connection_only_while_another_path_to_the_role_stays() {
    let rig = Rig::new(&format!(
        "{} CREATE ROLE temps IN ROLE payroll ROLE bob",
        payroll()
    ));
    let bob = rig.switched("bob").await;
    let both = "roles: { payroll: { external: true, members: [{ role: bob, expires: 2020-01-01 }, TEMPS] } }";
    rig.converge(&both.replace("TEMPS", "temps")).await;
    assert!(reads_pay(&bob).await);

    rig.sql("GRANT payroll TO bob");
    rig.converge(&both.replace("TEMPS", "{ role: temps, expires: 2020-01-01 }"))
        .await;
    assert!(!reads_pay(&bob).await);
}

#[tokio::test]
async fn an_expiry_that_is_also_revoked_still_ends_connections() {
    let rig = Rig::new(&payroll());
    let bob = rig.switched("bob").await;
    rig.converge(
        "roles: { bob: { external: true, member_of: { role: payroll, expires: 2020-01-01 } } }
revoke: { from: bob, member_of: payroll }",
    )
    .await;
    assert!(!reads_pay(&bob).await);
}

#[tokio::test]
async fn an_expired_entry_is_incomplete_if_the_access_stays_under_nearly_its_name() {
    let rig = Rig::new(&format!(
        "{} GRANT SELECT ON teams TO bob; CREATE SCHEMA hr_old; CREATE TABLE hr_old.t (); GRANT SELECT ON hr_old.t TO bob",
        payroll()
    ));
    let member = |role| {
        format!(
            "roles: {{ bob: {{ external: true, member_of: {{ role: {role}, expires: 2020-01-01 }} }} }}"
        )
    };
    let grant = |tables| {
        format!(
            "roles: {{ bob: {{ external: true }} }}
grants: {{ to: bob, privileges: select, tables: '{tables}', expires: 2020-01-01 }}"
        )
    };
    for (target, stays) in [
        (member("pay_roll"), Some("bob in payroll")),
        (grant("public.team"), Some("bob on table public.teams")),
        (grant("hr.*"), Some("bob on table hr_old.t")),
        (member("auditors"), None),
        (grant("public.dropped"), None),
    ] {
        let plan = rig.plan(&target).await;
        assert_says(
            plan.targets()[0].warnings().join("\n"),
            &["which does not exist"],
        );
        assert_eq!(plan.is_incomplete(), stays.is_some(), "{target}");
        assert_says(incomplete(&plan), stays.as_slice());
    }
}
