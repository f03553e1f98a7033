//! Resolving and rendering from the snapshots in `fixtures/`, with no server.
//!
//! Only the first test uses the simulator. With `REGRANT_RECORD=1` it writes the fixtures anew.

use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};
use std::{env, fs};

use regrant_core::{Environment, Options, Snapshots};
use regrant_testcontainers::juju::{PASSWORD, Version};

use crate::rig::{Rig, parse, script, text};

/// A stored snapshot, and what it was recorded from.
struct Fixture {
    name: &'static str,
    version: Version,
    seed: &'static str,
    policy: &'static str,
}

const CONTROLLER_SEED: &str = "
users: { ann: {}, bob: {}, cat: { access: superuser }, dan: { disabled: true }, eve@ex.com: {} }
clouds: { aws: { users: { bob: add-model } } }
models:
  admin/db: { users: { ann: admin, bob: write, dan: read, eve@ex.com: read, everyone@external: write } }
  ann/web: {}
offers:
  admin/db.pg: { users: { ann: read, bob: consume }, relations: [bob] }
";
const CONTROLLER_LEAVER: &str = "exclusive: true\n---\npeople: { ann: { offboarded: true } }";

const JUJU_3: Fixture = Fixture {
    name: "juju-3.6",
    version: Version::V3_6,
    seed: CONTROLLER_SEED,
    policy: CONTROLLER_LEAVER,
};
const JUJU_4: Fixture = Fixture {
    name: "juju-4.0",
    version: Version::V4_0,
    ..JUJU_3
};
const JAAS: Fixture = Fixture {
    name: "jaas",
    version: Version::Jaas,
    seed: "
groups: { analysts: [bob@ex.com, 'group:interns'], interns: [ian@ex.com] }
roles: { operators: [cat@ex.com] }
offers:
  own@ex.com/db.pg:
    users: { 'group:analysts': consume, cat@ex.com: admin }
    relations: [bob@ex.com, ian@ex.com]
",
    policy: "exclusive: true\n---\npeople: { bob@ex.com: { offboarded: true } }",
};

impl Fixture {
    fn path(&self) -> PathBuf {
        PathBuf::from(format!(
            "{}/tests/main/fixtures/{}.json",
            env!("CARGO_MANIFEST_DIR"),
            self.name
        ))
    }

    /// All that planning a policy gives: the plan, its refusals and its script, or else the error.
    fn plan(&self, body: &str) -> String {
        let json = fs::read_to_string(self.path()).unwrap();
        let snapshots = Snapshots::parse(&json).unwrap();
        let options = Options::new(Environment::default());
        let plan = match parse(body).unwrap().plan_from(&snapshots, &options) {
            Ok(plan) => plan,
            Err(error) => return error.to_string(),
        };
        let mut shown = format!("{}\n{}", text(&plan), script(&plan));
        if let Err(refusals) = plan.refusals() {
            shown += &format!("\n{refusals}");
        }
        shown
    }
}

#[tokio::test]
async fn a_stored_snapshot_gives_the_live_plan_and_holds_no_secret() {
    for fixture in [JUJU_3, JUJU_4, JAAS] {
        let mut rig = Rig::start(fixture.version, fixture.seed).await;
        let policy = parse(fixture.policy).unwrap();
        // The time is in each plan's heading.
        rig.options.now = UNIX_EPOCH + Duration::from_secs(1_900_000_000);
        let json = policy
            .snapshot(&rig.options)
            .await
            .unwrap()
            .to_json()
            .unwrap();
        assert!(!json.contains(PASSWORD), "{json}");
        if env::var("REGRANT_RECORD").as_deref() == Ok("1") {
            fs::write(fixture.path(), &json).unwrap();
        }

        let live = policy.plan(&rig.options).await.unwrap();
        let snapshots = Snapshots::parse(&json).unwrap();
        let stored = policy.plan_from(&snapshots, &rig.options).unwrap();
        assert!(!live.is_empty());
        let time = ", snapshot of 2030-03-17 17:46:40 UTC";
        assert!(text(&stored).contains(time));
        assert_eq!(text(&stored).replace(time, ""), text(&live));
        assert_eq!(script(&stored).replace(time, ""), script(&live));
    }
}

#[test]
fn levels_move_up_and_down_each_ladder() {
    let policy = "
controller_access: { superuser: bob }
clouds: { aws: { admin: bob, add-model: ann } }
models: { admin/db: { admin: bob, read: [ann, dan] } }
offers: { admin/db.pg: { consume: ann } }";
    for fixture in [JUJU_3, JUJU_4] {
        insta::assert_snapshot!(format!("ladders_{}", fixture.name), fixture.plan(policy));
    }
}

#[test]
fn a_leaver_loses_everything() {
    for fixture in [JUJU_3, JUJU_4, JAAS] {
        insta::assert_snapshot!(
            format!("leaver_{}", fixture.name),
            fixture.plan(fixture.policy)
        );
    }
}

#[test]
fn a_none_that_another_grant_outweighs_is_reported() {
    let policy = "
exclusive: false
models: { admin/db: { none: [cat, eve@ex.com] } }
offers: { admin/db.pg: { none: ann } }";
    insta::assert_snapshot!(JUJU_3.plan(policy));
}

#[test]
fn a_lockout_and_a_model_without_an_admin_are_refused() {
    let policy = "
exclusive: false
controller_access: { login: admin }
models: { ann/web: { read: ann } }";
    insta::assert_snapshot!(JUJU_3.plan(policy));
}

#[test]
fn what_the_controller_lacks_is_shown_at_its_line() {
    let policy = "
models: { admin/db: { read: [anne, jaas-group:analysts] } }
offers: { admin/db.pq: {}, admin/bd.pg: {} }";
    insta::assert_snapshot!(JUJU_3.plan(policy));
}

#[test]
fn jaas_adds_tuples_before_it_removes_any() {
    let policy = "offers: { own@ex.com/db.pg: { consume: [jaas-role:operators, bob@ex.com], read: cat@ex.com } }";
    insta::assert_snapshot!(JAAS.plan(policy));
}
