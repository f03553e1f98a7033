//! Who may use JAAS tuples, and those that go wrong.

use regrant_testcontainers::juju::{CLIENT_ID, Object, Version};
use serde_json::{Value, json};

use super::client::{Client, column, model_tag, seeded, start, users};

const LIST: &str = "JIMM.ListRelationshipTuples";
const GONE: &str = "00000000-0000-4000-8000-00000000dead";
const MODEL: &str = "model-alice@example.com/default";

fn reader(user: &str, target: &str) -> Value {
    json!({"object": format!("user-{user}"), "relation": "reader", "target_object": target})
}

#[tokio::test]
async fn a_models_own_admin_sees_its_users_and_no_tuples() {
    let seed = "
service_accounts: { team: {} }
groups: { devs: [bob@example.com] }
models: { team@serviceaccount/app: { users: { 'group:devs': write, eve@example.com: read } } }";
    let simulator = seeded(Version::Jaas, seed).await;
    let tag = model_tag(&simulator, &Object::model("team@serviceaccount/app"));
    let mut team = Client::service_account(&simulator, "team").await;
    for (method, params) in [
        (LIST, json!({"tuple": {"target_object": tag}})),
        (
            "JIMM.AddRelation",
            json!({"tuples": [reader("bob@example.com", &tag)]}),
        ),
        (
            "JIMM.RemoveRelation",
            json!({"tuples": [reader("eve@example.com", &tag)]}),
        ),
        ("JIMM.ListGroups", json!({"limit": 10})),
        ("JIMM.ListRoles", json!({"limit": 10})),
        ("JIMM.GetGroup", json!({"name": "devs"})),
        ("JIMM.AddRole", json!({"name": "ops"})),
    ] {
        assert_eq!(
            team.call(method, params).await["error-code"],
            "unauthorized access",
            "{method}"
        );
    }
    let info = team.about("ModelManager.ModelInfo", &tag).await;
    assert_eq!(
        users(&info["result"]),
        "eve@example.com:read team@serviceaccount:admin"
    );
    let lighter = team
        .call(
            "UserManager.ModelUserInfo",
            json!({"entities": [{"tag": tag}]}),
        )
        .await;
    assert_eq!(lighter["error-code"], "not implemented");
}

#[tokio::test]
async fn an_address_that_is_not_rewritten_is_an_invalid_user() {
    let simulator = start(Version::Jaas).await;
    let mut client = Client::service_account(&simulator, CLIENT_ID).await;
    let original = json!({"tuples": [reader("john_doe@example.com", MODEL)]});
    let refusal = client.call("JIMM.AddRelation", original).await;
    assert!(
        refusal["error"].as_str().unwrap().ends_with("invalid user"),
        "{refusal}"
    );
    let rewritten = json!({"tuples": [reader("john-doe833295@example.com", MODEL)]});
    client.ok("JIMM.AddRelation", rewritten).await;
    assert_eq!(
        simulator.tuples_of("john-doe833295@example.com"),
        [format!("reader {MODEL}")]
    );
}

#[tokio::test]
async fn a_stale_tuple_is_listed_with_an_error_and_removed_only_by_its_tag() {
    let seed = format!(
        "max_page_size: 1
stale_tuples: [{{ object: 'user:bob@example.com', relation: reader, target_object: 'model:{GONE}' }}]"
    );
    let simulator = seeded(Version::Jaas, &seed).await;
    let as_listed = reader("bob@example.com", &format!("model:{GONE}"));
    let as_tag = reader("bob@example.com", &format!("model-{GONE}"));
    let mut client = Client::service_account(&simulator, CLIENT_ID).await;

    let page = client.ok(LIST, json!({"resolve_uuids": true})).await;
    assert_eq!(page["tuples"], json!([as_listed]));
    assert!(column(&page["errors"], "")[0].starts_with("failed to parse target"));
    let next = client
        .ok(
            LIST,
            json!({"continuation_token": page["continuation_token"]}),
        )
        .await;
    assert_eq!(
        column(&next["tuples"], "/object"),
        ["user-regrant@serviceaccount"]
    );
    let unresolved = client.ok(LIST, json!({})).await;
    assert_eq!(unresolved["tuples"], json!([as_tag]));
    assert_eq!(unresolved["errors"], Value::Null);

    let refusal = client
        .call("JIMM.RemoveRelation", json!({"tuples": [as_listed]}))
        .await;
    assert_eq!(refusal["error-code"], "failed to parse tuple");
    assert_eq!(
        simulator.tuples_of("bob@example.com"),
        [format!("reader model:{GONE}")]
    );
    client
        .ok("JIMM.RemoveRelation", json!({"tuples": [as_tag]}))
        .await;
    assert!(simulator.tuples_of("bob@example.com").is_empty());
}

#[tokio::test]
async fn a_group_that_has_gone_still_shows_on_a_live_model() {
    let seed = format!(
        "models: {{ alice@example.com/default: {{}} }}
stale_tuples: [{{ object: 'group:{GONE}#member', relation: writer, target_object: {MODEL} }}]"
    );
    let simulator = seeded(Version::Jaas, &seed).await;
    let mut client = Client::service_account(&simulator, CLIENT_ID).await;
    let filter = json!({"relation": "writer", "target_object": MODEL});
    let page = client
        .ok(LIST, json!({"tuple": filter, "resolve_uuids": true}))
        .await;
    assert_eq!(
        column(&page["tuples"], "/object"),
        [format!("group:{GONE}#member")]
    );
    assert!(column(&page["errors"], "")[0].starts_with("failed to parse object"));
}

#[tokio::test]
async fn a_long_write_fails_part_way_unless_a_tag_is_bad() {
    let simulator = start(Version::Jaas).await;
    let model = Object::model("alice@example.com/default");
    let before = simulator.grants(&model).len();
    let mut client = Client::service_account(&simulator, CLIENT_ID).await;
    for (last_user, written) in [("not_valid", 0), ("u0@example.com", 100)] {
        let mut tuples = Vec::new();
        for number in 0..150 {
            tuples.push(reader(&format!("u{number}@example.com"), MODEL));
        }
        tuples.push(reader(last_user, MODEL));
        let reply = client
            .call("JIMM.AddRelation", json!({"tuples": tuples}))
            .await;
        assert!(reply["error"].is_string());
        assert_eq!(simulator.grants(&model).len(), before + written);
    }
}
