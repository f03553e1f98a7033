//! The SSH keys that a leaver leaves behind.

use regrant_testcontainers::juju::{Fault, Version};

use crate::rig::{Rig, assert_has, db, incomplete, offboarding, text};

const SEED: &str = "
users: { bob: {}, cat: {}, dan: {} }
models:
  admin/db:
    users: { bob: admin, cat: read, dan: read, dan@ex.com: read, eve@ex.com: read }
    ssh_keys: ['ssh-ed25519 AAAA Bob@laptop', 'ssh-ed25519 BBBB bobcat@laptop', 'ssh-ed25519 CCCC dan@laptop']
  admin/web:
    ssh_keys: ['ssh-ed25519 AAAA Bob@laptop', 'ssh-ed25519 DDDD x@y # ssh-import-id gh:eve']
  admin/bare: {}
";

#[tokio::test]
async fn a_key_with_a_leavers_name_keeps_the_offboarding_incomplete() {
    for version in [Version::V2_9, Version::V3_6] {
        let rig = Rig::start(version, SEED).await;
        assert!(rig.converge(&offboarding("bob")).await.is_incomplete());
        assert_eq!(rig.sim.level("bob", &db()), None);
        let plan = rig.plan(&offboarding("bob")).await;
        let [why] = incomplete(&plan)[..] else {
            panic!("{}", text(&plan));
        };
        assert_has(
            why,
            "(Bob@laptop) still opens the machines of model admin/db, model admin/web",
        );
        assert_has(why, "juju remove-ssh-key -m admin/db ");

        assert_has(
            &incomplete(&rig.plan(&offboarding("eve@ex.com")).await).concat(),
            "gh:eve",
        );
        // `dan@laptop` is the local dan's.
        for other in ["cat", "dan@ex.com"] {
            assert_eq!(incomplete(&rig.plan(&offboarding(other)).await), [""; 0]);
        }
    }
}

#[tokio::test]
async fn keys_are_read_only_for_a_leaver_and_a_failure_is_named() {
    let rig = Rig::start(Version::V3_6, SEED).await;
    rig.import().await;
    assert_eq!(rig.count_calls("ListKeys"), 0);
    rig.sim.inject_on(
        "ListKeys",
        1,
        Fault::Fail {
            code: "",
            message: "boom",
        },
    );
    let plan = rig.plan(&offboarding("cat")).await;
    assert_has(
        &incomplete(&plan).concat(),
        "the offboarding of cat cannot be verified: the SSH keys of model",
    );
}

#[tokio::test]
async fn where_no_login_can_read_them_they_are_a_blind_spot() {
    for version in [Version::V4_0, Version::Jaas] {
        let seed = "models: { own@ex.com/db: { users: { eve@ex.com: read }, ssh_keys: ['ssh-ed25519 AAAA eve@ex.com'] } }";
        let plan = Rig::start(version, seed)
            .await
            .plan(&offboarding("eve@ex.com"))
            .await;
        assert_has(&plan.targets()[0].blind_spots().concat(), "SSH keys");
        assert_eq!(incomplete(&plan), [""; 0]);
    }
}
