//! PostgreSQL, on a real server. Each baseline is the least that a client could send, from logging in to the last answer.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use regrant_testcontainers::postgres::{Options, Server};
use serde_json::{Map, Value, json};
use tokio_postgres::NoTls;

use crate::measure::{Bench, Sample, heading};

const TABLES: usize = 100;
const DATABASES: usize = 200;
const JOBS: [(&str, &[&str]); 2] = [
    ("read", &["SELECT"]),
    ("write", &["SELECT", "INSERT", "UPDATE", "DELETE"]),
];
const EVERY_ACL: &str =
    "SELECT relnamespace::regnamespace, relname, relacl FROM pg_class WHERE relkind = 'r'";

/// Schemas of a hundred tables. Each has a role for each job, and a login that is in both.
struct Estate(Vec<String>);

impl Estate {
    fn each(&self, sql: impl Fn(&str) -> String) -> String {
        self.0.iter().map(|schema| sql(schema) + ";\n").collect()
    }

    fn tables(schema: &str) -> Vec<String> {
        (0..TABLES)
            .map(|table| format!("{schema}.t{table}"))
            .collect()
    }

    fn fewest_grants(&self) -> String {
        self.each(|schema| {
            let (roles, tables) = (format!("{schema}_read, {schema}_write"), Self::tables(schema).join(", "));
            let grants =
                JOBS.map(|(job, privileges)| format!("GRANT {} ON {tables} TO {schema}_{job}", privileges.join(", ")));
            format!(
                "CREATE ROLE {schema}_read; CREATE ROLE {schema}_write; CREATE ROLE {schema}_app LOGIN IN ROLE {roles};
                 GRANT USAGE ON SCHEMA {schema} TO {roles}; {}",
                grants.join("; ")
            )
        })
    }

    fn policy(&self, tables: impl Fn(&str) -> Vec<String>) -> Value {
        let (mut roles, mut grants) = (Map::new(), Vec::new());
        for schema in &self.0 {
            let names = JOBS.map(|(job, _)| format!("{schema}_{job}"));
            roles.insert(
                format!("{schema}_app"),
                json!({ "login": true, "member_of": names }),
            );
            grants.push(json!({ "to": names, "privileges": "usage", "schemas": schema }));
            for (name, (_, privileges)) in names.into_iter().zip(JOBS) {
                grants.push(
                    json!({ "to": name, "privileges": privileges, "tables": tables(schema) }),
                );
                roles.insert(name, json!({}));
            }
        }
        json!({ "version": 1, "postgres": { "app": { "roles": roles, "grants": grants } } })
    }

    fn pgroles_manifest(&self) -> Value {
        let profile = |(job, privileges): (&str, _)| {
            let on_schema = json!({ "privileges": ["USAGE"], "object": { "type": "schema" } });
            let on_tables =
                json!({ "privileges": privileges, "object": { "type": "table", "name": "*" } });
            (job.to_owned(), json!({ "grants": [on_schema, on_tables] }))
        };
        let (mut schemas, mut logins, mut memberships) = (Vec::new(), Vec::new(), Vec::new());
        for schema in &self.0 {
            let login = format!("{schema}_app");
            schemas.push(json!({ "name": schema, "profiles": JOBS.map(|(job, _)| job) }));
            logins.push(json!({ "name": login, "login": true }));
            memberships.extend(
                JOBS.map(|(job, _)| json!({ "role": format!("{schema}_{job}"), "members": [{ "name": login }] })),
            );
        }
        let profiles: Map<_, _> = JOBS.into_iter().map(profile).collect();
        json!({ "role_pattern": "{schema}_{profile}", "profiles": profiles, "schemas": schemas, "roles": logins, "memberships": memberships })
    }
}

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

fn start() -> Result<Server> {
    Ok(Server::start_with(
        Options::default().setting("autovacuum", "off"),
    )?)
}

pub async fn run(bench: &Bench, sizes: &[usize], pgroles: Option<&Path>) -> Result<()> {
    for &schemas in sizes {
        one_database(
            bench,
            &Estate((0..schemas).map(|schema| format!("s{schema}")).collect()),
            pgroles,
        )
        .await?;
    }
    many_databases(bench).await
}

async fn one_database(bench: &Bench, estate: &Estate, pgroles: Option<&Path>) -> Result<()> {
    let server = start()?;
    heading(&format!(
        "PostgreSQL {}: {} tables in {} schemas",
        server.major(),
        estate.0.len() * TABLES,
        estate.0.len()
    ));
    let create = |schema: &str| {
        let tables: String = Estate::tables(schema)
            .iter()
            .map(|table| format!(" CREATE TABLE {table} (id int, value int)"))
            .collect();
        format!("CREATE SCHEMA {schema}{tables}")
    };
    server.psql(
        "postgres",
        &format!(
            "CREATE DATABASE blank;\n\\c blank\n{}VACUUM ANALYZE;",
            estate.each(create)
        ),
    )?;
    bench.write(
        "regrant.yaml",
        &estate
            .policy(|schema| vec![format!("{schema}.*")])
            .to_string(),
    )?;
    bench.write("named.yaml", &estate.policy(Estate::tables).to_string())?;
    bench.write("pgroles.yaml", &estate.pgroles_manifest().to_string())?;
    let url = server.admin_url("shop");
    let variables = [("DATABASE_URL", &*url)];
    let regrant = |arguments| bench.regrant(arguments, &variables);
    let peer = |program, arguments: &str| bench.run(program, arguments.split(' '), &variables);

    // Each step is set up afresh for each tool, in turn within a round, and regrant's plan judges what it left.
    let compare = async |name: &str, setup: &str, sql: &str| -> Result<()> {
        let mut samples = [(); 3].map(|()| Vec::new());
        for _ in 0..bench.rounds {
            for (tool, samples) in samples
                .iter_mut()
                .enumerate()
                .take(2 + usize::from(pgroles.is_some()))
            {
                server.psql("postgres", setup)?;
                samples.push(match pgroles.filter(|_| tool == 2) {
                    Some(program) => peer(program, "apply -f pgroles.yaml")?,
                    None if tool == 1 => regrant("apply --yes")?,
                    None => bare(&url, sql).await?,
                });
                regrant("plan --exit-code")?;
            }
        }
        let baseline = Sample::median(samples[0].clone())?;
        for (tool, samples) in ["bare SQL", "regrant", "pgroles"]
            .into_iter()
            .zip(samples)
            .filter(|(_, all)| !all.is_empty())
        {
            Sample::median(samples)?.print(&format!("{name}: {tool}"), baseline, "");
        }
        Ok(())
    };
    let drop_roles = estate
        .each(|schema| format!("DROP ROLE IF EXISTS {schema}_app, {schema}_read, {schema}_write"));
    let blank = format!(
        "DROP DATABASE IF EXISTS shop;\n{drop_roles}CREATE DATABASE shop TEMPLATE blank; CHECKPOINT;"
    );
    server.psql("postgres", &blank)?;
    // A script is the one form of a plan that leaves out its effect on logins.
    let baseline = bench.median(|| regrant("plan --format script"))?;
    baseline.print("first plan, as a script", baseline, "");
    bench
        .median(|| regrant("plan"))?
        .print("first plan, with its effects", baseline, "");
    compare("first apply", &blank, &estate.fewest_grants()).await?;
    server.psql("shop", "VACUUM ANALYZE")?;

    let mut reads = Vec::new();
    for _ in 0..bench.rounds {
        reads.push(bare(&url, EVERY_ACL).await?);
    }
    let baseline = Sample::median(reads)?;
    baseline.print("no-change plan: bare SQL", baseline, "");
    bench
        .median(|| regrant("plan --exit-code"))?
        .print("no-change plan: regrant", baseline, "");
    if let Some(program) = pgroles {
        bench
            .median(|| peer(program, "diff --exit-code -f pgroles.yaml"))?
            .print("no-change plan: pgroles", baseline, "");
    }
    bench
        .median(|| regrant("plan --exit-code -f named.yaml"))?
        .print("plan that names every table", baseline, "");
    bench
        .median(|| regrant("who s0.t0"))?
        .print("who, for one table", baseline, "");
    bench
        .median(|| regrant("import postgres"))?
        .print("import", baseline, "");

    let drift = estate.each(|schema| format!("GRANT DELETE ON {schema}.t7 TO {schema}_read"));
    let repair = estate.each(|schema| format!("REVOKE DELETE ON {schema}.t7 FROM {schema}_read"));
    compare("1% drift", &format!("\\c shop\n{drift}"), &repair).await
}

async fn many_databases(bench: &Bench) -> Result<()> {
    let server = start()?;
    heading(&format!(
        "PostgreSQL {}: {DATABASES} databases of 10 tables",
        server.major()
    ));
    let tables: String = (0..10)
        .map(|table| format!("CREATE TABLE t{table} (); "))
        .collect();
    let copies: String = (0..DATABASES)
        .map(|number| format!("CREATE DATABASE tenant{number};\n"))
        .collect();
    server.psql(
        "template1",
        &format!(
            "CREATE ROLE reader; {tables} GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader"
        ),
    )?;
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
