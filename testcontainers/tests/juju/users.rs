//! Accounts and controller access.

use regrant_testcontainers::juju::{Object, Version};
use serde_json::{Value, json};

use super::client::{Client, JUJU, MYSQL, column, seeded, start};

const INFO: &str = "UserManager.UserInfo";

#[tokio::test]
async fn external_superusers_are_listed_only_in_4_0() {
    for version in JUJU {
        let simulator = start(version).await;
        simulator
            .set_level("eve@example.com", &Object::Controller, Some("superuser"))
            .unwrap();
        let mut admin = Client::user(&simulator, "admin").await;
        let everyone = admin.results(INFO, json!({"entities": []})).await;
        assert_eq!(
            column(&everyone, "/result/username").contains(&"eve@example.com"),
            version == Version::V4_0
        );
        let eve = admin
            .about("Controller.GetControllerAccess", "user-eve@example.com")
            .await;
        assert_eq!(eve["result"]["access"], "superuser");
        let none = admin
            .about("Controller.GetControllerAccess", "user-zed@example.com")
            .await;
        assert_eq!(
            none["error"]["code"],
            if version == Version::V4_0 {
                ""
            } else {
                "not found"
            }
        );
        let own = Client::user(&simulator, "bob")
            .await
            .results(INFO, json!({"entities": []}))
            .await;
        assert_eq!(column(&own, "/result/username"), ["bob"]);
    }
}

#[tokio::test]
async fn disabling_hides_access_and_keeps_it() {
    for version in JUJU {
        let simulator = start(version).await;
        let mut client = Client::user(&simulator, "admin").await;
        for _ in 0..2 {
            assert_eq!(
                client.about("UserManager.DisableUser", "user-bob").await,
                json!({})
            );
        }
        assert!(simulator.is_disabled("bob"));
        assert!(
            !column(&client.results(INFO, json!({})).await, "/result/username").contains(&"bob")
        );
        let all = client
            .results(INFO, json!({"include-disabled": true}))
            .await;
        assert_eq!(
            column(&all, "/result/access"),
            ["superuser", "login", "", "login", "login"]
        );
        assert!(
            client
                .modify(&simulator, &Object::offer(MYSQL), "revoke bob read")
                .await
                .is_object()
        );
        client.about("UserManager.EnableUser", "user-bob").await;
        assert_eq!(
            client.about(INFO, "user-bob").await["result"]["access"],
            "login"
        );
        assert!(client.about("UserManager.DisableUser", "user-admin").await["error"].is_object());
    }
}

#[tokio::test]
async fn a_first_model_grant_to_a_disabled_user_fails_after_it_is_stored() {
    let simulator = start(Version::V3_6).await;
    let model = Object::model("admin/default");
    let mut client = Client::user(&simulator, "admin").await;
    client.about("UserManager.DisableUser", "user-bob").await;
    for change in ["grant bob write", "revoke bob write"] {
        assert_eq!(
            client.modify(&simulator, &model, change).await["message"],
            "user \"bob\" is disabled"
        );
    }
    assert_eq!(
        client.modify(&simulator, &model, "revoke bob read").await,
        Value::Null
    );
    assert_eq!(
        simulator.history("bob", &model),
        [None, Some("write"), None]
    );
}

#[tokio::test]
async fn a_name_added_again_revives_its_offer_grants_before_4_0() {
    for (version, level) in [(Version::V3_6, Some("read")), (Version::V4_0, None)] {
        let simulator = start(version).await;
        let mut client = Client::user(&simulator, "admin").await;
        client.about("UserManager.RemoveUser", "user-dave").await;
        let twice = json!({"users": [{"username": "dave"}, {"username": "dave"}]});
        let results = client.results("UserManager.AddUser", twice).await;
        assert!(results[0]["secret-key"].is_string());
        assert_eq!(results[1]["error"]["code"], "already exists");
        assert_eq!(simulator.level("dave", &Object::offer(MYSQL)), level);
    }
}

#[tokio::test]
async fn a_change_block_stops_account_changes_and_not_grants() {
    let simulator = seeded(
        Version::V3_6,
        "{ users: { bob: {} }, changes_blocked: true }",
    )
    .await;
    let mut client = Client::user(&simulator, "admin").await;
    let reply = client
        .call(
            "UserManager.DisableUser",
            json!({"entities": [{"tag": "user-bob"}]}),
        )
        .await;
    assert_eq!(reply["error-code"], "operation is blocked");
    assert_eq!(
        client
            .modify(&simulator, &Object::Controller, "grant bob superuser")
            .await,
        Value::Null
    );
}
