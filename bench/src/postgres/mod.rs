//! PostgreSQL, on a real server. Each baseline is psql, from its start to its exit, sending the least
//! that would do.

mod databases;
pub mod people;
pub mod views;
mod workload;

use std::env;
use std::path::Path;

use anyhow::{Context, Result};
use regrant_testcontainers::postgres::{Options, Server};

use crate::measure::{Bench, Sample, heading};
use workload::{TABLES, Workload};

const EVERY_ACL: &str = "SELECT nspname, relname, relacl \
                         FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace \
                         WHERE relkind = 'r';";

/// From version 18, GRANTs on more tables than this overflow the lock table in one transaction.
const MOST_TABLES_AT_ONCE: usize = 10_000;

/// Runs a script with the server's own psql, or else with the one on PATH.
fn psql(bench: &Bench, url: &str, script: &str) -> Result<Sample> {
    let folders = env::var_os("REGRANT_TEST_PG_BIN").or(env::var_os("PATH"));
    let program = env::split_paths(&folders.unwrap_or_default())
        .map(|folder| folder.join("psql"))
        .find(|program| program.is_file())
        .context("the baselines need psql: install it, and put it on PATH")?;
    bench.write("baseline.sql", script)?;
    let arguments = ["-XqAt", "--set=ON_ERROR_STOP=1", "--file=baseline.sql", url];
    bench.run(&program, arguments, &[])
}

fn in_one_transaction(sql: &str) -> String {
    format!("BEGIN;\n{sql}COMMIT;\n")
}

/// A server with no background work to disturb the timings.
pub fn start() -> Result<Server> {
    Ok(Server::start_with(
        Options::default().setting("autovacuum", "off"),
    )?)
}

pub fn run(bench: &Bench, sizes: &[usize], pgroles: Option<&Path>) -> Result<()> {
    for &schemas in sizes {
        one_database(bench, &Workload::new(schemas), pgroles)?;
    }
    databases::run(bench)
}

/// The database `shop`, and the tools that are timed on it.
#[derive(Clone)]
struct Comparison<'a> {
    bench: &'a Bench,
    server: &'a Server,
    url: String,
    pgroles: Option<&'a Path>,
}

impl Comparison<'_> {
    fn regrant(&self, arguments: &str) -> Result<Sample> {
        self.bench
            .regrant(arguments, &[("DATABASE_URL", &self.url)])
    }

    fn run_pgroles(&self, program: &Path, arguments: &str) -> Result<Sample> {
        self.bench.run(
            program,
            arguments.split(' '),
            &[("DATABASE_URL", self.url.as_str()), ("RUST_LOG", "warn")],
        )
    }

    /// The median of a run of regrant that changes nothing.
    fn median(&self, arguments: &str) -> Result<Sample> {
        self.bench.median(|| self.regrant(arguments))
    }

    /// Times one change, as `sql` and as each tool makes it. The tools take turns within a round.
    /// `setup` runs afresh before each, and regrant's plan judges what each left.
    fn time_applies(&self, name: &str, setup: &str, sql: &str) -> Result<()> {
        let mut by_sql = Vec::new();
        let mut by_regrant = Vec::new();
        let mut by_pgroles = Vec::new();
        for _ in 0..self.bench.rounds {
            self.server.psql("postgres", setup)?;
            by_sql.push(psql(self.bench, &self.url, sql)?);
            self.regrant("plan --exit-code")?;

            self.server.psql("postgres", setup)?;
            by_regrant.push(self.regrant("apply --yes")?);
            self.regrant("plan --exit-code")?;

            if let Some(program) = self.pgroles {
                self.server.psql("postgres", setup)?;
                by_pgroles.push(self.run_pgroles(program, "apply -f pgroles.yaml")?);
                self.regrant("plan --exit-code")?;
            }
        }
        let baseline = Sample::median(by_sql)?;
        baseline.print(&format!("{name}: psql"), baseline, "");
        Sample::median(by_regrant)?.print(&format!("{name}: regrant"), baseline, "");
        if self.pgroles.is_some() {
            Sample::median(by_pgroles)?.print(&format!("{name}: pgroles"), baseline, "");
        }
        Ok(())
    }

    /// Times the commands that only read, on a database that matches the policy.
    fn time_reads(&self) -> Result<()> {
        let mut by_sql = Vec::new();
        let mut by_regrant = Vec::new();
        for _ in 0..self.bench.rounds {
            by_sql.push(psql(self.bench, &self.url, EVERY_ACL)?);
            by_regrant.push(self.regrant("plan --exit-code")?);
        }
        let baseline = Sample::median(by_sql)?;
        baseline.print("no-change plan: psql", baseline, "");
        Sample::median(by_regrant)?.print("no-change plan: regrant", baseline, "");
        if let Some(program) = self.pgroles {
            let diff = self
                .bench
                .median(|| self.run_pgroles(program, "diff --exit-code -f pgroles.yaml"))?;
            diff.print("no-change plan: pgroles", baseline, "");
        }
        self.median("plan --exit-code -f named.yaml")?.print(
            "plan that names every table",
            baseline,
            "",
        );
        self.median("who s0.t0")?
            .print("who, for one table", baseline, "");
        self.median("import postgres")?
            .print("import", baseline, "");
        Ok(())
    }
}

/// Takes one large database from no grants to the policy, reads it, and repairs a little drift.
fn one_database(bench: &Bench, workload: &Workload, pgroles: Option<&Path>) -> Result<()> {
    let server = start()?;
    let schemas = workload.schema_count();
    heading(&format!(
        "PostgreSQL {}: {} tables in {schemas} schemas",
        server.major(),
        schemas * TABLES
    ));
    let create = workload.create_schemas();
    server.psql(
        "postgres",
        &format!("CREATE DATABASE blank;\n\\c blank\n{create}VACUUM ANALYZE;"),
    )?;
    bench.write("regrant.yaml", &workload.policy_with_patterns().to_string())?;
    bench.write("named.yaml", &workload.policy_with_names().to_string())?;
    bench.write("pgroles.yaml", &workload.pgroles_manifest().to_string())?;
    let comparison = Comparison {
        bench,
        server: &server,
        url: server.admin_url("shop"),
        pgroles,
    };

    let drop_roles = workload.drop_roles();
    let reset = format!(
        "DROP DATABASE IF EXISTS shop;\n{drop_roles}\
         CREATE DATABASE shop TEMPLATE blank; CHECKPOINT;"
    );
    server.psql("postgres", &reset)?;
    // A script is the one form of a plan that leaves out its effect on logins.
    let baseline = comparison.median("plan --format script")?;
    baseline.print("first plan, as a script", baseline, "");
    comparison
        .median("plan")?
        .print("first plan, with its effects", baseline, "");
    let grants = workload.fewest_grants();
    if server.major() < 18 || schemas * TABLES <= MOST_TABLES_AT_ONCE {
        comparison.time_applies("first apply", &reset, &in_one_transaction(&grants))?;
    } else {
        // pgroles always takes one transaction, and so runs out of locks.
        let mut without_pgroles = comparison.clone();
        without_pgroles.pgroles = None;
        without_pgroles.time_applies("first apply", &reset, &grants)?;
        if let Some(program) = pgroles {
            // Its plan is not empty until it has put its own comments on the roles.
            comparison.run_pgroles(program, "apply -f pgroles.yaml")?;
        }
    }

    server.psql("shop", "VACUUM ANALYZE")?;
    comparison.time_reads()?;

    let drift = format!("\\c shop\n{}", workload.drift());
    comparison.time_applies("1% drift", &drift, &in_one_transaction(&workload.repair()))
}
