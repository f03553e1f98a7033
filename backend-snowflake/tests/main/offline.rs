//! Resolving and rendering from a stored snapshot, with no server and no simulator.
//!
//! `data/account.json` is a read of the account that `data/account.sql` makes. To record it again,
//! as after a change to what is read, run these tests with `REGRANT_RECORD=1`.

use insta::assert_snapshot;
use regrant_core::{Consent, Environment, Options, Plan, Policy, Snapshots};
use regrant_snowflake::Snowflake;
use regrant_testcontainers::snowflake::RawGrant;

use crate::account::{Account, PASSWORD, incomplete, show};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/account.json");

const RECORDING_POLICY: &str = "
grants:
  - { to: public, privileges: select, tables: 'sales.*.*' }
  - { to: public, privileges: usage, procedures: 'sales.mart.*' }
  - { to: public, privileges: usage, warehouses: '*' }
";

/// The one test here that starts the simulator.
#[tokio::test]
async fn a_stored_snapshot_gives_the_plan_of_the_live_account() {
    let account = Account::new(include_str!("../data/account.sql")).await;
    let unfamiliar = RawGrant::new("USAGE", "HOLOGRAM", "SALES.MART.NOTES", "USER", "BOB");
    account.add_raw_grant(unfamiliar);
    let policy = account.policy(RECORDING_POLICY).unwrap();
    let json = account.snapshot_json(&policy).await;
    assert!(!json.contains(PASSWORD));

    let reopened = Snapshots::parse(&json).unwrap();
    let stored = policy.plan_from(&reopened, &account.options).unwrap();
    let live = policy.plan(&account.options).await.unwrap();
    assert!(!live.is_empty());
    assert_eq!(show(&stored), show(&live));
    assert_eq!(incomplete(&stored), incomplete(&live));

    if std::env::var("REGRANT_RECORD").as_deref() == Ok("1") {
        std::fs::write(FIXTURE, json).unwrap();
    }
}

/// Plans a policy with these top-level keys and this section, and with no variable to log in by.
fn plan(top_level: &str, section: &str) -> regrant_core::Result<Plan> {
    let section = section.replace('\n', "\n    ");
    let text = format!("version: 1\n{top_level}\nsnowflake:\n  dw:\n    {section}");
    let policy = Policy::parse("regrant.yaml", text, &[&Snowflake])?;
    let json = std::fs::read_to_string(FIXTURE).unwrap();
    let snapshots = Snapshots::parse(&json).unwrap();
    policy.plan_from(&snapshots, &Options::new(Environment::default()))
}

/// All that a plan says, or why there is none.
fn outcome(top_level: &str, section: &str) -> String {
    let plan = match plan(top_level, section) {
        Ok(plan) => plan,
        Err(error) => return error.to_string(),
    };
    let mut text = show(&plan);
    for doubt in plan.targets()[0].incomplete() {
        text += &format!("\nincomplete: {doubt}");
    }
    if let Err(refusal) = plan.check(&Consent::default().allow("all")) {
        text += &format!("\n{refusal}");
    }
    text
}

#[test]
fn new_roles_are_created_joined_and_owned() {
    let section = r#"
scope: { unlisted: ignore }
roles:
  auditor: { comment: "reads, and doesn't write", members: [sysadmin], users: [ann] }
  sales.auditor: { members: [auditor] }
grants:
  - { to: sales.auditor, privileges: usage, databases: sales }
  - { to: sales.auditor, privileges: usage, schemas: sales.mart }
  - { to: auditor, privileges: usage, procedures: "sales.mart.refresh(int)" }
  - { to: auditor, privileges: usage, warehouses: etl, grant_option: true }
owners:
  - { to: useradmin, roles: auditor }
"#;
    assert_snapshot!(outcome("", section));
}

#[test]
fn a_whole_schema_takes_one_grant_and_its_future_hides_the_databases() {
    let section = "
scope: { unlisted: ignore }
roles: { ingest: }
grants:
  - { to: ingest, privileges: [select, insert], tables: 'sales.raw.*', future: true }
  - { to: ingest, privileges: select, tables: 'sales.mart.*' }
  - { to: ingest, privileges: [read, write], stages: sales.raw.inbox }
  - { to: ingest, privileges: imported privileges, databases: weather }
";
    assert_snapshot!(outcome("", section));
}

#[test]
fn what_no_rule_gives_is_revoked_with_what_was_passed_on() {
    let section = "
scope: { unlisted: ignore }
roles:
  lead: { members: [] }
  loader: { members: [sysadmin] }
grants:
  - { to: lead, privileges: select, tables: sales.mart.orders }
  - { to: loader, privileges: read, stages: sales.raw.inbox }
";
    assert_snapshot!(outcome("", section));
}

#[test]
fn a_dropped_role_hands_its_view_to_a_stronger_owner() {
    let section = "
scope: { unlisted: ignore }
roles:
  legacy: { absent: true, reassign_to: analyst }
  analyst: { external: true, member_of: securityadmin }
";
    assert_snapshot!(outcome("", section));
}

#[test]
fn a_leaver_loses_all_that_a_policy_has_words_for() {
    let section = "scope: { unlisted: ignore }";
    assert_snapshot!(outcome("people: { bob: { offboarded: true } }", section));
}

#[test]
fn what_snowflake_would_refuse_is_refused() {
    let section = "
scope: { unlisted: ignore }
roles:
  sales.outsider:
  intern:
  accountadmin: { external: true, users: [] }
grants:
  - { to: sales.outsider, privileges: usage, warehouses: etl }
  - { to: intern, privileges: write, stages: sales.raw.inbox }
  - { to: intern, privileges: usage, databases: weather }
owners:
  - { to: intern, tables: sales.vault.cards }
";
    assert_snapshot!(outcome("", section));
}

#[test]
fn names_that_the_account_lacks_are_mistakes() {
    let section = "
roles: { intern: }
grants:
  - { to: intern, privileges: select, tables: sales.mart.ordres }
  - { to: intern, privileges: usage, procedures: 'sales.mart.refresh(date)' }
";
    assert_snapshot!(outcome("", section));
}
