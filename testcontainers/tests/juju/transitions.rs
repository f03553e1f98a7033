//! Grants and revokes.

use regrant_testcontainers::juju::{Object, Version};
use serde_json::{Value, json};

use super::client::{Client, JUJU, MYSQL, item, seeded, start};

const TABLE: &str = include_str!("../data/juju-transitions.tsv");

#[tokio::test]
async fn every_row_of_the_table_holds() {
    let mut checked = 0;
    let releases = [
        ("2.9", Version::V2_9),
        ("3.x", Version::V3_6),
        ("4.0", Version::V4_0),
        ("4.x-late", Version::V4_0),
    ];
    for (release, version) in releases {
        let strict = release == "4.x-late";
        let seed = format!(
            "{{users: {{bob: {{}}}}, clouds: {{aws: {{}}}}, offers: {{admin/db.pg: {{}}}}, strict_offer_revoke: {strict}}}"
        );
        let simulator = seeded(version, &seed).await;
        let mut client = Client::user(&simulator, "admin").await;
        for row in TABLE
            .lines()
            .filter(|row| row.split('\t').next() == Some(release))
        {
            let [_, kind, current, action, level, expected] =
                row.split('\t').collect::<Vec<_>>()[..]
            else {
                panic!("malformed row: {row}")
            };
            let object = match kind {
                "offer" => Object::offer("admin/db.pg"),
                "model" => Object::model("admin/db"),
                "cloud" => Object::cloud("aws"),
                _ => Object::Controller,
            };
            let other_admin = Some("admin").filter(|_| current != "admin(last)");
            simulator
                .set_level("admin", &Object::model("admin/db"), other_admin)
                .unwrap();
            let before = Some(current.trim_end_matches("(last)")).filter(|level| *level != "none");
            simulator.set_level("bob", &object, before).unwrap();

            let error = client
                .modify(&simulator, &object, &format!("{action} bob {level}"))
                .await;

            let uuid = simulator.uuid(&object).unwrap();
            let key = if kind == "offer" {
                format!("ao#{uuid}")
            } else {
                "cloud#aws".into()
            };
            let filled = expected
                .replace("{user}", "bob")
                .replace("{offer-uuid}", &uuid)
                .replace("{object-key}", &key);
            let wanted = match filled
                .strip_prefix("error[")
                .and_then(|rest| rest.split_once("]: "))
            {
                Some((code, message)) => (json!({"message": message, "code": code}), before),
                None => (Value::Null, Some(expected).filter(|level| *level != "none")),
            };
            assert_eq!((error, simulator.level("bob", &object)), wanted, "{row}");
            checked += 1;
        }
    }
    assert_eq!(checked, TABLE.lines().count() - 1);
}

#[tokio::test]
async fn a_failed_item_does_not_stop_the_rest() {
    let simulator = start(Version::V3_6).await;
    let changes = [
        "grant nobody read",
        "grant dave write",
        "grant dave admin",
        "revoke dave read",
    ]
    .map(|change| {
        let mut item = item(change);
        item["offer-url"] = format!("elsewhere:{MYSQL}").into();
        item
    });
    let mut client = Client::user(&simulator, "admin").await;
    let results = client
        .results(
            "ApplicationOffers.ModifyOfferAccess",
            json!({"changes": changes}),
        )
        .await;
    assert_eq!(
        [&results[0]["error"]["code"], &results[1]["error"]["code"]],
        ["not found", "not valid"]
    );
    assert_eq!((&results[2], &results[3]), (&json!({}), &json!({})));
    assert_eq!(
        simulator.history("dave", &Object::offer(MYSQL)),
        [Some("read"), Some("admin"), None]
    );
    assert_eq!(
        simulator.changed(),
        [("dave".to_owned(), Object::offer(MYSQL))]
    );
    simulator.reset_history();
    assert_eq!(simulator.history("dave", &Object::offer(MYSQL)), [None]);
}

#[tokio::test]
async fn dropping_below_consume_suspends_relations_for_good() {
    for version in JUJU {
        let simulator = start(version).await;
        let offer = Object::offer(MYSQL);
        let mut client = Client::user(&simulator, "admin").await;
        for change in [
            "grant bob admin",
            "revoke bob admin",
            "grant carol consume",
            "revoke carol read",
        ] {
            assert_eq!(client.modify(&simulator, &offer, change).await, Value::Null);
        }
        assert_eq!(simulator.suspended_relations(), []);
        for change in ["revoke bob consume", "grant bob consume"] {
            assert_eq!(client.modify(&simulator, &offer, change).await, Value::Null);
        }
        let suspended = simulator.suspended_relations();
        assert_eq!(
            suspended
                .iter()
                .map(|it| (&*it.offer, &*it.user))
                .collect::<Vec<_>>(),
            [(MYSQL, "bob")]
        );
        let filters = json!({"Filters": [{"model-name": "default"}]});
        let offers = client
            .results("ApplicationOffers.ListApplicationOffers", filters)
            .await;
        assert_eq!(offers[0]["connections"][0]["status"]["status"], "suspended");
    }
}

#[tokio::test]
async fn a_model_admin_keeps_their_relations() {
    let simulator = start(Version::V3_6).await;
    simulator
        .set_level("bob", &Object::model("admin/default"), Some("admin"))
        .unwrap();
    simulator
        .set_level("bob", &Object::offer(MYSQL), None)
        .unwrap();
    assert_eq!(simulator.suspended_relations(), []);
}

#[tokio::test]
async fn only_an_admin_of_the_object_may_change_it() {
    for version in JUJU {
        let simulator = start(version).await;
        let mut alice = Client::user(&simulator, "alice").await;
        assert_eq!(
            alice
                .modify(&simulator, &Object::offer(MYSQL), "grant carol read")
                .await,
            Value::Null
        );
        for object in [
            Object::model("admin/default"),
            Object::cloud("aws"),
            Object::Controller,
        ] {
            assert_eq!(
                alice.modify(&simulator, &object, "grant dave admin").await["code"],
                "unauthorized access"
            );
        }
        let mut admin = Client::user(&simulator, "admin").await;
        let error = admin
            .modify(&simulator, &Object::cloud("aws"), "revoke admin admin")
            .await;
        assert_eq!(error["message"], "cannot change your own cloud access");
    }
}

#[tokio::test]
async fn only_4_0_guards_the_last_model_admin_and_nothing_guards_the_last_superuser() {
    for version in JUJU {
        let simulator = start(version).await;
        let mut client = Client::user(&simulator, "admin").await;
        let error = client
            .modify(
                &simulator,
                &Object::model("admin/default"),
                "revoke admin read",
            )
            .await;
        assert_eq!(error.is_object(), version == Version::V4_0);
        assert_eq!(
            client
                .modify(&simulator, &Object::Controller, "revoke admin login")
                .await,
            Value::Null
        );
        assert_eq!(simulator.level("admin", &Object::Controller), None);
    }
}

#[tokio::test]
async fn only_2_9_takes_add_model_on_the_controller() {
    for (version, level) in [(Version::V2_9, Some("add-model")), (Version::V3_6, None)] {
        let simulator = start(version).await;
        Client::user(&simulator, "admin")
            .await
            .modify(&simulator, &Object::Controller, "grant bob add-model")
            .await;
        assert_eq!(simulator.level("bob", &Object::cloud("aws")), level);
    }
}
