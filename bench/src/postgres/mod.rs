//! PostgreSQL, on a real server. Each baseline is the least that a client could send, from logging
//! in to the last answer.

pub mod views;
mod workload;

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use regrant_testcontainers::postgres::{Options, Server};
use tokio_postgres::NoTls;

use crate::measure::{Bench, Sample, heading};
use workload::{TABLES, Workload};

const DATABASES: usize = 200;

const EVERY_ACL: &str =
    "SELECT relnamespace::regnamespace, relname, relacl FROM pg_class WHERE relkind = 'r'";

/// Logs in and sends `sql`, which the server runs as one transaction.
async fn bare(url: &str, sql: &str) -> Result<Sample> {
    let start = Instant::now();
    let (client, connection) = tokio_postgres::connect(url, NoTls).await?;
    tokio::spawn(connection);
    client.simple_query(sql).await?;
    Ok(Sample {
        seconds: start.elapsed().as_secs_f64(),
        bytes: None,
    })
}

/// A server with no background work to disturb the timings.
fn start() -> Result<Server> {
    Ok(Server::start_with(
        Options::default().setting("autovacuum", "off"),
    )?)
}

pub async fn run(bench: &Bench, sizes: &[usize], pgroles: Option<&Path>) -> Result<()> {
    for &schemas in sizes {
        one_database(bench, &Workload::new(schemas), pgroles).await?;
    }
    many_databases(bench).await
}

/// The database `shop`, and the tools that are timed on it.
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
            &[("DATABASE_URL", &self.url)],
        )
    }

    /// The median of a run of regrant that changes nothing.
    fn median(&self, arguments: &str) -> Result<Sample> {
        self.bench.median(|| self.regrant(arguments))
    }

    /// Times one change, as `sql` and as each tool makes it. The tools take turns within a round.
    /// `setup` runs afresh before each, and regrant's plan judges what each left.
    async fn time_applies(&self, name: &str, setup: &str, sql: &str) -> Result<()> {
        let mut by_sql = Vec::new();
        let mut by_regrant = Vec::new();
        let mut by_pgroles = Vec::new();
        for _ in 0..self.bench.rounds {
            self.server.psql("postgres", setup)?;
            by_sql.push(bare(&self.url, sql).await?);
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
        baseline.print(&format!("{name}: bare SQL"), baseline, "");
        Sample::median(by_regrant)?.print(&format!("{name}: regrant"), baseline, "");
        if self.pgroles.is_some() {
            Sample::median(by_pgroles)?.print(&format!("{name}: pgroles"), baseline, "");
        }
        Ok(())
    }

    /// Times the commands that only read, on a database that matches the policy.
    async fn time_reads(&self) -> Result<()> {
        let mut reads = Vec::new();
        for _ in 0..self.bench.rounds {
            reads.push(bare(&self.url, EVERY_ACL).await?);
        }
        let baseline = Sample::median(reads)?;
        baseline.print("no-change plan: bare SQL", baseline, "");
        self.median("plan --exit-code")?
            .print("no-change plan: regrant", baseline, "");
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
async fn one_database(bench: &Bench, workload: &Workload, pgroles: Option<&Path>) -> Result<()> {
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
    comparison
        .time_applies("first apply", &reset, &workload.fewest_grants())
        .await?;

    server.psql("shop", "VACUUM ANALYZE")?;
    comparison.time_reads().await?;

    let drift = format!("\\c shop\n{}", workload.drift());
    comparison
        .time_applies("1% drift", &drift, &workload.repair())
        .await
}

/// Times a plan across many small databases, each of which takes a login of its own.
async fn many_databases(bench: &Bench) -> Result<()> {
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
    let mut copies = String::new();
    for number in 0..DATABASES {
        copies += &format!("CREATE DATABASE tenant{number};\n");
    }
    server.psql("template1", &template)?;
    server.psql("postgres", &copies)?;
    let grants = "{ to: reader, privileges: select, tables: 'public.*' }";
    let target =
        format!("{{ scope: {{ databases: 'tenant*' }}, roles: {{ reader: }}, grants: {grants} }}");
    bench.write(
        "regrant.yaml",
        &format!("version: 1\npostgres: {{ app: {target} }}"),
    )?;
    let mut rounds = Vec::new();
    for _ in 0..bench.rounds {
        let mut seconds = 0.0;
        for number in 0..DATABASES {
            seconds += bare(&server.admin_url(&format!("tenant{number}")), EVERY_ACL)
                .await?
                .seconds;
        }
        rounds.push(Sample {
            seconds,
            bytes: None,
        });
    }
    let baseline = Sample::median(rounds)?;
    baseline.print("bare SQL, one after another", baseline, "");
    let url = server.admin_url("postgres");
    bench
        .median(|| bench.regrant("plan --exit-code", &[("DATABASE_URL", &url)]))?
        .print("no-change plan", baseline, "");
    server.psql("tenant7", "REVOKE SELECT ON t0 FROM reader")?;
    ensure!(
        bench
            .regrant("plan --exit-code", &[("DATABASE_URL", &url)])
            .is_err(),
        "the plan did not read every database"
    );
    Ok(())
}
