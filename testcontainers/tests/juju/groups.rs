//! JAAS groups and roles.

use regrant_testcontainers::juju::{CLIENT_ID, Object, Version};
use serde_json::json;

use super::client::{Client, column, seeded, start};

#[tokio::test]
async fn a_page_holds_what_is_asked_for_up_to_200() {
    let simulator = seeded(Version::Jaas, "{}").await;
    let mut client = Client::service_account(&simulator, CLIENT_ID).await;
    for kind in ["Group", "Role"] {
        for number in 0..201 {
            client
                .ok(
                    &format!("JIMM.Add{kind}"),
                    json!({"name": format!("n{number:03}")}),
                )
                .await;
        }
        for (params, count) in [
            (json!({}), 0),
            (json!({"limit": -1}), 50),
            (json!({"limit": 1000}), 200),
            (json!({"limit": 200, "offset": 200}), 1),
        ] {
            let page = client.ok(&format!("JIMM.List{kind}s"), params).await;
            assert_eq!(column(&page["name"], "/name").len(), count);
        }
    }
}

#[tokio::test]
async fn bad_names_and_a_name_with_a_uuid_are_bad_requests() {
    let simulator = start(Version::Jaas).await;
    let mut client = Client::service_account(&simulator, CLIENT_ID).await;
    for kind in ["Group", "Role"] {
        let add = format!("JIMM.Add{kind}");
        for name in ["qa", "1st", "ops-", "a b"] {
            assert_eq!(
                client.call(&add, json!({"name": name})).await["error-code"],
                "bad request"
            );
        }
        let added = client.ok(&add, json!({"name": "A.b_c-1"})).await;
        let get = format!("JIMM.Get{kind}");
        assert_eq!(client.ok(&get, json!({"uuid": added["uuid"]})).await, added);
        let both = json!({"uuid": added["uuid"], "name": added["name"]});
        assert_eq!(client.call(&get, both).await["error-code"], "bad request");
    }
}

#[tokio::test]
async fn a_member_is_a_user_the_wildcard_or_a_group_and_never_a_role() {
    let seed = "{ groups: { devs: [], team: [] }, roles: { ops: [], owners: [] } }";
    let simulator = seeded(Version::Jaas, seed).await;
    let mut client = Client::service_account(&simulator, CLIENT_ID).await;
    let role_by_uuid = format!("role-{}", simulator.uuid(&Object::role("ops")).unwrap());
    for (object, relation, target) in [
        (Object::group("team"), "member", "group-team"),
        (Object::role("ops"), "assignee", &role_by_uuid),
    ] {
        for member in [
            "user-zed@example.com",
            "user-everyone@external",
            "group-devs#member",
            "role-owners#assignee",
        ] {
            let tuple = json!({"object": member, "relation": relation, "target_object": target});
            let reply = client
                .call("JIMM.AddRelation", json!({"tuples": [tuple]}))
                .await;
            assert_eq!(
                reply["error"].is_string(),
                member.starts_with("role-"),
                "{member}"
            );
        }
        assert_eq!(
            simulator.members(&object).unwrap(),
            ["everyone@external", "group:devs", "zed@example.com"]
        );
        simulator
            .set_level("zed@example.com", &object, None)
            .unwrap();
        assert_eq!(
            simulator.history("zed@example.com", &object),
            [None, Some("member"), None]
        );
    }
    client.ok("JIMM.RemoveRole", json!({"name": "ops"})).await;
    assert_eq!(simulator.members(&Object::role("ops")), None);
}
