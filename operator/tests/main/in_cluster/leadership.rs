//! One process acts at a time.

use regrant_testcontainers::proxy::Proxy;
use rustix::process::Signal;
use serde_json::json;

use super::operator::Operator;
use super::site::{REVOKE, SHOP, Site};

fn holder(site: &Site) -> String {
    site.kubectl("get leases --output=jsonpath={.items[*].spec.holderIdentity}")
}

#[test]
fn a_standby_does_nothing_until_the_leader_lets_go() {
    // Only a release can hand over so long a Lease within the test.
    let site = Site::with_values("standby", &["leaseDuration=1h"]);
    let mut leader = site.start_applying();
    let standby = site.start_operator();
    standby.wait_for_log("standing by");
    assert!(standby.get("/healthz").contains("200 OK"));
    site.sql(REVOKE);
    site.run_now(SHOP);
    assert!(!standby.log().contains("standby/shop"));
    assert_eq!(holder(&site), leader.wait_for_log("leading")["identity"]);

    leader.stop();
    assert_eq!(standby.wait_for_log("leading")["identity"], holder(&site));
    site.sql(REVOKE);
    site.run_now(SHOP);
    assert!(site.can_read_orders("oncall"));
}

#[test]
fn a_leader_whose_lease_is_taken_exits_and_leaves_it() {
    let site = Site::new("lease-taken");
    let mut leader = site.start_applying();
    let theft = json!({ "spec": { "holderIdentity": "another" } });
    site.kubectl(&format!(
        "patch lease lease-taken-operator --type=merge --patch={theft}"
    ));
    assert_eq!(leader.wait_for_exit(), Some(1));
    leader.wait_for_log("another process has taken it");
    assert_eq!(holder(&site), "another");
}

#[test]
fn a_leader_that_is_cut_off_exits_before_the_standby_starts() {
    let site = Site::new("lease-cut");
    let cluster = site.release.cluster;
    let proxy = Proxy::start(cluster.port()).unwrap();
    let kubeconfig = cluster.kubeconfig_via(proxy.port()).unwrap();
    let mut leader = Operator::start(&kubeconfig, &site.arguments(), &[]);
    site.set_policy("shop", json!({ "mode": "apply" }));
    site.ask("incident", json!({}));
    site.wait_for("accessrequest/incident", "Active");
    let standby = site.start_operator();
    standby.wait_for_log("standing by");

    // The port stays ours, and nothing gets through.
    proxy.set_latency(std::time::Duration::from_secs(3600));
    assert_eq!(leader.wait_for_exit(), Some(1));
    let gave_up = leader.wait_for_log("could not be renewed");
    let took_over = standby.wait_for_log("leading");
    assert!(gave_up["timestamp"].as_str().unwrap() < took_over["timestamp"].as_str().unwrap());

    site.kubectl("delete accessrequest incident --timeout=90s");
    assert!(!site.can_read_orders("bob"));
}

#[test]
fn a_leader_that_was_frozen_does_not_act_on_its_old_policy() {
    let site = Site::new("lease-frozen");
    let mut frozen = site.start_operator();
    site.set_policy("shop", json!({ "mode": "apply", "interval": "5s" }));
    site.wait_for(SHOP, "InSync");
    frozen.signal(Signal::STOP);

    let _successor = site.start_operator();
    site.set_policy("shop", json!({ "mode": "observe" }));
    site.wait_for(SHOP, "InSync");
    site.sql(REVOKE);
    frozen.signal(Signal::CONT);
    assert_eq!(frozen.wait_for_exit(), Some(1));
    assert!(!site.can_read_orders("oncall"));
}

#[test]
fn it_says_at_once_what_it_lacks() {
    let site = Site::new("lacks");
    let cases = [
        ("--namespace=lacks", "--namespace=default", "forbidden"),
        ("--namespace=lacks", "--selector=a in b", "--selector"),
        (
            "--lease-name=lacks-operator",
            "--lease-name=other",
            "--lease-name",
        ),
    ];
    for (old, new, expected) in cases {
        let arguments = Vec::from_iter(site.arguments().iter().map(|it| it.replace(old, new)));
        let mut operator = Operator::start(&site.release.kubeconfig(), &arguments, &[]);
        assert_eq!(operator.wait_for_exit(), Some(1));
        operator.wait_for_log(expected);
    }
}
