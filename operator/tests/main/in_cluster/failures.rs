//! Policies that cannot be applied, and what still happens then.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::site::{POLICY, SHOP, Site};

#[test]
fn the_last_good_policy_enforces_its_expiries_across_a_restart() {
    let site = Site::new("last-good");
    let mut operator = site.start_operator();
    let soon = Timestamp::now() + SignedDuration::from_secs(25);
    let expiring = POLICY.replace(
        "members: []",
        &format!("members: [{{ role: ann, expires: {soon:.0} }}]"),
    );
    site.set_policy("shop", json!({ "mode": "apply", "policy": expiring }));
    site.wait_for(SHOP, "InSync");

    let typo = POLICY.replace("grants:", "grnts:");
    site.set_policy("shop", json!({ "mode": "apply", "policy": typo }));
    let status = site.wait_for(SHOP, "InvalidPolicy");
    status.assert_says("spec.policy:8").assert_says("grants");
    assert_eq!(status.true_conditions(), ["Stalled"]);
    operator.stop();
    assert!(site.can_read_orders("ann"));

    let _operator = site.start_operator();
    site.wait_for_rows("SELECT pg_has_role('ann', 'oncall', 'MEMBER')", "f");
    assert!(site.can_read_orders("oncall"));
    assert_eq!(site.run_now(SHOP).reason(), "InvalidPolicy");
}

#[test]
fn a_refusal_names_the_field_that_would_allow_the_plan() {
    let site = Site::new("refused");
    site.sql("CREATE ROLE oncall; GRANT oncall TO bob, ann");
    let _operator = site.start_operator();
    site.set_policy("shop", json!({ "mode": "apply", "maxRevokes": 1 }));
    let status = site.wait_for(SHOP, "Refused");
    status.assert_says("spec.maxRevokes");
    assert_eq!(status.true_conditions(), ["Stalled"]);
    assert_eq!(status.0["pendingChanges"], 3);

    let drops = POLICY.replace("roles:", "roles:\n      ann: { absent: true }");
    site.set_policy("shop", json!({ "mode": "apply", "policy": drops }));
    site.wait_for(SHOP, "Refused")
        .assert_says("`drop-role` in spec.allow");
    assert!(!site.can_read_orders("oncall"));

    let spec = json!({ "mode": "apply", "policy": drops, "allow": ["drop-role"] });
    site.set_policy("shop", spec);
    site.wait_for(SHOP, "InSync");
    assert_eq!(site.sql("SELECT to_regrole('ann')"), "");
}

#[test]
fn a_policy_is_not_ready_while_a_forbid_rule_is_broken() {
    let site = Site::new("violated");
    site.sql("GRANT SELECT ON orders TO ann");
    let _operator = site.start_operator();
    let forbids = format!(
        "{POLICY}    forbid:\n      - {{ who: ann, privileges: select, tables: [public.orders] }}\n"
    );
    site.set_policy("shop", json!({ "mode": "apply", "policy": forbids }));
    let status = site.wait_for(SHOP, "Violated");
    status.assert_says("ann has select on public.orders");
    assert_eq!(status.0["violations"], 1);
    assert_eq!(status.true_conditions(), ["Stalled"]);
}

#[test]
fn one_target_that_is_down_holds_up_no_other_and_no_total_hides_it() {
    let site = Site::new("half-down");
    let down = site.server.admin_url("no_such_database");
    let keys = json!({ "DATABASE_URL": site.url(), "DOWN_URL": down });
    site.set_secret("shop-admin", keys);
    let _operator = site.start_operator();
    let two = format!("{POLICY}  other: {{ url_env: DOWN_URL }}\n");
    site.set_policy("shop", json!({ "mode": "apply", "policy": two }));

    let status = site.wait_for_status(SHOP, |it| it.text("/targets/1/reason") == "InSync");
    assert!(site.can_read_orders("oncall"));
    let status = match status.reason() {
        "Progressing" => site.wait_for(SHOP, "Unreachable"),
        _ => status,
    };
    status
        .assert_says("other: ")
        .assert_says("no_such_database");
    assert_eq!(status.text("/targets/0/name"), "other");
    assert!(status.0["pendingChanges"].is_null());
}

#[test]
fn a_spec_that_makes_no_sense_is_refused_or_stalls() {
    let site = Site::new("bad-spec");
    let _operator = site.start_operator();
    let refusals = [
        (json!({ "mode": "Apply" }), "supported values"),
        (json!({ "interval": "5" }), "whole units"),
        (json!({ "allow": ["drop-roles"] }), "\"drop-role\""),
        (json!({ "maxRevokes": -1 }), "greater than or equal to 0"),
        (json!({ "policy": " ".repeat(600_000) }), "524288"),
        (
            json!({ "envFrom": [{ "secretRef": { "name": "a,b=c" } }] }),
            "should match",
        ),
    ];
    for (spec, expected) in refusals {
        let message = site.try_set_policy("shop", spec).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }

    let stalls = [
        (json!({ "interval": "999d" }), "spec.interval"),
        (json!({ "lockTimeout": "25h" }), "spec.lockTimeout"),
        (json!({ "policy": "" }), "version"),
    ];
    for (spec, expected) in stalls {
        site.set_policy("shop", spec);
        site.wait_for(SHOP, "InvalidPolicy").assert_says(expected);
    }
}
