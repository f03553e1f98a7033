//! Migrations that run in a loop beside repeated applies. This counts failures, so a debug build
//! will do.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use regrant_testcontainers::postgres::{ADMIN, PASSWORD, Server};
use tokio_postgres::{Client, NoTls};

use crate::measure::{Bench, Sample, heading};

/// How many migrations run at once. Each has a schema of its own, so that they cannot make each
/// other fail.
const MIGRATIONS: u64 = 2;
const TABLES: usize = 100;
const APPLIES_IN_A_ROUND: usize = 10;
const OWNER: &str = "owner";
/// The longest pause between two statements, within a transaction too.
const LONGEST_PAUSE_MS: u64 = 20;

#[derive(Clone, Copy)]
enum Workload {
    /// Creates, alters, truncates and drops tables.
    Tables,
    /// Also what takes no lock on a table: views, sequences, routines and grants.
    Everything,
}

impl Workload {
    fn name(self) -> &'static str {
        match self {
            Self::Tables => "table migrations",
            Self::Everything => "all kinds of migrations",
        }
    }
}

/// How the migrations' steps went.
#[derive(Default)]
struct Tally {
    steps: usize,
    /// How many steps failed at each statement, with the message.
    failures: BTreeMap<String, usize>,
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.steps += other.steps;
        for (message, count) in other.failures {
            *self.failures.entry(message).or_default() += count;
        }
    }

    fn print(&self) {
        let failed: usize = self.failures.values().sum();
        println!("  {failed} of {} migration steps failed", self.steps);
        for (message, count) in &self.failures {
            println!("    {count} at {message}");
        }
    }
}

pub async fn run(bench: &Bench) -> Result<()> {
    bench.write("select.yaml", &policy("select"))?;
    bench.write("update.yaml", &policy("update"))?;
    for workload in [Workload::Tables, Workload::Everything] {
        for login in [ADMIN, OWNER] {
            let server = Server::start()?;
            heading(&format!(
                "PostgreSQL {}: {}, beside applies by {login}",
                server.major(),
                workload.name()
            ));
            contend(bench, &server, workload, login).await?;
        }
    }
    Ok(())
}

/// A policy that gives one privilege on every table and sequence. The one for `select` also gives
/// `execute`, so that routines change from one policy to the other too.
fn policy(privilege: &str) -> String {
    let mut grants = format!("{{ to: app, privileges: {privilege}, tables: 'm*.*' }}");
    grants += &format!(", {{ to: app, privileges: {privilege}, sequences: 'm*.*' }}");
    if privilege == "select" {
        grants += ", { to: app, privileges: execute, functions: 'm*.*' }";
    }
    format!("version: 1\npostgres: {{ app: {{ roles: {{ app: }}, grants: [{grants}] }} }}")
}

/// Applies over and over while the migrations run, and prints what failed on either side.
async fn contend(bench: &Bench, server: &Server, workload: Workload, login: &str) -> Result<()> {
    server.psql("postgres", &setup_script())?;
    let is_over = Arc::new(AtomicBool::new(false));
    let mut migrations = Vec::new();
    for number in 0..MIGRATIONS {
        let (client, connection) =
            tokio_postgres::connect(&server.url(OWNER, PASSWORD, "shop"), NoTls).await?;
        tokio::spawn(connection);
        migrations.push(tokio::spawn(migrate(
            client,
            number,
            workload,
            Arc::clone(&is_over),
        )));
    }

    // The two policies take turns, so that every apply changes every table.
    let url = server.url(login, PASSWORD, "shop");
    let mut successes = Vec::new();
    let mut errors = Vec::new();
    for policy in ["select.yaml", "update.yaml"]
        .iter()
        .cycle()
        .take(usize::from(bench.rounds) * APPLIES_IN_A_ROUND)
    {
        match bench.regrant(
            &format!("apply --yes --allow all -f {policy}"),
            &[("DATABASE_URL", &url)],
        ) {
            Ok(sample) => successes.push(sample),
            Err(error) => errors.push(error),
        }
    }
    is_over.store(true, Relaxed);

    let mut total = Tally::default();
    for migration in migrations {
        total.add(migration.await??);
    }
    total.print();
    print_applies(successes, &errors);
    Ok(())
}

fn print_applies(successes: Vec<Sample>, errors: &[anyhow::Error]) {
    println!(
        "  {} of {} applies failed",
        errors.len(),
        errors.len() + successes.len()
    );
    if let Some(error) = errors.first() {
        let text = error.to_string();
        println!(
            "    the first with: {}",
            text.lines()
                .find(|line| line.starts_with("error"))
                .unwrap_or(&text)
        );
    }
    if let Ok(median) = Sample::median(successes) {
        println!("  the median apply took {:.2} s", median.seconds);
    }
}

/// Creates the database, and each migration's schema.
fn setup_script() -> String {
    let mut sql = format!(
        "CREATE ROLE {OWNER} LOGIN PASSWORD '{PASSWORD}'; CREATE ROLE app; \
         CREATE DATABASE shop OWNER {OWNER};
         \\c shop {OWNER}\n"
    );
    for schema in 0..MIGRATIONS {
        sql += &format!(
            "CREATE SCHEMA m{schema}; SET search_path = m{schema};
             CREATE SEQUENCE counter; CREATE VIEW summary AS SELECT 1 AS n;
             CREATE FUNCTION answer() RETURNS int LANGUAGE sql AS 'SELECT 0';\n"
        );
        for table in 0..TABLES {
            sql += &format!("CREATE TABLE t{table} (id int PRIMARY KEY, value int);\n");
        }
        // The migrations' GRANT then rewrites a row and changes no access. A change would rightly
        // stop an apply, whose reading back would show what it did not plan.
        sql += &format!("GRANT TRIGGER ON ALL TABLES IN SCHEMA m{schema} TO PUBLIC;\n");
    }
    sql
}

/// Runs steps until `is_over`. A step is one statement, or a transaction of several in any order of
/// tables.
async fn migrate(
    client: Client,
    number: u64,
    workload: Workload,
    is_over: Arc<AtomicBool>,
) -> Result<Tally> {
    client
        .batch_execute(&format!("SET search_path = m{number}"))
        .await?;
    let mut rng = Rng::with_seed(number);
    let mut tally = Tally::default();
    while !is_over.load(Relaxed) {
        let mut statements = vec![random_statement(&mut rng, workload)];
        if rng.bool() {
            for _ in 0..rng.usize(1..4) {
                statements.push(random_statement(&mut rng, workload));
            }
            statements.insert(0, "BEGIN".to_owned());
            statements.push("COMMIT".to_owned());
        }
        tally.steps += 1;
        for statement in statements {
            tokio::time::sleep(Duration::from_millis(rng.u64(0..=LONGEST_PAUSE_MS))).await;
            if let Err(error) = client.batch_execute(&statement).await {
                let message = match error.as_db_error() {
                    Some(from_server) => from_server.message().to_owned(),
                    None => error.to_string(),
                };
                *tally
                    .failures
                    .entry(format!("{statement}: {message}"))
                    .or_default() += 1;
                client.batch_execute("ROLLBACK").await?;
                break;
            }
        }
    }
    Ok(tally)
}

/// A statement of the workload. Each is valid whatever ran before it.
fn random_statement(rng: &mut Rng, workload: Workload) -> String {
    let table = format!("t{}", rng.usize(0..TABLES));
    let other = format!("t{}", rng.usize(0..TABLES));
    let scratch = format!("scratch{}", rng.usize(0..10));
    let number = rng.usize(50..100);
    let kinds = match workload {
        Workload::Tables => 8,
        Workload::Everything => 12,
    };
    match rng.usize(0..kinds) {
        0 => format!("CREATE TABLE IF NOT EXISTS {scratch} (id int)"),
        1 => format!("DROP TABLE IF EXISTS {scratch}"),
        2 => format!("ALTER TABLE {table} ADD IF NOT EXISTS note text"),
        3 => format!("ALTER TABLE {table} DROP IF EXISTS note"),
        4 => format!(
            "ALTER TABLE {table} ADD CONSTRAINT positive CHECK (id > 0); \
             ALTER TABLE {table} DROP CONSTRAINT positive"
        ),
        5 => format!("TRUNCATE {table} CASCADE"),
        6 => format!(
            "ALTER TABLE {table} DROP CONSTRAINT IF EXISTS link, \
             ADD CONSTRAINT link FOREIGN KEY (value) REFERENCES {other}"
        ),
        7 => format!("ALTER TABLE {table} SET (fillfactor = {number})"),
        8 => format!("CREATE OR REPLACE VIEW summary AS SELECT {number} AS n"),
        9 => format!("ALTER SEQUENCE counter RESTART {number}"),
        10 => format!(
            "CREATE OR REPLACE FUNCTION answer() RETURNS int LANGUAGE sql AS 'SELECT {number}'"
        ),
        _ => format!("GRANT TRIGGER ON {table} TO PUBLIC"),
    }
}
