//! observe, approve and apply, and what a policy's status says in each.

use serde_json::json;

use super::operator::{Operator, eventually};
use super::site::{POLICY, REVOKE, SHOP, Site, Status};

#[test]
fn by_default_it_reports_drift_and_changes_nothing() {
    let site = Site::new("observe");
    site.sql(r"SELECT format('CREATE TABLE t%s ()', n) FROM generate_series(0, 500) n \gexec");
    let mut operator = site.start_operator();
    let every_table = POLICY.replace("public.orders", "public.*");
    site.set_policy("shop", json!({ "policy": every_table }));

    let status = site.wait_for(SHOP, "Drifted");
    assert!(status.true_conditions().is_empty());
    assert_eq!(status.0["pendingChanges"], 503);
    assert_eq!(status.0["violations"], 0);
    assert_eq!(status.0["firstChanges"].as_array().unwrap().len(), 20);
    assert!(status.text("/firstChanges/0").contains("oncall"));
    assert!(status.0.to_string().len() < 8_000, "{}", status.0);
    site.wait_for_event(SHOP, "503 changes");

    let table = site.kubectl("get accesspolicies");
    let words = Vec::from_iter(table.split_whitespace()).join(" ");
    let start =
        "NAME MODE READY REASON PENDING VIOLATIONS LAST RUN AGE shop observe False Drifted 503 0";
    assert!(words.starts_with(start), "{table}");
    let metrics = operator.get("/metrics");
    let series = "regrant_pending_changes{target=\"observe/shop/app\"} 503";
    assert!(metrics.contains(series), "{metrics}");

    site.ask("incident", json!({}));
    let waiting = site.wait_for("accessrequest/incident", "Waiting");
    waiting.assert_says("only observed");
    operator.stop();
    assert_eq!(operator.records(), "");
    assert_eq!(site.sql("SELECT to_regrole('oncall')"), "");
}

#[test]
fn apply_mends_drift_until_it_is_suspended_and_a_deletion_leaves_the_server_alone() {
    let site = Site::new("apply");
    let mut operator = site.start_operator();
    site.set_policy("shop", json!({ "mode": "apply", "interval": "1s" }));
    let status = site.wait_for(SHOP, "InSync");
    assert_eq!(status.true_conditions(), ["Ready"]);
    assert_eq!(status.0["pendingChanges"], 0);
    assert!(site.can_read_orders("oncall"));
    site.wait_for_event(SHOP, "app: made 2 changes");

    site.sql(REVOKE);
    site.wait_for_rows(
        "SELECT has_table_privilege('oncall', 'orders', 'SELECT')",
        "t",
    );

    site.set_policy("shop", json!({ "mode": "apply", "suspend": true }));
    site.wait_for(SHOP, "Suspended");
    site.sql(REVOKE);
    let status = site.run_now(SHOP);
    assert!(status.true_conditions().is_empty());
    assert!(status.0["pendingChanges"].is_null());
    assert!(!site.can_read_orders("oncall"));

    site.set_policy("shop", json!({ "mode": "apply" }));
    site.kubectl("wait accesspolicy/shop --for=condition=Ready --timeout=90s");
    assert!(site.can_read_orders("oncall"));

    site.kubectl("delete accesspolicy shop");
    eventually(|| match operator.get("/metrics") {
        page if page.contains("apply/shop") => Err(page),
        _ => Ok(()),
    });
    operator.stop();
    assert!(site.can_read_orders("oncall"));
    assert_eq!(operator.records().lines().count(), 3);
    assert!(operator.records().contains("apply/shop"));
}

fn approve(site: &Site, status: &Status) {
    let patch = json!({ "spec": { "approvedPlan": status.text("/planDigest") } });
    site.kubectl(&format!(
        "patch {SHOP} --as=dba --type=merge --patch={patch}"
    ));
}

fn start_awaiting_approval(site: &Site) -> Operator {
    site.release.bind("approver", "dba");
    let operator = site.start_operator();
    site.set_policy("shop", json!({ "mode": "approve" }));
    operator
}

#[test]
fn an_approval_counts_once_even_across_a_restart() {
    let site = Site::new("approve-once");
    let mut operator = start_awaiting_approval(&site);
    let first = site.wait_for(SHOP, "AwaitingApproval");
    assert!(!site.can_read_orders("oncall"));
    approve(&site, &first);
    assert!(site.wait_for(SHOP, "InSync").0["planDigest"].is_null());

    site.sql(REVOKE);
    let second = site.run_now(SHOP);
    assert_eq!(second.reason(), "AwaitingApproval");
    approve(&site, &second);
    site.wait_for(SHOP, "InSync");
    assert!(site.can_read_orders("oncall"));

    // The same drift has the same plan, and spec.approvedPlan has not changed.
    operator.stop();
    site.sql(REVOKE);
    let mut operator = site.start_operator();
    site.run_now(SHOP);
    let third = site.run_now(SHOP);
    third.assert_says("it names another plan now");
    assert!(!site.can_read_orders("oncall"));

    // One that is given while no operator runs is not lost.
    operator.stop();
    approve(&site, &third);
    let _operator = site.start_operator();
    site.wait_for(SHOP, "InSync");
    assert!(site.can_read_orders("oncall"));
}

#[test]
fn a_plan_that_has_changed_since_it_was_shown_is_not_applied() {
    let site = Site::new("approve-stale");
    let _operator = start_awaiting_approval(&site);
    let shown = site.wait_for(SHOP, "AwaitingApproval");
    site.sql("CREATE ROLE oncall; GRANT oncall TO ann");
    approve(&site, &shown);

    site.wait_for_event(SHOP, "ApprovalOutdated");
    let fresh = site.run_now(SHOP);
    assert_eq!(fresh.reason(), "AwaitingApproval");
    assert_ne!(fresh.text("/planDigest"), shown.text("/planDigest"));
    assert_eq!(
        site.sql("SELECT pg_has_role('ann', 'oncall', 'MEMBER')"),
        "t"
    );
    assert!(!site.can_read_orders("oncall"));
}

#[test]
fn a_request_needs_approval_to_begin_and_none_to_end() {
    let site = Site::new("approve-request");
    let _operator = start_awaiting_approval(&site);
    site.ask("incident", json!({}));
    let shown = site.wait_for_status(SHOP, |it| it.message().contains("3 changes and 1 request"));
    let waiting = site.wait_for("accessrequest/incident", "Waiting");
    let until = waiting.assert_says("not approved").text("/expiresAt");
    let asked = format!("app: bob in oncall until {until} (incident: An incident)");
    assert_eq!(shown.0["firstRequests"], json!([asked]));
    assert!(!site.can_read_orders("bob"));

    approve(&site, &shown);
    site.wait_for("accessrequest/incident", "Active");
    assert!(site.can_read_orders("bob"));
    site.kubectl("delete accessrequest incident --as=dba --timeout=90s");
    assert!(!site.can_read_orders("bob"));
}
