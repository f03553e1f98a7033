//! `plan --out` and `apply PLAN`.

use regrant_testcontainers::postgres::Server;
use serde_json::Value;

use super::{POLICY, Shop};
use crate::project::Project;

#[test]
fn a_saved_plan_is_applied_once() {
    let shop = Shop::start();
    let printed = shop.run(0, "plan --format json --out plan.json");
    assert_eq!(printed.stdout, shop.read("plan.json"));
    shop.run(1, "apply plan.json").says("add --yes");
    shop.run(1, "apply plan.json --yes --max-revokes 0")
        .says("more than the limit of 0");
    assert_eq!(shop.readable(), "t2 t3");
    // Neither a moved rule nor stored text decides anything.
    shop.write("regrant.yaml", &format!("# Reviewed.\n{POLICY}"));
    let mut saved = printed.json();
    saved["targets"][0]["statements"][0] = "GRANT SELECT ON t2 TO PUBLIC;".into();
    shop.write("plan.json", &saved.to_string());
    shop.run(0, "apply plan.json --yes");
    assert_eq!(shop.readable(), "t1");
    shop.run(1, "apply plan.json --yes").says("stale");
}

#[test]
fn a_stale_plan_or_another_servers_is_refused() {
    let (shop, twin) = (Shop::start(), Shop::start());
    shop.run(0, "plan --out plan.json");
    twin.write("plan.json", &shop.read("plan.json"));
    twin.run(1, "apply plan.json --yes")
        .says("is for another server");
    shop.write(
        "regrant.yaml",
        &POLICY.replace("public.t1", "[public.t1, public.t2]"),
    );
    shop.run(1, "apply plan.json --yes").says("stale");
    shop.write("regrant.yaml", POLICY);
    shop.sql("GRANT INSERT ON t1 TO reporting");
    shop.run(1, "apply plan.json --yes")
        .says("stale")
        .says("insert");
    assert_eq!([shop.readable(), twin.readable()], ["t2 t3"; 2]);
}

#[test]
fn a_drop_that_has_come_to_take_more_is_stale() {
    let shop = Shop::start();
    shop.sql("CREATE ROLE old");
    shop.write(
        "regrant.yaml",
        "version: 1\npostgres: { app: { roles: { old: { absent: true } } } }",
    );
    for (growth, shown) in [
        ("CREATE ROLE app LOGIN IN ROLE old", "app"),
        ("CREATE POLICY mine ON t1 TO old", "mine"),
    ] {
        shop.run(0, "plan --out plan.json");
        shop.sql(growth);
        shop.run(1, "apply plan.json --yes --allow drop-role")
            .says("stale")
            .says(shown);
    }
    shop.run(0, "plan --out plan.json");
    shop.run(1, "apply plan.json --yes --allow drop-role --max-revokes 1")
        .says("revokes 2");
    shop.run(0, "apply plan.json --yes --allow drop-role --max-revokes 2");
}

#[test]
fn a_hazard_is_compared_by_what_it_is_about() {
    let shop = Shop::start();
    shop.sql("CREATE ROLE old; CREATE ROLE web IN ROLE old; CREATE ROLE gone IN ROLE old");
    shop.write(
        "regrant.yaml",
        "version: 1\npostgres: { app: { roles: { old: { absent: true } } } }",
    );
    let mut saved = shop.run(0, "plan --format json").json();
    saved["targets"][0]["hazards"][0]["message"] = "in other words".into();
    shop.write("reworded.json", &saved.to_string());
    // The first release had the names only in the message.
    saved["targets"][0]["hazards"][0] =
        serde_json::json!({ "name": "drop-role", "message": "old goes, with gone, web" });
    shop.write("first.json", &saved.to_string());
    shop.sql("DROP ROLE gone");
    for file in ["reworded.json", "first.json"] {
        let refused = shop
            .run(1, &format!("apply {file} --yes"))
            .says("`drop-role` is not allowed");
        assert!(!refused.stderr.contains("stale"), "{}", refused.stderr);
        shop.sql("CREATE ROLE we IN ROLE old");
        shop.run(1, &format!("apply {file} --yes")).says("stale");
        shop.sql("DROP ROLE we");
    }
}

#[test]
fn a_saved_plan_is_read_as_a_stream_with_any_byte_order_mark() {
    let shop = Shop::start();
    let saved = shop.run(0, "plan --format json").stdout;
    let utf16: Vec<u8> = format!("\u{feff}{saved}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for bytes in [utf16, format!("\u{feff}{saved}").into_bytes()] {
        std::fs::write(shop.path("plan.json"), bytes).unwrap();
        shop.run(1, "apply plan.json").says("add --yes");
    }
    shop.run(1, "apply /dev/zero --yes")
        .says("not a saved plan");
}

#[test]
fn a_saved_plan_limits_the_run_to_its_targets() {
    let shop = Shop::start();
    let policy = POLICY.replace(
        "  app:\n",
        "  other: { url_env: UNSET }\n  app:\n    url_env: DATABASE_URL\n",
    );
    shop.write("regrant.yaml", &policy);
    shop.run(1, "apply --yes").says("target other");
    assert_eq!(shop.readable(), "t2 t3");
    shop.run(0, "plan --target app --out plan.json");
    shop.run(0, "apply plan.json --yes");
    assert_eq!(shop.readable(), "t1");
}

/// The two fixtures are never edited: every later release must take them.
#[test]
fn a_policy_and_a_plan_of_format_1_still_apply() {
    let server = Server::start().unwrap();
    server
        .psql("postgres", include_str!("../../fixtures/server-1.sql"))
        .unwrap();
    let project = Project::new(include_str!("../../fixtures/policy-1.yaml"))
        .with("APP_DATABASE_URL", &server.admin_url("postgres"));
    let mut saved: Value =
        serde_json::from_str(include_str!("../../fixtures/plan-1.json")).unwrap();
    let fresh = project.run(0, "plan --target app --format json").json();
    // That release put the address first.
    let identity = fresh["targets"][0]["identity"].as_str().unwrap();
    saved["targets"][0]["identity"] = format!("127.0.0.1:{}/{identity}", server.port()).into();
    project.write("plan.json", &saved.to_string());
    project.run(0, "apply plan.json --yes --allow drop-role,ownership");
    project.run(0, "plan --target app --exit-code");
}
