//! Resolving and rendering from snapshots that were read once from `tests/data/estate.sql`.
//!
//! Only the last test needs a server. With `REGRANT_RECORD=1` it stores the snapshots anew.

use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

use regrant_core::{Environment, Options, Plan, Snapshots};
use regrant_testcontainers::conformance::compare_plans;
use regrant_testcontainers::postgres::ADMIN;

use crate::rig::{Rig, policy, policy_with};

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
