//! Groups and offboarding.

use regrant_testcontainers::juju::{Object, Version};

use crate::rig::{JUJU, Rig, any_hazard, assert_has, commands, pg, script, text};

const SEED: &str = "
users: { alice: {}, bob: {}, mallory: { access: superuser } }
clouds: { aws: { users: { admin: admin, mallory: admin } } }
models:
  admin/db: { users: { mallory: write } }
  mallory/lab: { users: { alice: admin } }
offers:
  admin/db.pg: { users: { mallory: consume }, relations: [mallory] }
  mallory/lab.cache: { users: { bob: consume }, relations: [bob] }
";
const GONE: &str =
    "\n---\npeople: { mallory: { offboarded: true }, never_here: { offboarded: true }, ghost: { offboarded: true } }";

#[tokio::test]
async fn being_named_overrides_groups_and_the_highest_group_wins() {
    let rig = Rig::start(Version::V3_6, "users: { alice: {}, bob: {}, carol: {} }\noffers: { admin/db.pg: {} }").await;
    let policy = "offers: { admin/db.pg: { admin: group:leads, consume: group:staff, read: bob } }
---
groups: { leads: [alice, bob], staff: [alice, bob, carol, dave, eve_e] }
people: { dave: { not_on: ops }, eve_e: { accounts: { ops: eve@external } } }";
    rig.converge(policy).await;
    let levels = ["alice", "bob", "carol", "eve@external"].map(|user| rig.sim.level(user, &pg()));
    assert_eq!(levels, ["admin", "read", "consume", "consume"].map(Some));
    let without_carol = rig.plan(&policy.replace("carol, ", "")).await;
    assert_eq!(commands(&without_carol), ["juju revoke carol read admin/db.pg"]);
}

#[tokio::test]
async fn offboarding_takes_every_level_listed_or_not_and_then_disables() {
    let policy = format!("ignore: mallory\noffers: {{ admin/db.pg: {{ admin: mallory }} }}{GONE}");
    for version in JUJU {
        let rig = Rig::start(version, SEED).await;
        let plan = rig.plan(&policy).await;
        if version == Version::V3_6 {
            insta::assert_snapshot!("offboarding", format!("{}\n{}", text(&plan), script(&plan)));
        }
        rig.converge(&policy).await;
        let changed = rig.sim.changed();
        assert_eq!(changed.len(), 6);
        assert!(changed.iter().all(|(user, object)| user == "mallory" && rig.sim.level(user, object).is_none()));
        assert!(rig.sim.is_disabled("mallory"));
        assert_eq!(rig.writes().last().unwrap().method, "DisableUser");
        assert_eq!(rig.sim.suspended_relations().len(), 1);
        assert_has(&text(&rig.plan(&policy).await), "mallory is offboarded and still owns 1 model: mallory/lab");
    }
}

#[tokio::test]
async fn a_last_admin_who_has_left_goes_wherever_the_server_allows_it() {
    let (seed, policy) = ("users: { mallory: {} }\nmodels: { mallory/lab: {} }", format!("exclusive: true{GONE}"));
    let rig = Rig::start(Version::V3_6, seed).await;
    assert_has(&text(&rig.plan(&policy).await), "model mallory/lab loses its last admin");
    rig.converge(&policy).await;

    let rig = Rig::start(Version::V4_0, seed).await;
    assert_has(&rig.refusal(&policy).await, "model mallory/lab would be left without an admin");
    rig.converge(&format!("models: {{ mallory/lab: {{ admin: admin }} }}{GONE}")).await;
    assert!(rig.sim.is_disabled("mallory"));
}

#[tokio::test]
async fn an_external_account_loses_its_levels_and_is_reported() {
    let seed = "users: { everyone@external: {}, mal@ex.com: { access: superuser } }\nmodels: { admin/db: { users: { mal@ex.com: write } } }";
    let policy = "exclusive: true\n---\npeople: { mallory: { offboarded: true, accounts: { ops: mal@ex.com } } }";
    for version in JUJU {
        let rig = Rig::start(version, seed).await;
        let shown = text(&rig.plan(policy).await);
        assert_has(&shown, "only the identity provider can close that account");
        assert_has(&shown, "mal@ex.com still has login on the controller through everyone@external");
        rig.converge(policy).await;
        assert_eq!((rig.sim.changed().len(), rig.sim.level("mal@ex.com", &Object::Controller)), (2, None));
    }
}

#[tokio::test]
async fn a_login_that_is_no_superuser_does_what_it_can_and_says_so() {
    for version in JUJU {
        let rig = Rig::start(version, SEED).await.with("JUJU_USERNAME", "alice");
        rig.sim.set_level("alice", &Object::model("admin/db"), Some("read")).unwrap();
        rig.sim.reset_history();
        let policy = format!("exclusive: true{GONE}");
        assert_has(&text(&rig.plan(&policy).await), "alice is no superuser");
        rig.converge(&policy).await;
        let changed: Vec<_> = rig.sim.changed().into_iter().map(|(_, object)| object).collect();
        assert_eq!(changed, [Object::model("mallory/lab"), Object::offer("mallory/lab.cache")]);
    }
}

#[tokio::test]
async fn a_change_block_fails_only_the_disabling() {
    let rig = Rig::start(Version::V3_6, &format!("{SEED}changes_blocked: true")).await;
    let error = rig.try_apply(&format!("exclusive: true{GONE}"), &any_hazard()).await.unwrap_err();
    assert_has(&error.to_string(), "`juju disable-user mallory` failed: the operation has been blocked");
    assert_eq!(rig.sim.changed().len(), 6);
}

#[tokio::test]
async fn the_controllers_owner_cannot_be_offboarded() {
    let rig = Rig::start(Version::V3_6, SEED).await.with("JUJU_USERNAME", "mallory");
    assert_has(
        &rig.refusal("exclusive: true\n---\npeople: { admin: { offboarded: true } }").await,
        "admin owns the controller",
    );
}

#[tokio::test]
async fn a_leaver_whose_account_is_spelt_otherwise_is_not_passed_over_in_silence() {
    for (version, account, written) in [(Version::V4_0, "alice", "Alice"), (Version::Jaas, "al@ex.com", "Al@ex.com")] {
        let rig = Rig::start(version, &format!("users: {{ {account}: {{ access: superuser }} }}")).await;
        let plan = rig.plan(&format!("ignore: admin\n---\npeople: {{ {written}: {{ offboarded: true }} }}")).await;
        assert_has(&text(&plan), &format!("but {account} can log in"));
    }
}
