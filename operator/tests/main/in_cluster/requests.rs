//! A request, from its grant to its end.

use jiff::Timestamp;
use regrant_testcontainers::postgres::Server;
use rustix::process::Signal;
use serde_json::json;

use super::operator::{Operator, eventually};
use super::site::{POLICY, SHOP, Site};

const INCIDENT: &str = "accessrequest/incident";
const REMOVE_FINALIZER: &str =
    r#"patch accessrequest/incident --type=merge --patch={"metadata":{"finalizers":null}}"#;

/// Gives bob the role and an open connection that uses it.
fn grant(site: &Site, duration: &str) -> Timestamp {
    site.ask("incident", json!({ "duration": duration }));
    let status = site.wait_for(INCIDENT, "Active");
    assert_eq!(status.true_conditions(), ["Ready"]);
    assert!(site.can_read_orders("bob"));
    site.connect_bob_as_oncall();
    status.text("/expiresAt").parse().unwrap()
}

#[track_caller]
fn assert_bob_has_nothing(site: &Site) {
    assert!(!site.can_read_orders("bob"));
    assert!(!site.is_bob_connected());
}

fn kill(mut operator: Operator) {
    operator.signal(Signal::KILL);
    assert_eq!(operator.wait_for_exit(), None);
}

#[test]
fn it_is_granted_and_ends_on_time_with_its_connections() {
    let site = Site::new("request");
    let mut operator = site.start_applying();
    let expires = grant(&site, "20s");
    let table = site.kubectl("get accessrequests");
    let words = Vec::from_iter(table.split_whitespace()).join(" ");
    let row = format!("incident bob oncall shop app Active {expires}");
    assert!(words.contains(&row), "{table}");

    site.wait_for(INCIDENT, "Ended").assert_says("time is up");
    assert!(Timestamp::now() >= expires);
    assert_bob_has_nothing(&site);
    site.wait_for_event(INCIDENT, "bob has left oncall");
    site.wait_for(SHOP, "InSync");

    // Neither needs an operator any more in order to go.
    eventually(|| match site.kubectl("get regrant --output json") {
        all if all.contains("regrant.dev/end-access") => Err(all),
        _ => Ok(()),
    });
    operator.stop();
    assert!(operator.records().contains("request incident: An incident"));

    // Nor does a restart bring it back, or end bob's later connections.
    let mut operator = site.start_operator();
    assert_eq!(site.run_now(SHOP).reason(), "InSync");
    operator.stop();
    assert_eq!(operator.records(), "");
}

#[test]
fn it_outlasts_a_restart_and_still_ends_on_time() {
    let site = Site::new("restart");
    let mut first = site.start_applying();
    let expires = grant(&site, "30s");
    first.stop();

    let second = site.start_operator();
    assert_eq!(site.run_now(SHOP).reason(), "InSync");
    let has_access = site.can_read_orders("bob") && site.is_bob_connected();
    assert!(has_access || Timestamp::now() >= expires);

    site.wait_for(INCIDENT, "Ended");
    assert_bob_has_nothing(&site);
    assert_eq!(second.records().lines().count(), 1, "it left no gap");
}

#[test]
fn it_ends_after_a_crash_although_the_policy_was_broken_and_suspended_meanwhile() {
    let site = Site::new("crash");
    let operator = site.start_applying();
    grant(&site, "20s");
    kill(operator);
    site.set_policy("shop", json!({ "policy": "version: [", "suspend": true }));
    assert!(site.is_bob_connected());

    let _operator = site.start_operator();
    site.wait_for(INCIDENT, "Ended");
    assert_bob_has_nothing(&site);
    assert!(site.can_read_orders("oncall"));
}

#[test]
fn deleting_it_ends_it_early_even_while_no_operator_runs() {
    let site = Site::new("withdraw");
    let mut operator = site.start_applying();
    grant(&site, "2h");
    site.kubectl("delete accessrequest incident --as=bob --timeout=90s");
    assert_bob_has_nothing(&site);

    grant(&site, "2h");
    operator.stop();
    site.kubectl("delete accessrequest incident --as=bob --wait=false");
    assert_eq!(site.get(INCIDENT)["status"]["phase"], "Active");
    let _operator = site.start_operator();
    site.kubectl("wait accessrequest/incident --for=delete --timeout=90s");
    assert_bob_has_nothing(&site);
}

#[test]
fn it_ends_when_it_is_removed_by_force() {
    let site = Site::new("force");
    let operator = site.start_applying();
    grant(&site, "2h");
    site.set_policy("shop", json!({ "mode": "observe" }));
    site.wait_for(SHOP, "InSync");

    // The operator would put the finalizer back.
    operator.signal(Signal::STOP);
    site.kubectl(REMOVE_FINALIZER);
    site.kubectl("delete accessrequest incident --wait=false");
    operator.signal(Signal::CONT);
    site.wait_for_rows(
        "SELECT count(*) FROM pg_stat_activity WHERE usename = 'bob'",
        "0",
    );
    assert_bob_has_nothing(&site);
}

#[test]
fn deleting_the_policy_ends_its_requests_and_nothing_else() {
    let site = Site::new("delete-policy");
    let _operator = site.start_applying();
    grant(&site, "2h");
    site.kubectl("delete secret shop-admin");
    site.kubectl("delete accesspolicy shop --timeout=90s");
    assert_bob_has_nothing(&site);
    assert!(site.can_read_orders("oncall"));
    site.wait_for(INCIDENT, "Ended");
}

#[test]
fn it_is_not_said_to_have_ended_while_its_server_cannot_be_reached() {
    let site = Site::new("unreachable-end");
    let operator = site.start_applying();
    grant(&site, "2h");
    let wrong = site.server.url("nobody", "wrong", "postgres");
    site.set_secret("shop-admin", json!({ "DATABASE_URL": wrong }));
    site.wait_for(SHOP, "Unreachable");

    site.kubectl("delete accessrequest incident --as=bob --wait=false");
    let status = site.wait_for(INCIDENT, "Ending");
    assert_eq!(status.true_conditions(), ["Reconciling"]);
    site.wait_for_status(SHOP, |status| status.0["overdueExpiries"] == 1);
    site.wait_for_event(SHOP, "RemovalFailed");
    let overdue = "regrant_overdue_expiries{target=\"unreachable-end/shop/app\"} 1";
    assert!(operator.get("/metrics").contains(overdue));

    site.set_secret("shop-admin", json!({ "DATABASE_URL": site.url() }));
    site.kubectl("wait accessrequest/incident --for=delete --timeout=90s");
    assert_bob_has_nothing(&site);
}

#[test]
fn an_admin_can_give_up_on_one_whose_server_has_been_replaced() {
    let site = Site::new("replaced");
    let _operator = site.start_applying();
    grant(&site, "2h");
    let other = Server::start().unwrap();
    let setup = "CREATE TABLE orders (); CREATE ROLE bob";
    other.psql("postgres", setup).unwrap();
    let url = other.admin_url("postgres");
    site.set_secret("shop-admin", json!({ "DATABASE_URL": url }));
    site.wait_for_status(SHOP, |_| {
        other
            .psql("postgres", "SELECT to_regrole('oncall')")
            .unwrap()
            == "oncall"
    });

    site.kubectl("delete accessrequest incident --as=bob --wait=false");
    site.wait_for(INCIDENT, "Ending").assert_says("by hand");
    site.wait_for(SHOP, "EndingAccess");
    site.kubectl(REMOVE_FINALIZER);
    site.wait_for(SHOP, "InSync");
}

#[test]
fn what_the_policy_does_not_allow_is_denied_and_holds_nothing_up() {
    let site = Site::new("denied");
    let _operator = site.start_applying();
    let cases = [
        ("stranger", json!({ "person": "ann" }), "not among those"),
        ("greedy", json!({ "duration": "5h" }), "at most 4h"),
        ("root", json!({ "role": "postgres" }), "not `requestable`"),
        ("lost", json!({ "target": "other" }), "no target `other`"),
    ];
    for (name, spec, why) in cases {
        site.ask(name, spec);
        let status = site.wait_for(&format!("accessrequest/{name}"), "Denied");
        assert_eq!(status.assert_says(why).true_conditions(), ["Stalled"]);
    }
    site.ask("forever", json!({ "duration": "9999d" }));
    site.wait_for("accessrequest/forever", "Ended")
        .assert_says("366d");
    for duration in ["2", "2 hours", "0h", "1.5h", "-2h", ""] {
        let refused = site.try_ask("typo", json!({ "duration": duration }));
        let message = refused.unwrap_err().to_string();
        assert!(message.contains("whole units"), "{message}");
    }
    let longer = r#"patch accessrequest/greedy --type=merge -p={"spec":{"duration":"3h"}}"#;
    let message = site.try_kubectl(longer).unwrap_err().to_string();
    assert!(message.contains("cannot be changed"), "{message}");

    assert_eq!(site.run_now(SHOP).reason(), "InSync");
    assert!(!site.can_read_orders("bob") && !site.can_read_orders("ann"));
    site.kubectl("delete accessrequests --all --timeout=90s");
}

#[test]
fn it_waits_for_its_policy_and_ends_when_that_stops_allowing_it() {
    let site = Site::new("orphan");
    let _operator = site.start_operator();
    site.ask("incident", json!({}));
    site.wait_for(INCIDENT, "Waiting")
        .assert_says("no AccessPolicy `shop`");

    site.set_policy("shop", json!({ "mode": "apply" }));
    site.wait_for(INCIDENT, "Active");
    site.connect_bob_as_oncall();

    let only_ann = POLICY.replace("[bob]", "[ann]");
    site.set_policy("shop", json!({ "mode": "apply", "policy": only_ann }));
    site.wait_for(INCIDENT, "Ended")
        .assert_says("no longer allows it");
    assert_bob_has_nothing(&site);
}
