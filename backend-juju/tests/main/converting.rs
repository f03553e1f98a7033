//! A Terraform state, converted and then applied.

use regrant_core::{Consent, Original, Policy, convert};
use regrant_juju::Juju;
use regrant_testcontainers::juju::{Object, Version};
use serde_json::{Value, json};

use crate::rig::{JUJU, Rig, assert_has, db};

const GROUP: &str = "00000001-0000-4000-8000-000000000000";
const ROLE: &str = "00000002-0000-4000-8000-000000000000";
const UNKNOWN: &str = "00000003-0000-4000-8000-000000000000";

/// The policy for resources that are each a type with its attributes.
fn converted(resources: &[(&str, Value)]) -> String {
    let mut listed = Vec::new();
    for (index, (kind, attributes)) in resources.iter().enumerate() {
        listed.push(json!({
            "mode": "managed",
            "type": kind,
            "name": format!("r{index}"),
            "provider": "provider[\"registry.terraform.io/juju/juju\"]",
            "instances": [{ "attributes": attributes }],
        }));
    }
    let state = json!({ "version": 4, "resources": listed }).to_string();
    convert(Original::Terraform(&state), &[&Juju])
        .unwrap()
        .text()
        .to_owned()
}

async fn apply(rig: &Rig, text: &str) {
    let policy = Policy::parse("regrant.yaml", text, &[&Juju]).unwrap();
    let plan = policy.plan(&rig.options).await.unwrap();
    plan.apply(&Consent::default()).await.unwrap();
    assert!(policy.plan(&rig.options).await.unwrap().is_in_sync());
}

#[tokio::test]
async fn a_level_that_someone_else_gave_is_not_lowered() {
    let text = converted(&[
        ("juju_user", json!({ "name": "new", "password": "hunter2" })),
        (
            "juju_access_model",
            json!({ "model": "admin/db", "access": "write", "users": ["ann", "bob", "new"] }),
        ),
    ]);
    assert!(!text.contains("hunter2"), "{text}");
    let seed =
        "users: { ann: {}, bob: {} }\nmodels: { admin/db: { users: { ann: admin, bob: read } } }";
    for version in JUJU {
        let rig = Rig::start(version, seed).await;
        apply(&rig, &text).await;
        let levels = ["ann", "bob", "new"].map(|user| rig.sim.level(user, &db()).unwrap());
        assert_eq!(levels, ["admin", "write", "write"]);
    }
}

#[tokio::test]
async fn members_are_converted_whole_or_not_at_all() {
    let names = [
        ("juju_jaas_group", json!({ "name": "dbas", "uuid": GROUP })),
        (
            "juju_jaas_role",
            json!({ "name": "operators", "uuid": ROLE }),
        ),
    ];
    let members = [
        (
            "juju_jaas_access_group",
            json!({ "group_id": GROUP, "access": "member", "users": ["ann@ex.com"], "service_accounts": ["ci"] }),
        ),
        (
            "juju_jaas_access_role",
            json!({ "role_id": ROLE, "access": "assignee", "groups": [GROUP], "idp_groups": ["eng"] }),
        ),
    ];
    let rig = Rig::start(Version::Jaas, "groups: { dbas: [ann@ex.com] }").await;
    apply(&rig, &converted(&[&names[..], &members].concat())).await;
    assert_eq!(
        rig.sim.members(&Object::group("dbas")).unwrap(),
        ["ann@ex.com", "ci@serviceaccount"]
    );
    assert_eq!(
        rig.sim.members(&Object::role("operators")).unwrap(),
        ["group:dbas"]
    );

    let partly_known = [
        (
            "juju_jaas_access_group",
            json!({ "group_id": GROUP, "access": "member", "groups": [UNKNOWN] }),
        ),
        (
            "juju_jaas_access_cloud",
            json!({ "cloud_name": "aws", "access": "can_addmodel", "roles": [ROLE] }),
        ),
    ];
    let text = converted(&[&names[..], &partly_known].concat());
    assert_has(&text, "skipped juju_jaas_access_group.r2");
    assert!(
        !text.contains("jaas_groups") && !text.contains("jaas_roles"),
        "{text}"
    );
}
