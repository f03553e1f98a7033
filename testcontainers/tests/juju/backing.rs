//! The controllers behind JAAS.

use regrant_testcontainers::juju::{CLIENT_ID, Object, Version};
use serde_json::{Value, json};

use super::client::{Client, column, model_tag, seeded};

const SEED: &str = "
service_accounts: { ops: {}, team: {} }
groups: { devs: [] }
controllers:
  prod-1: { users: { ops@serviceaccount: admin, 'group:devs': add-model } }
  old-1: { down: true }
models:
  alice@example.com/prod: { controller: prod-1 }
  alice@example.com/old: { controller: old-1 }
  team@serviceaccount/app: {}
offers:
  alice@example.com/prod.pg: { users: { everyone@external: none } }
tuples:
  - { object: user-bob@example.com, relation: administrator, target_object: controller-edge }
  - { object: user-bob@example.com, relation: audit_log_viewer, target_object: controller-jimm }
";
const LIST_OFFERS: &str = "ApplicationOffers.ListApplicationOffers";

fn filter(model: &str) -> Value {
    json!({"Filters": [{"owner-name": "alice@example.com", "model-name": model}]})
}

#[tokio::test]
async fn only_an_administrator_is_told_of_them() {
    let simulator = seeded(Version::Jaas, SEED).await;
    let mut admin = Client::service_account(&simulator, CLIENT_ID).await;
    let listing = admin.ok("JIMM.ListControllers", json!(null)).await;
    assert_eq!(
        column(&listing["controllers"], "/name"),
        ["default", "edge", "old-1", "prod-1"]
    );
    assert_eq!(listing["controllers"][2]["status"]["status"], "unavailable");
    let mut ops = Client::service_account(&simulator, "ops").await;
    let listing = ops.ok("JIMM.ListControllers", json!(null)).await;
    assert_eq!(column(&listing["controllers"], "/name"), ["jaas"]);
}

#[tokio::test]
async fn their_tuples_are_listed_and_removed_like_any_other() {
    let simulator = seeded(Version::Jaas, SEED).await;
    let mut admin = Client::service_account(&simulator, CLIENT_ID).await;
    let all = admin
        .ok(
            "JIMM.ListRelationshipTuples",
            json!({"resolve_uuids": true}),
        )
        .await;
    for [object, relation, target] in [
        ["controller-jimm", "controller", "controller-prod-1"],
        [
            "controller-prod-1",
            "controller",
            "model-alice@example.com/prod",
        ],
        [
            "controller-default",
            "controller",
            "model-team@serviceaccount/app",
        ],
        ["group-devs#member", "can_addmodel", "controller-prod-1"],
    ] {
        let tuple = json!({"object": object, "relation": relation, "target_object": target});
        assert!(
            all["tuples"].as_array().unwrap().contains(&tuple),
            "{tuple}"
        );
    }

    let bob = "bob@example.com";
    assert_eq!(
        simulator.tuples_of(bob),
        [
            "administrator controller-edge",
            "audit_log_viewer controller-jimm"
        ]
    );
    let edge = Object::backing_controller("edge");
    let tuple = json!({
        "object": "user-bob@example.com",
        "relation": "administrator",
        "target_object": format!("controller-{}", simulator.uuid(&edge).unwrap()),
    });
    admin
        .ok("JIMM.RemoveRelation", json!({"tuples": [tuple]}))
        .await;
    assert_eq!(simulator.history(bob, &edge), [Some("admin"), None]);
}

#[tokio::test]
async fn their_administrator_reaches_their_models_and_offers_only() {
    let simulator = seeded(Version::Jaas, SEED).await;
    let mut ops = Client::service_account(&simulator, "ops").await;
    let grant = "grant eve@example.com read";
    let offer = Object::offer("alice@example.com/prod.pg");
    assert_eq!(ops.modify(&simulator, &offer, grant).await, Value::Null);
    let elsewhere = Object::model("team@serviceaccount/app");
    assert_eq!(
        ops.modify(&simulator, &elsewhere, grant).await["code"],
        "unauthorized access"
    );
}

#[tokio::test]
async fn one_that_is_down_fails_the_listings_that_dial_it() {
    let simulator = seeded(Version::Jaas, SEED).await;
    let mut admin = Client::service_account(&simulator, CLIENT_ID).await;
    let old = model_tag(&simulator, &Object::model("alice@example.com/old"));
    for code in [json!("connection failed"), Value::Null] {
        for (method, params) in [
            (
                "ModelManager.ListModels",
                json!({"tag": "user-regrant@serviceaccount"}),
            ),
            ("ApplicationOffers.FindApplicationOffers", filter("prod")),
            (LIST_OFFERS, filter("old")),
        ] {
            assert_eq!(
                admin.call(method, params).await["error-code"],
                code,
                "{method}"
            );
        }
        assert_eq!(
            admin.about("ModelManager.ModelInfo", &old).await["error"]["code"],
            code
        );
        admin.ok(LIST_OFFERS, filter("prod")).await;
        simulator.set_down("old-1", false).unwrap();
    }
    assert!(simulator.set_down("absent", true).is_err());
}

#[tokio::test]
async fn a_user_with_no_access_gets_an_empty_offer_listing() {
    let simulator = seeded(Version::Jaas, SEED).await;
    let mut team = Client::service_account(&simulator, "team").await;
    assert_eq!(team.results(LIST_OFFERS, filter("prod")).await, Value::Null);
}

#[tokio::test]
async fn the_list_of_models_stops_silently_at_a_thousand() {
    let mut seed = String::from("models:\n");
    for number in 0..1001 {
        seed.push_str(&format!("  alice@example.com/m{number}: {{}}\n"));
    }
    let simulator = seeded(Version::Jaas, &seed).await;
    let mut admin = Client::service_account(&simulator, CLIENT_ID).await;
    let listing = admin
        .ok(
            "ModelManager.ListModels",
            json!({"tag": "user-regrant@serviceaccount"}),
        )
        .await;
    assert_eq!(column(&listing["user-models"], "/model/name").len(), 1000);
}
