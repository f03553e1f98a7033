//! JAAS: service accounts, tuples, groups and roles.

use std::time::Duration;

use regrant_testcontainers::juju::{CLIENT_ID, Object, Options, PASSWORD, Simulator, Version};
use serde_json::{Value, json};

use super::client::{Client, column, seeded, start};

const URL: &str = "alice@example.com/default.hosted-mysql";
const LIST: &str = "JIMM.ListRelationshipTuples";

fn tuple(object: &str, relation: &str) -> Value {
    json!({"object": object, "relation": relation, "target_object": format!("applicationoffer-{URL}")})
}

#[tokio::test]
async fn no_password_logs_in_and_no_user_is_added() {
    let simulator = start(Version::Jaas).await;
    let mut client = Client::connect(&simulator).await;
    let reply = client
        .login(json!({"auth-tag": "user-admin", "credentials": PASSWORD}))
        .await;
    assert_eq!(reply["error-code"], "not supported");
    let wrong = json!({"client-id": CLIENT_ID, "client-secret": "wrong"});
    let reply = client
        .call_version("Admin.LoginWithClientCredentials", 4, wrong)
        .await;
    assert_eq!(reply["error-code"], "unauthorized access");
    let mut client = Client::service_account(&simulator, CLIENT_ID).await;
    assert_eq!(
        client
            .call("Controller.ModifyControllerAccess", json!({}))
            .await["error-code"],
        "not implemented"
    );
    assert_eq!(
        client.call("UserManager.AddUser", json!({})).await["error-code"],
        "unauthorized access"
    );
    assert_eq!(simulator.logins(), 1);
}

#[tokio::test]
async fn tuples_are_a_set_and_a_write_is_all_or_nothing() {
    let simulator = start(Version::Jaas).await;
    let (offer, dave) = (Object::offer(URL), "user-dave@example.com");
    let mut client = Client::service_account(&simulator, CLIENT_ID).await;
    for bad in [
        tuple(dave, "reader"),
        tuple(dave, "writer"),
        tuple("group-missing#member", "reader"),
    ] {
        let reply = client
            .call(
                "JIMM.AddRelation",
                json!({"tuples": [tuple(dave, "consumer"), bad]}),
            )
            .await;
        assert!(reply["error"].is_string());
    }
    client
        .ok(
            "JIMM.AddRelation",
            json!({"tuples": [tuple(dave, "administrator")]}),
        )
        .await;
    assert_eq!(
        simulator.levels("dave@example.com", &offer),
        ["read", "admin"]
    );
    assert_eq!(
        client
            .modify(&simulator, &offer, "revoke dave@example.com admin")
            .await,
        Value::Null
    );
    client
        .ok(
            "JIMM.RemoveRelation",
            json!({"tuples": [tuple(dave, "reader")]}),
        )
        .await;
    assert_eq!(
        simulator.history("dave@example.com", &offer),
        [Some("read"), Some("admin"), Some("read"), None]
    );
}

#[tokio::test]
async fn listings_are_paged_and_include_structure() {
    let seed = format!(
        "{{ max_page_size: 2, offers: {{ {URL}: {{}} }}, tuples: [{}] }}",
        tuple("user-bo@x.io", "reader")
    );
    let simulator = seeded(Version::Jaas, &seed).await;
    let mut client = Client::service_account(&simulator, CLIENT_ID).await;
    let mut params = json!({"tuple": tuple("", ""), "page_size": 100, "resolve_uuids": true});
    let first = client.ok(LIST, params.clone()).await;
    assert_eq!(
        column(&first["tuples"], "/object"),
        ["model-alice@example.com/default", "user-alice@example.com"]
    );
    params["continuation_token"] = first["continuation_token"].clone();
    let second = client.ok(LIST, params).await;
    assert_eq!(
        column(&second["tuples"], "/object"),
        ["user-bo@x.io", "user-everyone@external"]
    );
    assert!(second.get("continuation_token").is_none());
}

#[tokio::test]
async fn a_group_keeps_its_uuid_and_grants_when_renamed() {
    let simulator = start(Version::Jaas).await;
    let mut client = Client::service_account(&simulator, CLIENT_ID).await;
    let group = client
        .ok("JIMM.GetGroup", json!({"name": "analysts"}))
        .await;
    client
        .ok(
            "JIMM.RenameGroup",
            json!({"name": "analysts", "new-name": "science"}),
        )
        .await;
    assert_eq!(
        column(
            &client.ok("JIMM.ListGroups", json!({"limit": 10})).await["name"],
            "/name"
        ),
        ["science"]
    );
    let consumers = client
        .ok(LIST, json!({"tuple": tuple("", "consumer")}))
        .await;
    assert_eq!(
        column(&consumers["tuples"], "/object"),
        [format!("group-{}#member", group["uuid"].as_str().unwrap())]
    );
    client
        .ok("JIMM.RemoveGroup", json!({"name": "science"}))
        .await;
    assert_eq!(simulator.level("group:science", &Object::offer(URL)), None);
    assert_eq!(simulator.suspended_relations().len(), 1);
}

#[tokio::test]
async fn a_relation_survives_while_any_path_gives_consume() {
    let simulator = start(Version::Jaas).await;
    let offer = Object::offer(URL);
    simulator
        .set_level("bob@example.com", &offer, Some("consume"))
        .unwrap();
    simulator.set_level("group:analysts", &offer, None).unwrap();
    assert_eq!(simulator.suspended_relations(), []);
    simulator
        .set_level("bob@example.com", &offer, Some("read"))
        .unwrap();
    assert_eq!(simulator.suspended_relations().len(), 1);
}

#[tokio::test]
async fn authority_comes_through_roles_and_groups_that_contain_each_other() {
    let seed = format!(
        "service_accounts: {{ ci: {{}}, other: {{}} }}
groups: {{ inner: [ci@serviceaccount, 'group:outer'], outer: ['group:inner'] }}
roles: {{ owners: ['group:outer'] }}
offers: {{ {URL}: {{ users: {{ 'role:owners': admin }} }} }}"
    );
    let simulator = seeded(Version::Jaas, &seed).await;
    let offer = Object::offer(URL);
    let grant = "grant eve@example.com read";
    let mut other = Client::service_account(&simulator, "other").await;
    let refusal = other.modify(&simulator, &offer, grant).await;
    assert_eq!(refusal["code"], "unauthorized access");
    let mut ci = Client::service_account(&simulator, "ci").await;
    assert_eq!(ci.modify(&simulator, &offer, grant).await, Value::Null);
    assert_eq!(
        simulator.level("eve@example.com", &Object::offer(URL)),
        Some("read")
    );
}

#[tokio::test]
async fn a_connection_that_never_pings_is_closed() {
    let options = Options::default()
        .version(Version::Jaas)
        .ping_deadline(Duration::from_millis(10));
    let simulator = Simulator::start(options).await.unwrap();
    assert_eq!(Client::connect(&simulator).await.receive().await, None);
}
