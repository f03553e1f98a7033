//! Setting passwords.

use regrant_testcontainers::juju::{CLIENT_ID, Object, PASSWORD, Version};
use serde_json::{Value, json};

use super::client::{Client, JUJU, seeded, start};

const SET: &str = "UserManager.SetPassword";

fn change(user: &str, password: &str) -> Value {
    json!({"changes": [{"tag": format!("user-{user}"), "password": password}]})
}

#[tokio::test]
async fn a_new_user_gets_a_password_or_a_key() {
    for version in JUJU {
        let simulator = start(version).await;
        let mut admin = Client::user(&simulator, "admin").await;
        let users = json!([
            {"username": "erin", "password": PASSWORD},
            {"username": "fred"},
            {"username": "gina@example.com"},
        ]);
        let results = admin
            .results("UserManager.AddUser", json!({"users": users}))
            .await;
        assert_eq!(results[0], json!({"tag": "user-erin"}));
        assert!(results[1]["secret-key"].is_string() && results[2]["error"].is_object());
        assert!(simulator.has_user("fred") && !simulator.has_password("fred", ""));
        assert!(!simulator.has_user("gina@example.com"));
        Client::user(&simulator, "erin").await;
        let again = admin
            .modify(&simulator, &Object::Controller, "grant erin login")
            .await;
        assert!(
            again["message"]
                .as_str()
                .unwrap()
                .contains("access or greater")
        );
    }
}

#[tokio::test]
async fn a_user_sets_only_their_own_password() {
    for version in JUJU {
        let simulator = start(version).await;
        let mut bob = Client::user(&simulator, "bob").await;
        assert_eq!(bob.results(SET, change("bob", "new")).await, json!([{}]));
        let refusal = bob.results(SET, change("carol", "new")).await;
        assert_eq!(refusal[0]["error"]["code"], "unauthorized access");
        assert!(simulator.has_password("bob", "new") && simulator.has_password("carol", PASSWORD));
    }
}

#[tokio::test]
async fn an_empty_password_and_an_unknown_or_disabled_user_fail_their_item() {
    let simulator = seeded(Version::V3_6, "users: { bob: {}, off: { disabled: true } }").await;
    let mut admin = Client::user(&simulator, "admin").await;
    for (user, password) in [("bob", ""), ("nobody", "new"), ("off", "new")] {
        assert!(admin.results(SET, change(user, password)).await[0]["error"].is_object());
        assert!(!simulator.has_password(user, password));
    }
    admin.about("UserManager.EnableUser", "user-off").await;
    admin.ok(SET, change("off", "new")).await;
    assert!(simulator.has_password("off", "new"));
}

#[tokio::test]
async fn a_change_block_and_jaas_refuse_the_whole_call() {
    let blocked = seeded(Version::V3_6, "changes_blocked: true").await;
    let mut admin = Client::user(&blocked, "admin").await;
    assert_eq!(
        admin.call(SET, change("admin", "new")).await["error-code"],
        "operation is blocked"
    );
    let jaas = start(Version::Jaas).await;
    let mut admin = Client::service_account(&jaas, CLIENT_ID).await;
    assert_eq!(
        admin.call(SET, change("bob@example.com", "new")).await["error-code"],
        "unauthorized access"
    );
}
