//! What it costs to follow views: each table lies under a view of its own.

use anyhow::{Result, ensure};
use serde_json::json;

use super::start;
use super::workload::{TABLES, Workload};
use crate::measure::{Bench, heading};

const SCHEMAS: usize = 100;

/// Times `who` and a `forbid` beside a no-change plan, which reads no view's definition.
pub fn run(bench: &Bench) -> Result<()> {
    let server = start()?;
    let count = SCHEMAS * TABLES;
    heading(&format!(
        "PostgreSQL {}: {count} tables under {count} views",
        server.major()
    ));
    let workload = Workload::new(SCHEMAS);
    let (tables, views) = (workload.create_schemas(), workload.create_views());
    server.psql(
        "postgres",
        &format!("CREATE DATABASE shop;\n\\c shop\n{tables}{views}"),
    )?;
    let mut policy = workload.policy_with_patterns();
    bench.write("regrant.yaml", &policy.to_string())?;
    policy["postgres"]["app"]["forbid"] =
        json!([{ "who": "s1_app", "privileges": "select", "tables": "s0.t0" }]);
    bench.write("forbid.yaml", &policy.to_string())?;

    let url = server.admin_url("shop");
    let regrant = |arguments| bench.regrant(arguments, &[("DATABASE_URL", &url)]);
    regrant("apply --yes")?;
    server.psql("shop", "VACUUM ANALYZE")?;

    let baseline = bench.median(|| regrant("plan --exit-code"))?;
    baseline.print("no-change plan", baseline, "");
    bench
        .median(|| regrant("who s0.t0"))?
        .print("who, for one table", baseline, "");
    bench
        .median(|| regrant("plan --exit-code -f forbid.yaml"))?
        .print("no-change plan with a forbid", baseline, "");

    // This leaves the table's own grants as they were.
    server.psql("shop", "CREATE OR REPLACE VIEW s1.v0 AS TABLE s0.t0")?;
    regrant("plan --exit-code")?;
    ensure!(
        regrant("plan -f forbid.yaml").is_err(),
        "the plan did not follow the views"
    );
    Ok(())
}
