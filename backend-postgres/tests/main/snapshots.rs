//! Resolving and rendering from snapshots that were read once from `tests/data/estate.sql`.
//!
//! Only the async tests need a server. With `REGRANT_RECORD=1` the first stores the snapshots anew.

use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

use regrant_core::{Environment, Options, Plan, Snapshots};
use regrant_testcontainers::conformance::compare_plans;
use regrant_testcontainers::postgres::{self, ADMIN};

use crate::rig::{Rig, assert_says, policy, policy_with};

const ESTATE: &str = include_str!("../data/estate.sql");

/// The policy whose live plan is compared. The snapshots are taken with another.
const COMPARED: &str = "
roles:
  etl: { login: true, settings: { work_mem: 16MB, search_path: sales } }
  api: { login: true, settings: { app.tenant: acme } }
  auditors:
  migrator: { external: true }
  old_job: { absent: true, reassign_to: migrator }
grants:
  - { to: etl, privileges: insert, tables: sales.orders }
  - { to: etl, privileges: execute, functions: 'sales.refresh(days int4, note text)' }
  - { to: auditors, privileges: select, tables: hr.staff, columns: [id, team, salary] }";
const BOB_LEAVES: &str = "people: { bob: { offboarded: true } }";

/// Who read a snapshot.
#[derive(Clone, Copy)]
enum Reader {
    Superuser,
    /// It has CREATEROLE and owns the database.
    Admin,
}

impl Reader {
    fn file(self) -> PathBuf {
        let name = match self {
            Self::Superuser => "read-by-superuser.json",
            Self::Admin => "read-by-admin.json",
        };
        [env!("CARGO_MANIFEST_DIR"), "tests", "data", name]
            .iter()
            .collect()
    }

    /// The plan for a target's keys, with the lines in `top` beside the target.
    fn plan_with(self, top: &str, target: &str, options: &Options) -> String {
        let snapshots = Snapshots::load(self.file()).unwrap();
        match policy_with(top, target).plan_from(&snapshots, options) {
            Ok(plan) => describe(&plan),
            Err(error) => error.to_string(),
        }
    }

    fn plan(self, target: &str) -> String {
        self.plan_with("", target, &Options::new(passwords()))
    }
}

/// `etl` has its password already, and `api` has another.
fn passwords() -> Environment {
    Environment::default()
        .with("ETL_PASSWORD", "etl-password")
        .with("API_PASSWORD", "new-api-password")
}

/// All that a plan says, but for the identity of the server, which differs in each recording.
fn describe(plan: &Plan) -> String {
    let target = &plan.targets()[0];
    let mut text = String::new();
    for statement in target.statements() {
        writeln!(text, "{statement}").unwrap();
    }
    for hazard in target.hazards() {
        writeln!(text, "hazard {}: {}", hazard.name, hazard.message).unwrap();
    }
    for warning in target.warnings() {
        writeln!(text, "warning: {warning}").unwrap();
    }
    for blind_spot in target.blind_spots() {
        writeln!(text, "blind spot: {blind_spot}").unwrap();
    }
    for reason in target.incomplete() {
        writeln!(text, "incomplete: {reason}").unwrap();
    }
    if let Err(refusals) = plan.refusals() {
        writeln!(text, "{refusals}").unwrap();
    }
    text
}

#[test]
fn grants_on_present_and_future_objects() {
    insta::assert_snapshot!(Reader::Superuser.plan(
        "
created_by: migrator
roles:
  reporting:
  auditors:
  loader: { login: true, member_of: reporting }
grants:
  - { to: reporting, profile: read, schemas: sales, future: true }
  - { to: auditors, privileges: select, tables: hr.staff, columns: [id, salary] }
  - { to: loader, privileges: insert, tables: sales.orders }
  - { to: loader, privileges: execute, functions: 'sales.refresh(days int4, note text)' }
revoke:
  - { from: public, privileges: execute, functions: 'sales.*' }"
    ));
}

const PASSWORDS_AND_SETTINGS: &str = "
roles:
  etl: { login: true, password_env: ETL_PASSWORD, connection_limit: 9, settings: { search_path: sales } }
  api: { login: true, password_env: API_PASSWORD, settings: { app.tenant: globex } }";

#[test]
fn settings_are_compared_and_passwords_are_not() {
    insta::assert_snapshot!(Reader::Superuser.plan(PASSWORDS_AND_SETTINGS));

    let same = "roles: { api: { login: true, settings: { app.tenant: acme } } }";
    assert!(!Reader::Superuser.plan(same).contains("ALTER ROLE"));
}

#[test]
fn a_password_that_was_not_compared_is_set_only_if_rotated() {
    let mut options = Options::new(passwords());
    options.rotate_passwords.push("etl".to_owned());
    let target = "
roles:
  etl: { login: true, password_env: ETL_PASSWORD }
  api: { login: true, password_env: API_PASSWORD }";
    insta::assert_snapshot!(Reader::Admin.plan_with("", target, &options));
}

#[test]
fn a_dropped_role_hands_over_what_it_owns() {
    insta::assert_snapshot!(Reader::Superuser.plan(
        "roles: { migrator: { external: true }, old_job: { absent: true, reassign_to: migrator } }"
    ));
}

#[test]
fn an_offboarding_also_takes_what_the_leaver_passed_on() {
    let options = Options::new(passwords());
    insta::assert_snapshot!(Reader::Superuser.plan_with(BOB_LEAVES, "roles: {}", &options));
}

#[test]
fn new_owners_and_an_ended_membership_can_widen_access() {
    insta::assert_snapshot!(Reader::Superuser.plan(
        "
roles:
  contractors: { members: [] }
  admin: { external: true }
owners:
  - { to: admin, views: sales.totals }
  - { to: admin, functions: 'sales.*' }"
    ));
}

#[test]
fn what_an_admin_may_not_do_is_refused() {
    insta::assert_snapshot!(Reader::Admin.plan(
        "
roles: { auditors: { superuser: true } }
grants: { to: auditors, privileges: select, tables: public.ledger }"
    ));
}

#[test]
fn what_the_server_lacks_is_a_mistake_in_the_policy() {
    insta::assert_snapshot!(Reader::Superuser.plan(
        "
roles: { auditors: }
grants: { to: auditors, privileges: select, tables: sales.order }"
    ));
}

#[tokio::test]
async fn a_stored_snapshot_holds_no_secret_and_gives_the_live_plan() {
    let mut rig = Rig::as_admin(ESTATE);
    let options = Options::new(passwords().with("DATABASE_URL", rig.server.admin_url("shop")));
    let live = policy(PASSWORDS_AND_SETTINGS).plan(&options).await.unwrap();
    insta::assert_snapshot!("only_the_password_that_differs_is_set", describe(&live));

    let compared = policy_with(BOB_LEAVES, COMPARED);
    for (reader, login) in [(Reader::Superuser, ADMIN), (Reader::Admin, "admin")] {
        rig.login = login;
        let options = Options::new(passwords().with("DATABASE_URL", rig.url()));
        let with_passwords = policy(PASSWORDS_AND_SETTINGS).snapshot(&options).await;
        let json = with_passwords.unwrap().to_json().unwrap();
        for secret in ["SCRAM-SHA", "-password", "signing-secret", "acme"] {
            assert!(!json.contains(secret), "the snapshot has {secret}");
        }
        let stored = compared.plan_from(&Snapshots::parse(&json).unwrap(), &options);
        compare_plans(&compared.plan(&options).await, &stored).unwrap();
        if env::var_os("REGRANT_RECORD").is_some_and(|value| value == "1") {
            fs::write(reader.file(), json).unwrap();
        }
    }
}

const SEVERAL_DATABASES: &str = r#"
    CREATE ROLE app LOGIN; CREATE ROLE leaver LOGIN; CREATE ROLE hidden; GRANT hidden TO app;
    CREATE SCHEMA "My Types"; CREATE TYPE "My Types".mood AS ENUM (); CREATE TYPE mood AS ENUM ();
    CREATE TYPE "My Types"."Tone" AS ENUM ();
    ALTER DATABASE shop SET search_path = "My Types", public;
    CREATE TABLE t (a int, b int); CREATE VIEW v AS SELECT a FROM t;
    CREATE FUNCTION f(m "My Types".mood) RETURNS int LANGUAGE sql AS 'SELECT 1';
    CREATE FUNCTION f(m public.mood[], t "My Types"."Tone") RETURNS int LANGUAGE sql AS 'SELECT 1';
    CREATE FUNCTION f(a varchar, b numeric, c timestamptz, d float8, e "char", f char, g t,
                      h interval, OUT i point) LANGUAGE sql AS 'SELECT point(0, 0)';
    CREATE DATABASE other; CREATE DATABASE blobs; CREATE DATABASE frozen ALLOW_CONNECTIONS false;
    \c other
    CREATE TABLE u (c int); GRANT SELECT ON u TO leaver, hidden; ALTER TABLE u ENABLE ROW LEVEL SECURITY;
    GRANT SELECT ON u TO app; CREATE POLICY few ON u AS RESTRICTIVE TO hidden USING (false);
    \c blobs
    SELECT count(lo_create(n)) FROM generate_series(1, 1001) AS n;
"#;

#[tokio::test]
async fn a_snapshot_serves_policies_about_what_its_own_never_named() {
    let rig = Rig::new(SEVERAL_DATABASES);
    let options = rig.options();
    let snapshots = policy("{}").snapshot(&options).await.unwrap();
    let grant = |rule: &str| format!("roles: {{ app: }}\ngrants: {{ to: app, {rule} }}");
    let mut targets = vec![
        grant("privileges: select, tables: public.v"),
        grant("privileges: select, tables: 'public.*', columns: [a]"),
        grant("privileges: select, tables: public.t, columns: [c]"),
        grant("privileges: usage, types: public.t"),
        grant("privileges: set, parameters: [log_statement, app.mode]"),
        grant("privileges: select, tables: 'public.*'") + "\nscope: { databases: '*' }",
        grant("privileges: execute, functions: pg_catalog.abs(int4)")
            + "\nscope: { schemas: pg_catalog }",
        "roles: { hidden: { members: [] } }".to_owned(),
        "roles: { leaver: { absent: true } }".to_owned(),
        "forbid: { who: app, privileges: select, tables: public.u, in: other }".to_owned(),
    ];
    for arguments in [
        "MOOD",
        "m \"My Types\".Mood = NULL",
        "IN m public.mood ARRAY[2], \"Tone\"",
        "mood[], \"Tone\"",
        "a char varying(9), decimal (9, 2), c timestamp(3)  WITH TIME ZONE, double precision, \
         \"char\", nchar(2), g t, interval day to second, OUT i point",
        "pg_catalog.varchar, pg_catalog.numeric, timestamptz, pg_catalog.float8, \
         pg_catalog.\"char\", bpchar, public.t, interval",
    ] {
        targets.push(grant(&format!(
            "privileges: execute, functions: 'public.f({arguments})'"
        )));
    }
    let mut planned = 0;
    for target in &targets {
        let policy = policy(target);
        let live = policy.plan(&options).await;
        planned += usize::from(live.is_ok());
        if let Err(fault) = compare_plans(&live, &policy.plan_from(&snapshots, &options)) {
            panic!("{target}\n{fault}");
        }
    }
    // A column and a signature do not exist, and nor do grants on parameters before version 15.
    assert_eq!(
        planned,
        targets.len() - 2 - usize::from(rig.server.major() < 15)
    );

    let on_blobs =
        grant("privileges: select, large_objects: '7'") + "\nscope: { databases: blobs }";
    let on_blobs = policy(&on_blobs);
    assert_says(
        on_blobs.plan_from(&snapshots, &options).unwrap_err(),
        &["of database blobs, the snapshot has only those large objects"],
    );
    let snapshots = on_blobs.snapshot(&options).await.unwrap();
    compare_plans(
        &on_blobs.plan(&options).await,
        &on_blobs.plan_from(&snapshots, &options),
    )
    .unwrap();
}

#[tokio::test]
async fn a_database_out_of_reach_is_an_error_only_for_a_policy_that_needs_it() {
    let keeps_out = postgres::Options::default().hba("host other all all reject");
    let rig = Rig::with(keeps_out, "CREATE DATABASE other");
    let options = rig.options();
    let snapshots = policy("{}").snapshot(&options).await.unwrap();
    let unconcerned = policy("roles: { app: }");
    let live = unconcerned.plan(&options).await;
    compare_plans(&live, &unconcerned.plan_from(&snapshots, &options)).unwrap();

    let everywhere = policy("scope: { databases: '*' }");
    let lack = "when the snapshot was taken, database other was not read";
    assert_says(
        everywhere.plan_from(&snapshots, &options).unwrap_err(),
        &[lack],
    );
    let review = everywhere.review_from(&snapshots, &options).unwrap();
    let answer = review.who("other").unwrap();
    assert!(answer.blind_spots().any(|(_, words)| words.contains(lack)));
    assert!(everywhere.snapshot(&options).await.is_err());
}
