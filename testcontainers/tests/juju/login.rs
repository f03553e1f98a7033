//! Transport, login and facade versions.

use regrant_testcontainers::juju::{
    CLIENT_ID, Object, Options, PASSWORD, SERVER_NAME, Simulator, Version,
};
use serde_json::json;

use super::client::{Client, seeded, start, tls};

#[tokio::test]
async fn the_certificate_holds_only_the_api_server_name() {
    let simulator = start(Version::V3_6).await;
    assert!(tls(&simulator, SERVER_NAME).await.is_ok());
    assert!(
        tls(&simulator, "127.0.0.1")
            .await
            .unwrap_err()
            .to_string()
            .contains("not valid for name")
    );
}

#[tokio::test]
async fn only_api_endpoints_are_served() {
    let simulator = start(Version::V3_6).await;
    for (path, is_served) in [("/prefix/api", true), ("/", false), ("/model/x/api", false)] {
        let stream = tls(&simulator, SERVER_NAME).await.unwrap();
        let outcome =
            tokio_tungstenite::client_async(format!("wss://{SERVER_NAME}{path}"), stream).await;
        assert_eq!(outcome.is_ok(), is_served, "{path}");
    }
}

#[tokio::test]
async fn each_release_offers_its_own_facade_versions() {
    let releases = [
        (Version::V2_9, [4, 9, 7, 11, 3]),
        (Version::V3_6, [5, 10, 7, 12, 3]),
        (Version::V4_0, [6, 11, 8, 14, 3]),
    ];
    for (version, newest) in releases {
        let simulator = start(version).await;
        let mut client = Client::user(&simulator, "admin").await;
        let facades = [
            "ApplicationOffers",
            "ModelManager",
            "Cloud",
            "Controller",
            "UserManager",
        ];
        assert_eq!(facades.map(|facade| client.newest(facade)), newest);
        let reply = client
            .call_version("Cloud.Clouds", newest[2] + 1, json!(null))
            .await;
        assert_eq!(reply["error-code"], "not implemented");
        assert_eq!(
            client.call("Cloud.Rain", json!(null)).await["error-code"],
            "not implemented"
        );
    }
}

#[tokio::test]
async fn bad_logins_are_refused_and_not_counted() {
    let simulator = seeded(
        Version::V3_6,
        "users: { off: { disabled: true }, out: { access: none } }",
    )
    .await;
    let mut client = Client::connect(&simulator).await;
    let invalid = "invalid entity name or password";
    for (user, password, message) in [
        ("admin", "wrong", invalid),
        ("nobody", PASSWORD, invalid),
        ("off", PASSWORD, invalid),
        ("out", PASSWORD, "permission denied"),
    ] {
        let reply = client
            .login(json!({"auth-tag": format!("user-{user}"), "credentials": password}))
            .await;
        assert_eq!(
            [&reply["error"], &reply["error-code"]],
            [message, "unauthorized access"]
        );
    }
    assert_eq!(simulator.logins(), 0);
}

#[tokio::test]
async fn a_login_without_a_password_looks_successful_and_is_not() {
    let simulator = start(Version::V3_6).await;
    let mut client = Client::connect(&simulator).await;
    let reply = client
        .login(json!({"auth-tag": "user-admin", "credentials": null}))
        .await;
    assert!(reply.get("error").is_none() && reply["response"].get("facades").is_none());
    assert!(reply["response"]["discharge-required"].is_object());
    assert_eq!(
        client.call_version("Cloud.Clouds", 7, json!(null)).await["error"],
        "not logged in"
    );
}

#[tokio::test]
async fn a_newer_client_of_2_9_can_read_some_things_and_write_nothing() {
    let simulator = start(Version::V2_9).await;
    for (announced, code) in [
        ("3.6.0", json!("incompatible client")),
        ("3.0.2", json!(null)),
        ("2.9.49", json!(null)),
    ] {
        let mut client = Client::connect(&simulator).await;
        client.login(json!({"auth-tag": "user-admin", "credentials": PASSWORD, "client-version": announced})).await;
        client
            .ok("ModelManager.ListModels", json!({"tag": "user-admin"}))
            .await;
        assert_eq!(
            client
                .call("Controller.ModifyControllerAccess", json!({}))
                .await["error-code"],
            code
        );
    }
}

#[tokio::test]
async fn request_id_zero_is_not_understood() {
    let simulator = start(Version::V3_6).await;
    let mut client = Client::user(&simulator, "admin").await;
    client.next_id = 0;
    client.send("Pinger.Ping", 1, json!(null)).await;
    assert!(client.receive().await.unwrap()["Error"].is_string());
}

#[tokio::test]
async fn names_are_folded_before_4_0() {
    for (version, level) in [
        (Version::V3_6, Some("superuser")),
        (Version::V4_0, Some("login")),
    ] {
        let simulator = start(version).await;
        let mut client = Client::user(&simulator, "admin@local").await;
        client
            .modify(&simulator, &Object::Controller, "grant BOB superuser")
            .await;
        assert_eq!(simulator.level("bob", &Object::Controller), level);
    }
}

#[tokio::test]
async fn the_certificate_of_jaas_holds_only_the_host() {
    let simulator = start(Version::Jaas).await;
    for (name, is_valid) in [
        ("127.0.0.1", true),
        ("localhost", true),
        (SERVER_NAME, false),
    ] {
        assert_eq!(tls(&simulator, name).await.is_ok(), is_valid, "{name}");
    }
}

#[tokio::test]
async fn a_chosen_name_replaces_those_in_the_certificate() {
    for &version in Version::ALL {
        let options = Options::default()
            .version(version)
            .certificate_name("other.test");
        let simulator = Simulator::start(options).await.unwrap();
        for name in ["other.test", "127.0.0.1", SERVER_NAME] {
            assert_eq!(tls(&simulator, name).await.is_ok(), name == "other.test");
        }
    }
}

#[tokio::test]
async fn jaas_has_two_words_for_a_superuser() {
    let simulator = seeded(Version::Jaas, "service_accounts: { team: {} }").await;
    for (id, at_login, when_asked) in [
        (CLIENT_ID, "administrator", "superuser"),
        ("team", "", "login"),
    ] {
        let mut client = Client::connect(&simulator).await;
        let reply = client.login_as_client(id).await;
        assert_eq!(
            reply["response"]["user-info"]["controller-access"],
            at_login
        );
        let tag = format!("user-{id}@serviceaccount");
        let own = client.about("Controller.GetControllerAccess", &tag).await;
        assert_eq!(own["result"]["access"], when_asked);
    }
}

#[tokio::test]
async fn jaas_rewrites_a_client_id_after_it_checks_the_secret() {
    let simulator = seeded(Version::Jaas, "service_accounts: { my_ci: {} }").await;
    let mut client = Client::connect(&simulator).await;
    let refusal = client.login_as_client("my-cif18dc0").await;
    assert_eq!(refusal["error-code"], "unauthorized access");
    let reply = client.login_as_client("my_ci").await;
    assert_eq!(
        reply["response"]["user-info"]["identity"],
        "user-my-cif18dc0@serviceaccount"
    );
}
