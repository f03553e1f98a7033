//! Juju's own Python client against the simulator. It shares no code with regrant, so it shows that
//! the simulator's replies, and the login that it saves, are ones that a real client understands.

use regrant_testcontainers::juju::{ADMIN, Object, Options, PASSWORD, Simulator, Version};
use regrant_testcontainers::python;
use serde_json::{Value, json};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/python_juju.py");

#[tokio::test]
async fn the_official_client_logs_in_by_password_and_by_cookie() {
    let options = Options::default().version(Version::V3_6);
    let simulator = Simulator::start(options).await.unwrap();

    // It gets no proxy, controller or cookie of whoever runs the test.
    let home = tempfile::tempdir().unwrap();
    let juju_data = home.path().join("juju");
    simulator.save_login(&juju_data, "sim", ADMIN).unwrap();
    let mut client = python::command(SCRIPT).unwrap();
    client
        .arg(PASSWORD)
        .env_clear()
        .env("HOME", home.path())
        .env("JUJU_DATA", &juju_data);

    let seen: Value = python::run(&mut client).unwrap();
    let expected = json!({
        "model": {"admin": "admin", "carol": "write", "dave": "write"},
        "offer": {
            "admin": "admin",
            "alice": "admin",
            "bob": "consume",
            "dave": "read",
            "everyone@external": "read",
        },
        "users": ["admin", "alice", "bob", "carol", "dave", "erin"],
    });
    assert_eq!(seen, expected);
    assert_eq!(
        simulator.level("bob", &Object::Controller),
        Some("superuser")
    );
    let offer = Object::offer("admin/default.hosted-mysql");
    assert_eq!(simulator.level("erin", &offer), Some("consume"));
    assert!(simulator.has_password("erin", "second"));

    let mut logins = simulator.calls();
    logins.retain(|call| call.method == "Login");
    assert_eq!(logins.first().unwrap().params["credentials"], PASSWORD);
    let by_cookie = &logins.last().unwrap().params;
    assert!(by_cookie["credentials"].is_null() && by_cookie["macaroons"][0].is_array());
}
