//! Reading model and cloud access.

use regrant_testcontainers::juju::{Object, Version};
use serde_json::{Value, json};

use super::client::{Client, JUJU, column, model_tag, seeded, start, users};

#[tokio::test]
async fn version_4_0_calls_the_owner_a_qualifier() {
    for (version, key, owner) in [
        (Version::V3_6, "owner-tag", "user-admin"),
        (Version::V4_0, "qualifier", "admin"),
    ] {
        let simulator = start(version).await;
        let mut carol = Client::user(&simulator, "carol").await;
        let listing = carol
            .ok("ModelManager.ListModels", json!({"tag": "user-carol"}))
            .await;
        assert_eq!(listing["user-models"][0]["model"][key], owner);
        let all = carol
            .call(
                "ModelManager.ListModelSummaries",
                json!({"user-tag": "user-carol", "all": true}),
            )
            .await;
        assert_eq!(all["error"].is_string(), version == Version::V4_0);
        let mut dave = Client::user(&simulator, "dave").await;
        assert_eq!(
            dave.ok("ModelManager.ListModels", json!({"tag": "user-dave"}))
                .await["user-models"],
            Value::Null
        );
    }
}

#[tokio::test]
async fn model_users_are_hidden_from_non_admins() {
    for version in JUJU {
        let simulator = start(version).await;
        let tag = model_tag(&simulator, &Object::model("admin/default"));
        let mut admin = Client::user(&simulator, "admin").await;
        assert_eq!(
            users(&admin.about("ModelManager.ModelInfo", &tag).await["result"]),
            "admin:admin carol:write"
        );
        let missing = admin
            .about(
                "ModelManager.ModelInfo",
                "model-00000000-0000-4000-8000-000000000000",
            )
            .await;
        assert_eq!(
            missing["error"]["code"],
            if version == Version::V4_0 {
                "not found"
            } else {
                "unauthorized access"
            }
        );

        let mut carol = Client::user(&simulator, "carol").await;
        assert_eq!(
            users(&carol.about("ModelManager.ModelInfo", &tag).await["result"]),
            "carol:write"
        );
        let rows = carol
            .results(
                "UserManager.ModelUserInfo",
                json!({"entities": [{"tag": tag}]}),
            )
            .await;
        assert_eq!(
            column(&rows, "/result/user").contains(&"admin"),
            version != Version::V4_0
        );
    }
}

#[tokio::test]
async fn cloud_users_are_hidden_from_non_admins() {
    for version in JUJU {
        let simulator = start(version).await;
        let mut carol = Client::user(&simulator, "carol").await;
        assert!(carol.ok("Cloud.Clouds", json!(null)).await["clouds"]["cloud-aws"].is_object());
        assert_eq!(
            users(&carol.about("Cloud.CloudInfo", "cloud-aws").await["result"]),
            "carol:add-model"
        );
        let refusal = Client::user(&simulator, "dave")
            .await
            .about("Cloud.CloudInfo", "cloud-aws")
            .await;
        assert_eq!(refusal["error"]["message"], "permission denied");
    }
}

#[tokio::test]
async fn version_4_0_lists_inherited_cloud_access_that_no_revoke_removes() {
    let simulator = start(Version::V4_0).await;
    let cloud = Object::cloud("aws");
    simulator
        .set_level("everyone@external", &cloud, Some("add-model"))
        .unwrap();
    let mut client = Client::user(&simulator, "admin").await;
    assert_eq!(
        client
            .modify(&simulator, &cloud, "revoke eve@example.com add-model")
            .await,
        Value::Null
    );
    let info = client.about("Cloud.CloudInfo", "cloud-aws").await;
    assert_eq!(
        users(&info["result"]),
        "admin:admin carol:add-model eve@example.com:add-model"
    );
}

#[tokio::test]
async fn only_model_info_serves_a_superuser_with_no_grant() {
    let seed =
        "{ users: { alice: {} }, models: { alice/prod: { users: { eve@example.com: write } } } }";
    for version in JUJU {
        let simulator = seeded(version, seed).await;
        let model = Object::model("alice/prod");
        let tag = model_tag(&simulator, &model);
        let params = json!({"entities": [{"tag": tag}]});
        let mut admin = Client::user(&simulator, "admin").await;
        let info = admin.about("ModelManager.ModelInfo", &tag).await;
        assert_eq!(users(&info["result"]), "alice:admin eve@example.com:write");
        let refusal = admin
            .call("UserManager.ModelUserInfo", params.clone())
            .await;
        assert_eq!(refusal["error"], "permission denied");
        assert_eq!(refusal["error-code"], "unauthorized access");

        simulator.set_level("admin", &model, Some("read")).unwrap();
        let rows = admin.results("UserManager.ModelUserInfo", params).await;
        assert_eq!(
            column(&rows, "/result/user"),
            ["admin", "alice", "eve@example.com"]
        );
    }
}

#[tokio::test]
async fn a_model_whose_details_fail_is_still_listed() {
    let seed = "models: { admin/bad: { broken_credential: true }, carol@external/work: { offer_listing_fails: true } }";
    let simulator = seeded(Version::V3_6, seed).await;
    let mut admin = Client::user(&simulator, "admin").await;
    let listing = admin
        .ok("ModelManager.ListModels", json!({"tag": "user-admin"}))
        .await;
    assert_eq!(
        column(&listing["user-models"], "/model/name"),
        ["bad", "work"]
    );

    let tag = model_tag(&simulator, &Object::model("admin/bad"));
    let info = admin.about("ModelManager.ModelInfo", &tag).await;
    assert_eq!(info["error"]["code"], "");

    let work = json!({"owner-name": "carol@external", "model-name": "work"});
    for (method, filter) in [
        ("ApplicationOffers.ListApplicationOffers", work),
        ("ApplicationOffers.FindApplicationOffers", json!({})),
    ] {
        let reply = admin.call(method, json!({"Filters": [filter]})).await;
        assert_eq!(reply["error-code"], "not found");
        assert_eq!(reply["error"], "user \"carol@external\" not found");
    }
    let other = json!({"Filters": [{"model-name": "bad"}]});
    admin
        .ok("ApplicationOffers.ListApplicationOffers", other)
        .await;
}
