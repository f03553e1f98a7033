//! Groups and offboarding.

use regrant_core::Removal;
use regrant_testcontainers::juju::{Object, Version};

use crate::rig::{JUJU, Rig, any_hazard, assert_has, commands, incomplete, pg, script, text};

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
const GONE: &str = "\n---\npeople: { mallory: { offboarded: true }, never_here: { offboarded: true }, ghost: { offboarded: true } }";

#[tokio::test]
async fn being_named_overrides_groups_and_the_highest_group_wins() {
    let rig = Rig::start(
        Version::V3_6,
        "users: { alice: {}, bob: {}, carol: {} }\noffers: { admin/db.pg: {} }",
    )
    .await;
    let policy = "offers: { admin/db.pg: { admin: group:leads, consume: group:staff, read: bob } }
---
groups: { leads: [alice, bob], staff: [alice, bob, carol, dave, eve_e] }
people: { dave: { not_on: ops }, eve_e: { accounts: { ops: eve@external } } }";
    rig.converge(policy).await;
    let levels = ["alice", "bob", "carol", "eve@external"].map(|user| rig.sim.level(user, &pg()));
    assert_eq!(levels, ["admin", "read", "consume", "consume"].map(Some));
    let without_carol = rig.plan(&policy.replace("carol, ", "")).await;
    assert_eq!(
        commands(&without_carol),
        ["juju revoke carol read admin/db.pg"]
    );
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
        assert!(!rig.converge(&policy).await.is_incomplete());
        let changed = rig.sim.changed();
        assert_eq!(changed.len(), 6);
        assert!(
            changed
                .iter()
                .all(|(user, object)| user == "mallory" && rig.sim.level(user, object).is_none())
        );
        assert!(rig.sim.is_disabled("mallory"));
        assert_eq!(rig.writes().last().unwrap().method, "DisableUser");
        assert_eq!(rig.sim.suspended_relations().len(), 1);
        assert_has(
            &text(&rig.plan(&policy).await),
            "mallory is offboarded and still owns 1 model: mallory/lab",
        );
    }
}

#[tokio::test]
async fn a_last_admin_who_has_left_goes_wherever_the_server_allows_it() {
    let (seed, policy) = (
        "users: { mallory: {} }\nmodels: { mallory/lab: {} }",
        format!("exclusive: true{GONE}"),
    );
    let rig = Rig::start(Version::V3_6, seed).await;
    assert_has(
        &text(&rig.plan(&policy).await),
        "model mallory/lab loses its last admin",
    );
    rig.converge(&policy).await;

    let rig = Rig::start(Version::V4_0, seed).await;
    assert_has(
        &rig.converge(&policy).await.targets()[0]
            .incomplete()
            .concat(),
        "keeps admin on model mallory/lab",
    );
    assert_eq!(
        rig.sim.changed(),
        [("mallory".to_owned(), Object::Controller)]
    );
    rig.converge(&format!(
        "models: {{ mallory/lab: {{ admin: admin }} }}{GONE}"
    ))
    .await;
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
        assert_has(
            &shown,
            "mal@ex.com still has login on the controller through everyone@external",
        );
        rig.converge(policy).await;
        assert_eq!(
            (
                rig.sim.changed().len(),
                rig.sim.level("mal@ex.com", &Object::Controller)
            ),
            (2, None)
        );
    }
}

#[tokio::test]
async fn a_login_that_is_no_superuser_does_what_it_can_and_says_so() {
    for version in JUJU {
        let rig = Rig::start(version, SEED)
            .await
            .with("JUJU_USERNAME", "alice");
        rig.sim
            .set_level("alice", &Object::model("admin/db"), Some("read"))
            .unwrap();
        rig.sim.reset_history();
        let policy = format!("exclusive: true{GONE}");
        assert_has(&text(&rig.plan(&policy).await), "alice is no superuser");
        assert!(rig.converge(&policy).await.is_incomplete());
        let changed: Vec<_> = rig
            .sim
            .changed()
            .into_iter()
            .map(|(_, object)| object)
            .collect();
        assert_eq!(
            changed,
            [
                Object::model("mallory/lab"),
                Object::offer("mallory/lab.cache")
            ]
        );
    }
}

#[tokio::test]
async fn a_change_block_fails_only_the_disabling() {
    let rig = Rig::start(Version::V3_6, &format!("{SEED}changes_blocked: true")).await;
    let error = rig
        .try_apply(&format!("exclusive: true{GONE}"), &any_hazard())
        .await
        .unwrap_err();
    assert_has(
        &error.to_string(),
        "`juju disable-user mallory` failed: the operation has been blocked",
    );
    assert_eq!(rig.sim.changed().len(), 6);
}

#[tokio::test]
async fn the_controllers_owner_loses_every_level_but_cannot_be_disabled() {
    let rig = Rig::start(Version::V3_6, SEED)
        .await
        .with("JUJU_USERNAME", "mallory");
    let record = rig
        .converge("exclusive: true\n---\npeople: { admin: { offboarded: true } }")
        .await;
    assert_has(
        &record.targets()[0].incomplete().concat(),
        "admin owns the controller",
    );
    assert_eq!(rig.sim.level("admin", &Object::Controller), None);
}

#[tokio::test]
async fn a_leaver_whose_account_is_spelt_otherwise_is_an_error() {
    for (version, account, written) in [
        (Version::V4_0, "alice", "Alice"),
        (Version::V3_6, "ann-lee", "ann_lee"),
        (Version::V3_6, "alice@ex.com", "alcie@ex.com"),
        (Version::Jaas, "al@ex.com", "Al@ex.com"),
        (Version::Jaas, "alice@ex.com", "alice@ex.org"),
        (Version::Jaas, "alice@ex.com", "alice"),
    ] {
        let rig = Rig::start(
            version,
            &format!("models: {{ own@ex.com/db: {{ users: {{ {account}: read }} }} }}\nusers: {{ {account}: {{}} }}"),
        )
        .await;
        let leaver = |keys| {
            format!("ignore: admin\n---\npeople: {{ {written}: {{ offboarded: true, {keys} }} }}")
        };
        assert_has(
            &rig.refusal(&leaver("")).await,
            &format!("but {account} can log in"),
        );
        assert!(rig.plan(&leaver("not_on: ops")).await.is_in_sync());
    }
}

#[tokio::test]
async fn an_external_leaver_is_done_with_once_no_grant_of_their_own_is_left() {
    let seed = "users: { everyone@external: {} }\noffers: { own@ex.com/db.pg: { users: { mal@ex.com: consume } } }";
    let policy = "exclusive: true\n---\npeople: { mal@ex.com: { offboarded: true } }";
    for &version in Version::ALL {
        let rig = Rig::start(version, seed).await;
        assert_eq!(
            rig.converge(policy).await.targets()[0].incomplete(),
            [""; 0],
            "{version:?}"
        );
        assert_eq!(incomplete(&rig.plan(policy).await), [""; 0], "{version:?}");
    }
}

#[tokio::test]
async fn a_leaver_s_leftover_grant_is_incomplete_unless_nobody_could_take_it() {
    for (account, is_incomplete) in [("disabled", true), ("removed", false)] {
        let seed = format!(
            "users: {{ mallory: {{ {account}: true }} }}\noffers: {{ admin/db.pg: {{ users: {{ mallory: read }} }} }}"
        );
        let plan = Rig::start(Version::V2_9, &seed)
            .await
            .plan(&format!("exclusive: true{GONE}"))
            .await;
        assert_has(&text(&plan), "mallory keeps a grant on offer admin/db.pg");
        assert_eq!(plan.is_incomplete(), is_incomplete, "{}", text(&plan));
    }
}

#[tokio::test]
async fn an_unrelated_grant_that_fails_does_not_hold_up_an_offboarding() {
    for version in JUJU {
        let rig = Rig::start(version, SEED)
            .await
            .with("JUJU_USERNAME", "alice");
        let policy = format!("models: {{ mallory/lab: {{ read: nobody }} }}{GONE}");
        assert_has(
            &rig.try_apply(&policy, &any_hazard())
                .await
                .unwrap_err()
                .to_string(),
            "juju grant nobody",
        );
        assert_eq!(
            rig.sim.level("mallory", &Object::model("mallory/lab")),
            None
        );
    }
}

#[tokio::test]
async fn only_the_offboarding_runs_while_the_listings_do_not_fit() {
    let policy = format!(
        "models: {{ admin/gone: {{}}, admin/db: {{ read: [bob, nobody], none: admin }} }}{GONE}"
    );
    for version in JUJU {
        let mut rig = Rig::start(version, SEED).await;
        assert_has(&rig.refusal(&policy).await, "there is no model admin/gone");
        rig.options.only = vec![Removal::Expired];
        assert!(rig.plan(&policy).await.is_empty());
        rig.options.only.push(Removal::Offboarded);
        assert!(!rig.converge(&policy).await.is_incomplete());
        assert!(
            rig.sim.is_disabled("mallory")
                && rig.sim.changed().iter().all(|(user, _)| user == "mallory")
        );
    }
}

#[tokio::test]
async fn a_slip_under_none_is_incomplete_while_the_user_of_nearly_that_name_keeps_access() {
    let seed = "models: { own@ex.com/db: { users: { mallory@ex.com: write } } }";
    let barring =
        |name| format!("models: {{ own@ex.com/db: {{ exclusive: false, none: {name} }} }}");
    for &version in Version::ALL {
        let rig = Rig::start(version, seed).await;
        for slip in ["malory@ex.com", "mallory"] {
            assert_has(
                &incomplete(&rig.plan(&barring(slip)).await).join("\n"),
                "mallory@ex.com keeps access",
            );
        }
        assert!(
            rig.plan(&barring("quentin@ex.com")).await.is_in_sync(),
            "{version:?}"
        );
    }
}

#[tokio::test]
async fn a_removal_is_incomplete_where_an_offers_users_are_cut_short() {
    let seed = "vary_offer_users: true\nusers: { ann: {}, bob: {}, zoe: { removed: true } }
offers: { admin/db.pg: { users: { ann: admin, bob: consume, zoe: read } } }";
    let rig = Rig::start(Version::V3_6, seed).await;
    for policy in [
        "offers: { admin/db.pg: { none: bob } }",
        "exclusive: true\n---\npeople: { bob: { offboarded: true } }",
    ] {
        assert_has(
            &incomplete(&rig.plan(policy).await).join("\n"),
            "cuts short the users of offer admin/db.pg",
        );
    }
}
