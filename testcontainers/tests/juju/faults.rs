//! Injected faults, latency and the log of calls.

use std::time::Duration;

use regrant_testcontainers::juju::{Fault, Object, Options, PASSWORD, Simulator, Version};
use serde_json::{Value, json};

use super::client::{Client, item, start};

const MODIFY: &str = "Controller.ModifyControllerAccess";

fn promotion() -> Value {
    json!({"changes": [item("grant bob superuser")]})
}

#[tokio::test]
async fn a_cut_comes_before_or_after_the_effect() {
    for (fault, level) in [(Fault::CutBefore, "login"), (Fault::CutAfter, "superuser")] {
        let simulator = start(Version::V3_6).await;
        simulator.inject(2, fault);
        let mut client = Client::user(&simulator, "admin").await;
        client.ok("Pinger.Ping", json!(null)).await;
        client.send(MODIFY, 12, promotion()).await;
        assert_eq!(client.receive().await, None);
        assert_eq!(simulator.level("bob", &Object::Controller), Some(level));
    }
}

#[tokio::test]
async fn a_stalled_request_is_overtaken() {
    for fault in [Fault::NeverAnswer, Fault::Delay(Duration::from_secs(3600))] {
        let simulator = start(Version::V3_6).await;
        let mut client = Client::user(&simulator, "admin").await;
        simulator.inject(1, fault);
        client.send(MODIFY, 12, promotion()).await;
        assert_eq!(
            client
                .about("Controller.GetControllerAccess", "user-bob")
                .await["result"]["access"],
            "login"
        );
    }
}

#[tokio::test]
async fn a_delayed_request_is_carried_out_in_the_end() {
    let simulator = start(Version::V3_6).await;
    simulator.inject_on(
        "ModifyControllerAccess",
        1,
        Fault::Delay(Duration::from_millis(1)),
    );
    Client::user(&simulator, "admin")
        .await
        .ok(MODIFY, promotion())
        .await;
    assert_eq!(
        simulator.level("bob", &Object::Controller),
        Some("superuser")
    );
}

#[tokio::test]
async fn success_without_effect_happens_once() {
    let simulator = start(Version::V3_6).await;
    simulator.inject_on("ModifyControllerAccess", 1, Fault::SucceedWithoutEffect);
    let mut client = Client::user(&simulator, "admin").await;
    for level in ["login", "superuser"] {
        assert_eq!(client.results(MODIFY, promotion()).await, json!([{}]));
        assert_eq!(simulator.level("bob", &Object::Controller), Some(level));
    }
}

#[tokio::test]
async fn a_discharge_waits_for_a_login() {
    let simulator = start(Version::V3_6).await;
    let mut first = Client::user(&simulator, "admin").await;
    simulator.inject(1, Fault::DemandDischarge);
    assert_eq!(first.results(MODIFY, promotion()).await, json!([{}]));
    let reply = Client::connect(&simulator)
        .await
        .login(json!({"auth-tag": "user-admin", "credentials": PASSWORD}))
        .await;
    assert!(reply["response"]["discharge-required"].is_object());
    assert_eq!(simulator.logins(), 1);
}

#[tokio::test]
async fn calls_are_logged_until_reset() {
    let simulator = start(Version::V3_6).await;
    simulator.inject(1, Fault::CutBefore);
    simulator.clear_faults();
    let mut client = Client::user(&simulator, "admin").await;
    simulator.reset_calls();
    client.ok(MODIFY, promotion()).await;
    let [call] = &simulator.calls()[..] else {
        panic!("expected one call")
    };
    assert_eq!(
        (&*call.facade, call.version, &*call.method),
        ("Controller", 12, "ModifyControllerAccess")
    );
    assert_eq!((&call.params, simulator.logins()), (&promotion(), 0));
}

/// With an hour's latency the second call could not take effect if it waited for the first reply.
#[tokio::test]
async fn latency_does_not_serialise_requests() {
    let simulator = Simulator::start(Options::default().latency(Duration::from_secs(3600)))
        .await
        .unwrap();
    let mut client = Client::connect(&simulator).await;
    client
        .send(
            "Admin.Login",
            3,
            json!({"auth-tag": "user-admin", "credentials": PASSWORD}),
        )
        .await;
    simulator.inject_on("ModifyControllerAccess", 1, Fault::CutAfter);
    client.send(MODIFY, 12, promotion()).await;
    assert_eq!(client.receive().await, None);
    assert_eq!(
        simulator.level("bob", &Object::Controller),
        Some("superuser")
    );
}

#[tokio::test]
async fn a_chosen_error_fails_one_call_with_no_effect() {
    let simulator = start(Version::V3_6).await;
    let mut client = Client::user(&simulator, "admin").await;
    simulator.inject(
        1,
        Fault::Fail {
            code: "try again",
            message: "busy",
        },
    );
    let reply = client.call(MODIFY, promotion()).await;
    assert_eq!(
        [&reply["error-code"], &reply["error"]],
        ["try again", "busy"]
    );
    assert_eq!(simulator.level("bob", &Object::Controller), Some("login"));
    assert_eq!(client.results(MODIFY, promotion()).await, json!([{}]));
}
