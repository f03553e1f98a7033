//! The ways in which offer listings mislead.

use std::fmt::Write;

use regrant_testcontainers::juju::{Object, Version};
use serde_json::{Value, json};

use super::client::{Client, JUJU, MYSQL, column, seeded, start, users};

const LIST: &str = "ApplicationOffers.ListApplicationOffers";
const FIND: &str = "ApplicationOffers.FindApplicationOffers";
const BY_URL: &str = "ApplicationOffers.ApplicationOffers";
const TWO_OWNERS: &str = "
users: { alice: {}, bob: {} }
offers: { admin/prod.own: {}, alice/prod.pg: {}, alice/prod.pg-replica: {}, bob/prod.kafka: {} }
";

fn filter(owner: &str, model: &str, offer: &str) -> Value {
    json!({"owner-name": owner, "model-qualifier": owner, "model-name": model, "offer-name": offer})
}

async fn offer(client: &mut Client, url: &str) -> Value {
    client.results(BY_URL, json!({"offer-urls": [url]})).await[0]["result"].take()
}

#[tokio::test]
async fn same_named_models_collide_within_a_call() {
    for version in JUJU {
        let simulator = seeded(version, TWO_OWNERS).await;
        let mut client = Client::user(&simulator, "admin").await;
        let both = json!({"Filters": [filter("bob", "prod", ""), filter("alice", "prod", "")]});
        assert_eq!(
            column(&client.results(LIST, both).await, "/offer-url"),
            ["bob/prod.kafka"]
        );
        let results = client
            .results(
                BY_URL,
                json!({"offer-urls": ["bob/prod.kafka", "alice/prod.pg"]}),
            )
            .await;
        assert_eq!(results[1]["error"]["code"], "not found");
        assert_eq!(
            column(
                &client.results(FIND, json!({"Filters": [{}]})).await,
                "/offer-url"
            ),
            ["admin/prod.own"]
        );
    }
}

#[tokio::test]
async fn the_name_filter_matches_substrings() {
    for version in JUJU {
        let simulator = seeded(version, TWO_OWNERS).await;
        let mut client = Client::user(&simulator, "admin").await;
        let offers = client
            .results(LIST, json!({"Filters": [filter("alice", "prod", "pg")]}))
            .await;
        assert_eq!(column(&offers, "/offer-name"), ["pg", "pg-replica"]);
        let offers = client
            .results(LIST, json!({"Filters": [filter("alice", "prod", "^p.$")]}))
            .await;
        assert_eq!(offers.is_null(), version == Version::V4_0);
    }
}

#[tokio::test]
async fn the_wrong_owner_key_lists_the_callers_model() {
    let simulator = seeded(Version::V4_0, TWO_OWNERS).await;
    let mut client = Client::user(&simulator, "admin").await;
    for (version, key, url) in [
        (5, "owner-name", "bob/prod.kafka"),
        (5, "model-qualifier", "admin/prod.own"),
        (6, "owner-name", "admin/prod.own"),
        (6, "model-qualifier", "bob/prod.kafka"),
    ] {
        let reply = client
            .call_version(
                LIST,
                version,
                json!({"Filters": [{key: "bob", "model-name": "prod"}]}),
            )
            .await;
        assert_eq!(column(&reply["response"]["results"], "/offer-url"), [url]);
    }
}

#[tokio::test]
async fn one_bad_filter_fails_the_whole_listing() {
    let simulator = start(Version::V3_6).await;
    let mut admin = Client::user(&simulator, "admin").await;
    let good = filter("admin", "default", "");
    for filters in [
        json!([]),
        json!([{}]),
        json!([good, filter("admin", "missing", "")]),
    ] {
        assert!(admin.call(LIST, json!({"Filters": filters})).await["error"].is_string());
    }
    let mut alice = Client::user(&simulator, "alice").await;
    assert_eq!(
        alice.call(LIST, json!({"Filters": [good]})).await["error"],
        "permission denied"
    );
}

#[tokio::test]
async fn results_by_url_can_be_out_of_position() {
    let urls = json!({"offer-urls": [format!("other:{MYSQL}"), MYSQL, MYSQL]});
    for (version, filled) in [
        (Version::V3_6, [true, true, false]),
        (Version::V4_0, [false, false, true]),
    ] {
        let simulator = start(version).await;
        let results = Client::user(&simulator, "admin")
            .await
            .results(BY_URL, urls.clone())
            .await;
        assert_eq!(
            [0, 1, 2].map(|slot| results[slot]["result"].is_object()),
            filled
        );
    }
}

#[tokio::test]
async fn the_callers_row_is_synthetic() {
    for (version, stored, shown) in [
        (Version::V3_6, Some("read"), "admin"),
        (Version::V4_0, Some("read"), "read"),
        (Version::V4_0, None, "admin"),
    ] {
        let simulator = start(version).await;
        simulator
            .set_level("admin", &Object::offer(MYSQL), stored)
            .unwrap();
        assert_eq!(
            offer(&mut Client::user(&simulator, "admin").await, MYSQL).await["users"][0]["access"],
            shown
        );
    }
}

#[tokio::test]
async fn a_consumer_sees_only_themselves_and_a_stranger_nothing() {
    for version in JUJU {
        let simulator = start(version).await;
        let seen = offer(&mut Client::user(&simulator, "bob").await, MYSQL).await;
        assert_eq!(
            (users(&seen), seen.get("connections")),
            ("bob:consume".into(), None)
        );
        assert_eq!(
            offer(&mut Client::user(&simulator, "carol").await, MYSQL).await,
            Value::Null
        );
    }
}

#[tokio::test]
async fn a_removed_user_cuts_the_list_short_in_3_6() {
    let simulator = start(Version::V3_6).await;
    let mut client = Client::user(&simulator, "admin").await;
    let whole = "admin:admin everyone@external:read dave:read bob:consume alice:admin";
    assert_eq!(users(&offer(&mut client, MYSQL).await), whole);
    client.about("UserManager.RemoveUser", "user-dave").await;
    assert_eq!(
        users(&offer(&mut client, MYSQL).await),
        "admin:admin everyone@external:read"
    );
}

#[tokio::test]
async fn version_4_0_hides_everyone_disabled_users_and_connections() {
    let simulator = start(Version::V4_0).await;
    let mut client = Client::user(&simulator, "admin").await;
    client.about("UserManager.DisableUser", "user-dave").await;
    let seen = offer(&mut client, MYSQL).await;
    assert_eq!(
        (users(&seen), seen.get("connections")),
        ("admin:admin bob:consume alice:admin".into(), None)
    );
    assert_eq!(simulator.grants(&Object::offer(MYSQL)).len(), 5);
}

#[tokio::test]
async fn a_thousand_offers_in_a_hundred_models_are_listed() {
    let mut seed = "users: { bob: {} }\noffers:\n".to_owned();
    for n in 0..1000 {
        writeln!(
            seed,
            "  admin/m{}.o{n}: {{ users: {{ bob: consume }}, relations: [bob] }}",
            n % 100
        )
        .unwrap();
    }
    let simulator = seeded(Version::V3_6, &seed).await;
    let mut client = Client::user(&simulator, "admin").await;
    for model in 0..100 {
        client
            .send(
                LIST,
                5,
                json!({"Filters": [filter("admin", &format!("m{model}"), "")]}),
            )
            .await;
    }
    for _ in 0..100 {
        assert_eq!(
            column(
                &client.receive().await.unwrap()["response"]["results"],
                "/offer-url"
            )
            .len(),
            10
        );
    }
}
