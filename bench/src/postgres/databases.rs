//! A plan across many small databases, each of which takes a login of its own.

use anyhow::{Result, ensure};

use super::{EVERY_ACL, psql, start};
use crate::measure::{Bench, heading};

const DATABASES: usize = 200;

const POLICY: &str = "
version: 1
postgres:
  app:
    scope: { databases: 'tenant*' }
    roles: { reader: }
    grants: { to: reader, privileges: select, tables: 'public.*' }
";

/// Repeats a line of a script with each database's name in place of `{database}`.
fn for_each_database(line: &str) -> String {
    let mut script = String::new();
    for number in 0..DATABASES {
        script += &line.replace("{database}", &format!("tenant{number}"));
        script.push('\n');
    }
    script
}

pub fn run(bench: &Bench) -> Result<()> {
    let server = start()?;
    heading(&format!(
        "PostgreSQL {}: {DATABASES} databases of 10 tables",
        server.major()
    ));
    let mut template = "CREATE ROLE reader; ".to_owned();
    for table in 0..10 {
        template += &format!("CREATE TABLE t{table} (); ");
    }
    template += "GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader";
    server.psql("template1", &template)?;
    server.psql(
        "postgres",
        &for_each_database("CREATE DATABASE {database};"),
    )?;
    bench.write("regrant.yaml", POLICY)?;

    let url = server.admin_url("postgres");
    let logins = for_each_database("\\connect {database}");
    let baseline = bench.median(|| psql(bench, &url, &logins))?;
    baseline.print("psql, logging in to each", baseline, "");
    let reads = for_each_database(&format!("\\connect {{database}}\n{EVERY_ACL}"));
    let reading = bench.median(|| psql(bench, &url, &reads))?;
    reading.print("psql, reading the tables of each", baseline, "");

    let plan = || bench.regrant("plan --exit-code", &[("DATABASE_URL", &url)]);
    bench.median(plan)?.print("no-change plan", baseline, "");
    server.psql("tenant7", "REVOKE SELECT ON t0 FROM reader")?;
    ensure!(plan().is_err(), "the plan did not read every database");
    Ok(())
}
