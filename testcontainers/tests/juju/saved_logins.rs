//! Logging in from the files that `juju login` leaves.

use std::fs;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use regrant_testcontainers::juju::{Error, Object, Simulator, Version};
use serde_json::{Value, json};
use tempfile::tempdir;

use super::client::{Client, JUJU, seeded, start};

/// A file of the client's. YAML's parser reads the JSON ones too.
fn read(folder: &Path, name: &str) -> Value {
    serde_saphyr::from_str(&fs::read_to_string(folder.join(name)).unwrap()).unwrap()
}

/// A macaroon and its discharge, from a newly saved cookie.
fn macaroons(simulator: &Simulator, user: &str) -> Value {
    let folder = tempdir().unwrap();
    simulator.save_login(folder.path(), "sim", user).unwrap();
    let jar = read(folder.path(), "cookies/sim.json");
    let bytes = BASE64_STANDARD
        .decode(jar[0]["Value"].as_str().unwrap())
        .unwrap();
    serde_json::from_slice(&bytes).unwrap()
}

async fn login(simulator: &Simulator, tag: &str, macaroons: &Value) -> Value {
    let params =
        json!({"auth-tag": tag, "credentials": "", "macaroons": [macaroons], "bakery-version": 3});
    Client::connect(simulator).await.login(params).await
}

fn is_discharge(reply: &Value) -> bool {
    reply["response"]["discharge-required"].is_object()
}

#[tokio::test]
async fn the_files_describe_each_controller_and_hold_no_password() {
    let folder = tempdir().unwrap();
    let jaas = start(Version::Jaas).await;
    let juju = start(Version::V3_6).await;
    jaas.save_login(folder.path(), "jaas", "alice@example.com")
        .unwrap();
    juju.save_login(folder.path(), "prod", "bob").unwrap();

    let file = read(folder.path(), "controllers.yaml");
    assert_eq!(file["current-controller"], "prod");
    assert_eq!(file["controllers"]["jaas"]["oidc-login"], true);
    assert_eq!(file["controllers"]["jaas"]["ca-cert"], jaas.ca_pem());
    let prod = &file["controllers"]["prod"];
    assert_eq!(prod["api-endpoints"], json!([juju.address().to_string()]));
    assert_eq!(
        read(folder.path(), "accounts.yaml")["controllers"]["prod"],
        json!({"user": "bob", "last-known-access": "login"})
    );
    let cookie = &read(folder.path(), "cookies/prod.json")[0];
    assert!(cookie["Name"].as_str().unwrap().starts_with("macaroon-"));
    assert_eq!(cookie["Domain"], prod["uuid"]);

    for (name, user) in [("prod", "nobody"), ("a/b", "bob")] {
        assert!(matches!(
            juju.save_login(folder.path(), name, user),
            Err(Error::Login(_))
        ));
    }
}

#[tokio::test]
async fn a_local_macaroon_needs_its_tag_and_discharge_and_expires() {
    for version in JUJU {
        let simulator = start(version).await;
        let bob = macaroons(&simulator, "bob");
        let reply = login(&simulator, "user-bob", &bob).await;
        assert_eq!(reply["response"]["user-info"]["identity"], "user-bob");
        assert!(is_discharge(&login(&simulator, "", &bob).await));
        assert!(is_discharge(
            &login(&simulator, "user-bob", &json!([bob[0]])).await
        ));
        assert_eq!(
            login(&simulator, "user-admin", &bob).await["error"],
            "permission denied"
        );
        simulator.expire_logins();
        assert!(is_discharge(&login(&simulator, "user-bob", &bob).await));
    }
}

#[tokio::test]
async fn an_external_macaroon_needs_login_access_and_no_tag() {
    let simulator = start(Version::V3_6).await;
    let eve = macaroons(&simulator, "eve@example.com");
    assert_eq!(
        login(&simulator, "", &eve).await["error"],
        "permission denied"
    );
    simulator
        .set_level("everyone@external", &Object::Controller, Some("login"))
        .unwrap();
    let reply = login(&simulator, "", &eve).await;
    assert_eq!(
        reply["response"]["user-info"]["identity"],
        "user-eve@example.com"
    );
    assert!(is_discharge(
        &login(&simulator, "user-eve@example.com", &eve).await
    ));
}

#[tokio::test]
async fn a_macaroon_does_not_help_a_disabled_user_or_on_another_controller() {
    let seed = "users: { off: { disabled: true } }";
    let simulator = seeded(Version::V3_6, seed).await;
    let off = macaroons(&simulator, "off");
    assert_eq!(
        login(&simulator, "user-off", &off).await["error"],
        "invalid entity name or password"
    );
    let other = seeded(Version::V3_6, seed).await;
    macaroons(&other, "off");
    assert!(is_discharge(&login(&other, "user-off", &off).await));
}

#[tokio::test]
async fn a_session_token_logs_in_under_the_rewritten_address_until_it_expires() {
    let simulator = seeded(
        Version::Jaas,
        "users: { john_doe@example.com: { access: superuser } }",
    )
    .await;
    let folder = tempdir().unwrap();
    simulator
        .save_login(folder.path(), "sim", "john_doe@example.com")
        .unwrap();
    let accounts = read(folder.path(), "accounts.yaml");
    let params = json!({"session-token": accounts["controllers"]["sim"]["access-token"]});
    let method = "Admin.LoginWithSessionToken";

    let mut client = Client::connect(&simulator).await;
    let reply = client.call_version(method, 4, params.clone()).await;
    let user = &reply["response"]["user-info"];
    assert_eq!(user["identity"], "user-john-doe833295@example.com");
    assert_eq!(user["controller-access"], "administrator");

    simulator.expire_logins();
    let mut client = Client::connect(&simulator).await;
    assert_eq!(
        client.call_version(method, 4, params).await["error-code"],
        "session token invalid"
    );
}
