//! Several policies, namespaces and operators.

use regrant_testcontainers::kubernetes::Cluster;
use regrant_testcontainers::postgres::Server;
use serde_json::json;

use super::operator::Operator;
use super::release::Release;
use super::site::{POLICY, SHOP, Site};

const RIVAL: &str = "accesspolicy/rival";

#[test]
fn two_policies_that_would_undo_each_other_both_stall_and_say_why() {
    let site = Site::new("conflict");
    let with_ann = POLICY.replace("members: []", "members: [ann]");
    site.set_policy("shop", json!({ "mode": "apply" }));
    site.set_policy("rival", json!({ "mode": "apply", "policy": with_ann }));
    let mut operator = site.start_operator();

    for (resource, other) in [(SHOP, "conflict/rival"), (RIVAL, "conflict/shop")] {
        let status = site.wait_for(resource, "Conflict");
        status.assert_says(other).assert_says("oncall");
        assert_eq!(status.true_conditions(), ["Stalled"]);
    }
    assert_eq!(operator.records(), "");

    site.kubectl("delete accesspolicy rival");
    site.wait_for(SHOP, "InSync");

    // One that is in sync is stalled by a rival that comes later.
    site.set_policy("rival", json!({ "mode": "apply", "policy": with_ann }));
    site.wait_for(RIVAL, "Conflict");
    site.wait_for(SHOP, "Conflict");
    operator.stop();
    assert!(!site.can_read_orders("ann"));
}

/// Each is left to choose its Lease, which the chart's account may not.
fn start_share(site: &Site, selector: &str) -> Operator {
    let namespace = &site.release.name;
    let arguments = [
        "run".to_owned(),
        format!("--namespace={namespace}"),
        format!("--lease-namespace={namespace}"),
        format!("--selector={selector}"),
    ];
    Operator::start(site.release.cluster.kubeconfig(), &arguments, &[])
}

#[test]
fn each_share_leads_on_its_own_and_takes_over_a_policy_with_its_requests() {
    let site = Site::new("shares");
    let mut eu = start_share(&site, "share=eu");
    let mut rest = start_share(&site, "share!=eu");
    eu.wait_for_log("leading");
    rest.wait_for_log("leading");

    site.set_policy("shop", json!({ "mode": "apply" }));
    site.ask("incident", json!({}));
    site.wait_for("accessrequest/incident", "Active");
    assert!(!eu.log().contains("shares/shop"));

    site.kubectl("label accesspolicy shop share=eu");
    eu.wait_for_log("in_sync");
    assert!(site.can_read_orders("bob"));
    let applies_before = rest.records();
    site.kubectl("delete accessrequest incident --timeout=90s");
    assert!(!site.can_read_orders("bob"));
    eu.stop();
    rest.stop();
    assert_eq!(eu.records().lines().count(), 1);
    assert_eq!(rest.records(), applies_before);
}

#[test]
fn every_namespace_is_watched_and_each_keeps_its_secrets_and_requests() {
    let cluster = Cluster::start().unwrap();
    let release = Release::install_on(&cluster, "regrant", &["listen.host=127.0.0.1"]);
    release.wait_for_admission();
    let site = Site::with_release(release);
    let _operator = site.start_applying();

    cluster.kubectl(&["create", "namespace", "other"]).unwrap();
    let other = Release {
        cluster: &cluster,
        name: "other".to_owned(),
    };
    let other = Site {
        release: other,
        server: Server::start().unwrap(),
    };
    other.kubectl("create rolebinding bob --clusterrole=regrant-requester --user=bob");
    other.ask("incident", json!({}));
    other
        .wait_for("accessrequest/incident", "Waiting")
        .assert_says("no AccessPolicy");
    other.set_policy("shop", json!({ "mode": "apply" }));
    other
        .wait_for(SHOP, "SecretUnavailable")
        .assert_says("no Secret `shop-admin`");
    assert_eq!(site.run_now(SHOP).reason(), "InSync");
    assert!(!site.can_read_orders("bob"));
}
