//! A model's endpoint, and the SSH keys that it lists.

use regrant_testcontainers::juju::{CLIENT_ID, Object, PASSWORD, Simulator, Version};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use super::client::{Client, JUJU, seeded};

const KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA bob@laptop";
const FINGERPRINT: &str = "3d:52:38:ce:ff:94:f5:d7:81:a4:a4:f9:2b:4f:fe:a0 (bob@laptop)";
const LIST: &str = "KeyManager.ListKeys";
const MODEL: &str = "bob/prod";

async fn with_keys(version: Version) -> Simulator {
    let seed = format!(
        "users: {{ bob: {{}}, carol: {{}} }}
models: {{ {MODEL}: {{ ssh_keys: [ssh-rsa AAAA juju-client-key, {KEY}] }} }}"
    );
    seeded(version, &seed).await
}

fn url(simulator: &Simulator) -> String {
    let uuid = simulator.uuid(&Object::model(MODEL)).unwrap();
    format!("wss://juju-apiserver/model/{uuid}/api")
}

fn password_of(user: &str) -> Value {
    json!({"auth-tag": format!("user-{user}"), "credentials": PASSWORD})
}

fn fingerprints_of(user: &str) -> Value {
    json!({"entities": {"entities": [{"tag": user}]}, "mode": false})
}

#[tokio::test]
async fn keys_are_the_models_before_4_0_and_the_callers_in_it() {
    for version in JUJU {
        let simulator = with_keys(version).await;
        let mut admin = Client::dial(&simulator, url(&simulator)).await;
        admin.login(password_of("admin")).await;
        let expected = match version {
            Version::V4_0 => Value::Null,
            _ => json!([FINGERPRINT]),
        };
        for name in ["bob", "nobody"] {
            assert_eq!(
                admin.results(LIST, fingerprints_of(name)).await,
                json!([{"result": expected}])
            );
        }

        let mut bob = Client::dial(&simulator, url(&simulator)).await;
        bob.login(password_of("bob")).await;
        let mut whole_keys = fingerprints_of("carol");
        whole_keys["mode"] = true.into();
        assert_eq!(
            bob.results(LIST, whole_keys).await,
            json!([{"result": [KEY]}])
        );
    }
}

#[tokio::test]
async fn each_endpoint_serves_only_its_own_facades() {
    let simulator = with_keys(Version::V3_6).await;
    let mut controller = Client::user(&simulator, "admin").await;
    let reply = controller
        .call_version(LIST, 1, fingerprints_of("bob"))
        .await;
    assert_eq!(reply["error-code"], "not supported");

    let mut model = Client::dial(&simulator, url(&simulator)).await;
    let reply = model.call_version(LIST, 1, fingerprints_of("bob")).await;
    assert_eq!(reply["error"], "not logged in");
    model.login(password_of("admin")).await;
    let reply = model.call_version("Cloud.Clouds", 7, json!(null)).await;
    assert_eq!(reply["error-code"], "not supported");
}

#[tokio::test]
async fn a_login_needs_access_to_a_model_that_exists() {
    let simulator = with_keys(Version::V3_6).await;
    let mut client = Client::dial(&simulator, url(&simulator)).await;
    assert_eq!(
        client.login(password_of("carol")).await["error"],
        "permission denied"
    );
    simulator.destroy(&Object::model(MODEL)).unwrap();
    assert_eq!(
        client.login(password_of("admin")).await["error-code"],
        "model not found"
    );
}

#[tokio::test]
async fn jaas_needs_the_version_header_and_the_backing_controller() {
    let simulator = with_keys(Version::Jaas).await;
    let mut bare = Client::dial(&simulator, url(&simulator)).await;
    assert_eq!(
        bare.login_as_client(CLIENT_ID).await["error-code"],
        "not supported"
    );

    let mut request = url(&simulator).into_client_request().unwrap();
    request
        .headers_mut()
        .insert("X-Juju-ClientVersion", "3.6.14".parse().unwrap());
    let mut client = Client::dial(&simulator, request).await;
    client.login_as_client(CLIENT_ID).await;
    assert_eq!(
        client.results(LIST, fingerprints_of("bob")).await,
        json!([{"result": [FINGERPRINT]}])
    );
    simulator.set_down("default", true).unwrap();
    assert_eq!(
        client.call(LIST, fingerprints_of("bob")).await["error-code"],
        "connection failed"
    );
}
