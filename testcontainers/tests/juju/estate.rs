//! Estates that change while a client is connected, and large ones.

use std::collections::BTreeSet;

use regrant_testcontainers::juju::{CLIENT_ID, Error, Object, Version};
use serde_json::json;

use super::client::{Client, column, seeded, start, users};

const LIST_OFFERS: &str = "ApplicationOffers.ListApplicationOffers";

#[tokio::test]
async fn an_offer_comes_with_default_grants_and_goes_with_its_model() {
    let simulator = start(Version::V3_6).await;
    let mut admin = Client::user(&simulator, "admin").await;
    let filter = json!({"Filters": [{"owner-name": "bob", "model-name": "new"}]});
    let offer = Object::offer("bob/new.pg");
    simulator.create(&offer).unwrap();
    let listed = admin.results(LIST_OFFERS, filter.clone()).await;
    assert_eq!(
        users(&listed[0]),
        "admin:admin everyone@external:read bob:admin"
    );
    assert_eq!(simulator.changed(), []);
    assert!(matches!(simulator.create(&offer), Err(Error::Estate(_))));

    let first_uuid = simulator.uuid(&offer);
    simulator.destroy(&Object::model("bob/new")).unwrap();
    assert_eq!(
        admin.call(LIST_OFFERS, filter).await["error-code"],
        "not found"
    );
    assert!(matches!(simulator.destroy(&offer), Err(Error::Estate(_))));
    simulator.create(&offer).unwrap();
    assert_ne!(simulator.uuid(&offer), first_uuid);
}

#[tokio::test]
async fn a_thousand_offers_and_five_thousand_users_are_listed_whole() {
    let mut seed = String::from("groups:\n  staff:\n");
    for number in 0..5000 {
        seed.push_str(&format!("    - u{number}@example.com\n"));
    }
    seed.push_str("offers:\n");
    for number in 0..1000 {
        seed.push_str(&format!(
            "  alice@example.com/db.o{number}: {{ users: {{ 'group:staff': consume }} }}\n"
        ));
    }
    let simulator = seeded(Version::Jaas, &seed).await;
    let mut admin = Client::service_account(&simulator, CLIENT_ID).await;
    let filter = json!({"Filters": [{"owner-name": "alice@example.com", "model-name": "db"}]});
    assert_eq!(
        column(&admin.results(LIST_OFFERS, filter).await, "/offer-url").len(),
        1000
    );

    let mut params = json!({"page_size": 100, "resolve_uuids": true});
    let mut tuples = BTreeSet::new();
    loop {
        let page = admin
            .ok("JIMM.ListRelationshipTuples", params.clone())
            .await;
        for tuple in page["tuples"].as_array().unwrap() {
            assert!(tuples.insert(tuple.to_string()), "{tuple} came twice");
        }
        let Some(token) = page.get("continuation_token") else {
            break;
        };
        params["continuation_token"] = token.clone();
    }
    // An offer has its model, its owner, everyone and the group. The model has two tuples, and its
    // controller and JAAS one each.
    assert_eq!(tuples.len(), 5000 + 4 * 1000 + 4);
}
