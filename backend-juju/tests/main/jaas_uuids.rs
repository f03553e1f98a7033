//! JAAS looks a name up, but takes whatever has the form of a UUID as it is.

use regrant_core::Removal;
use regrant_testcontainers::juju::{Object, Version};

use crate::rig::{Rig, assert_has, offboarding, parse, script};

/// A name that someone might copy from an identity provider.
const UUID_AS_NAME: &str = "ab12cd34-0000-4000-8000-00000000cafe";

async fn start(name: &str) -> Rig {
    let seed = format!(
        "groups: {{ {name}: [eve@ex.com] }}
roles: {{ {name}: [ian@ex.com] }}
models: {{ own@ex.com/db: {{ users: {{ 'group:{name}': write, 'role:{name}': read }} }} }}"
    );
    Rig::start(Version::Jaas, &seed).await
}

#[tokio::test]
async fn a_uuid_in_place_of_a_name_is_an_error_wherever_it_stands() {
    let mut rig = start("oncall").await;
    for (prefix, key, object) in [
        ("jaas-group", "jaas_groups", Object::group("oncall")),
        ("jaas-role", "jaas_roles", Object::role("oncall")),
    ] {
        let uuid = rig.sim.uuid(&object).unwrap();
        let holder = format!("{prefix}:{uuid}");
        let on_model =
            |entry| format!("models: {{ own@ex.com/db: {{ exclusive: false, {entry} }} }}");
        let expired = |holder| format!("{{ user: {holder}, expires: 2020-01-01 }}");
        let removals = [
            on_model(format!("write: {}", expired(holder.as_str()))),
            format!("{key}: {{ {uuid}: {} }}", expired("eve@ex.com")),
        ];
        let others = [
            on_model(format!("none: {holder}")),
            on_model(format!("admin: {holder}")),
            format!("{key}: {{ {uuid}: [bob@ex.com] }}"),
            format!("ignore: {holder}\nmodels: {{ own@ex.com/db: {{ read: bob@ex.com }} }}"),
            format!("forbid: {{ who: {holder}, level: admin, models: own@ex.com/db }}"),
        ];
        rig.options.only = Vec::new();
        for policy in removals.iter().chain(&others) {
            assert_has(
                &rig.refusal(policy).await,
                "by its name, and not by its UUID",
            );
        }
        rig.options.only = vec![Removal::Expired];
        for policy in &removals {
            assert!(rig.plan(policy).await.is_incomplete(), "{policy}");
        }
    }
}

#[tokio::test]
async fn forbid_sees_into_a_group_whose_name_is_like_a_uuid() {
    let rig = start(UUID_AS_NAME).await;
    for user in ["eve@ex.com", "ian@ex.com"] {
        let policy = format!("forbid: {{ who: {user}, level: read, models: own@ex.com/db }}");
        let plan = rig.plan(&policy).await;
        assert_ne!(plan.targets()[0].violations().count(), 0, "{user}");
    }
}

#[tokio::test]
async fn a_group_whose_name_is_like_a_uuid_is_changed_by_its_real_one() {
    let rig = start(UUID_AS_NAME).await;
    let group = Object::group(UUID_AS_NAME);
    let model = Object::model("own@ex.com/db");
    assert_has(&rig.import().await, UUID_AS_NAME);
    let ignoring = format!("ignore: jaas-group:{UUID_AS_NAME}");
    assert!(rig.plan(&ignoring).await.is_in_sync());

    let policy = format!(
        "jaas_groups: {{ {UUID_AS_NAME}: [bob@ex.com] }}
models: {{ own@ex.com/db: {{ read: jaas-group:{UUID_AS_NAME} }} }}"
    );
    let script = script(&rig.plan(&policy).await);
    assert_has(&script, &format!("group-{}", rig.sim.uuid(&group).unwrap()));
    rig.converge(&policy).await;
    assert_eq!(rig.sim.members(&group).unwrap(), ["bob@ex.com"]);
    let level = |kind| rig.sim.level(&format!("{kind}:{UUID_AS_NAME}"), &model);
    assert_eq!([level("group"), level("role")], [Some("read"), None]);

    rig.converge(&offboarding("ian@ex.com")).await;
    assert_eq!(rig.sim.tuples_of("ian@ex.com"), [""; 0]);
}

#[test]
fn a_backing_controller_is_neither_jaas_itself_nor_a_uuid() {
    for (name, message) in [
        ("jimm", "`controller_access`"),
        (UUID_AS_NAME, "by its name, and not by its UUID"),
        ("AB12CD34000040008000000000000CAF", "by its name"),
    ] {
        let policy = format!("backing_controllers: {{ {name}: {{ none: bob@ex.com }} }}");
        assert_has(&parse(&policy).unwrap_err().to_string(), message);
    }
}
