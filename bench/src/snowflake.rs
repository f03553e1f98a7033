//! Snowflake, on the simulator. The baseline is the bare driver, sending the statements of regrant's own plan.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use regrant_testcontainers::snowflake::{Options, Simulator};
use snowflake_connector_rs::{AuthConfig, Client, ClientConfig, EndpointConfig};

use crate::measure::{Bench, Sample, heading};

const LATENCY: Duration = Duration::from_millis(50);
const TABLES_IN_SCHEMA: usize = 100;
const SCHEMAS_IN_DATABASE: usize = 20;
/// As many statements as regrant has in flight.
const CONCURRENCY: usize = 32;
const VARIABLES: &[(&str, &str)] = &[("PASSWORD", "any")];

/// Schemas of tables, each with a role that reads it and one that writes it.
struct Estate {
    /// Each schema's database and name.
    schemas: Vec<(String, String)>,
    account: Simulator,
}

impl Estate {
    async fn start(schemas: usize) -> Result<Self> {
        let account = Simulator::start(Options::default().latency(LATENCY)).await?;
        let name = |number| {
            (
                format!("d{}", number / SCHEMAS_IN_DATABASE),
                format!("s{number}"),
            )
        };
        let schemas: Vec<_> = (0..schemas).map(name).collect();
        for (database, schema) in &schemas {
            let table = |number| format!("CREATE TABLE {database}.{schema}.t{number} (id INT);");
            let tables: String = (0..TABLES_IN_SCHEMA).map(table).collect();
            account.execute(&format!(
                "CREATE DATABASE IF NOT EXISTS {database}; CREATE SCHEMA {database}.{schema}; {tables}"
            ))?;
        }
        Ok(Self { schemas, account })
    }

    fn policy(&self) -> String {
        let (mut roles, mut grants) = (String::new(), String::new());
        for (database, schema) in &self.schemas {
            for profile in ["read", "write"] {
                roles += &format!("      {schema}_{profile}:\n");
                grants += &format!(
                    "      - {{ to: {schema}_{profile}, profile: {profile}, schemas: {database}.{schema}, future: true }}\n"
                );
            }
        }
        let url = self.account.url();
        format!(
            "version: 1\nsnowflake:\n  dw:\n    url: {url}\n    account: bench\n    user: bench\n    \
             password_env: PASSWORD\n    roles:\n{roles}    grants:\n{grants}"
        )
    }

    /// The same roles, as near as Permifrost can say it.
    fn permifrost_spec(&self) -> String {
        let mut spec = "version: '1.0'\ndatabases:\n".to_owned();
        for (database, _) in self.schemas.iter().step_by(SCHEMAS_IN_DATABASE) {
            spec += &format!("  - {database}: {{ shared: false }}\n");
        }
        spec += "roles:\n";
        for (database, schema) in &self.schemas {
            for profile in ["read", "write"] {
                spec += &format!(
                    "  - {schema}_{profile}: {{ privileges: {{ databases: {{ read: [{database}] }}, \
                     schemas: {{ read: [{database}.{schema}] }}, tables: {{ {profile}: ['{database}.{schema}.*'] }} }} }}\n"
                );
            }
        }
        spec
    }

    /// Logs in, sends `statements` and drops their rows.
    async fn replay(&self, statements: &[String]) -> Result<Sample> {
        let start = Instant::now();
        let endpoint = EndpointConfig::custom_base_url(self.account.url().parse()?);
        let config = ClientConfig::new("bench", "bench", AuthConfig::password("any"))
            .with_endpoint(endpoint);
        let session = &Client::new(config)?.create_session().await?;
        let send = |sql: &String| {
            let sql = sql.clone();
            async move { session.query(sql).await?.collect_table().await.map(drop) }
        };
        stream::iter(statements)
            .map(send)
            .buffer_unordered(CONCURRENCY)
            .try_collect::<()>()
            .await?;
        Ok(Sample {
            seconds: start.elapsed().as_secs_f64(),
            bytes: None,
        })
    }

    fn permifrost(&self, bench: &Bench, python: &Path) -> Result<Sample> {
        bench.write("roles.yml", &self.permifrost_spec())?;
        // Permifrost has no setting for the host.
        let launcher = format!(
            "import snowflake.connector as driver; connect = driver.connect; \
             driver.connect = lambda **keys: connect(**keys | dict(host='127.0.0.1', port={}, protocol='http')); \
             from permifrost.cli import main; main()",
            self.account.port()
        );
        let variables = [
            // Without it, the driver probes the metadata addresses of cloud providers.
            ("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true"),
            ("PERMISSION_BOT_ACCOUNT", "bench"),
            ("PERMISSION_BOT_USER", "bench"),
            ("PERMISSION_BOT_PASSWORD", "any"),
            ("PERMISSION_BOT_ROLE", "securityadmin"),
            ("PERMISSION_BOT_DATABASE", "d0"),
            ("PERMISSION_BOT_WAREHOUSE", "none"),
        ];
        self.account.reset_log();
        bench.run(
            python,
            ["-c", &launcher, "run", "--dry", "roles.yml"],
            &variables,
        )
    }

    fn traffic(&self) -> String {
        format!(
            "statements: {}, logins: {}",
            self.account.statements().len(),
            self.account.login_count()
        )
    }
}

pub async fn run(bench: &Bench, permifrost: Option<&Path>) -> Result<()> {
    measure(bench, 20, permifrost).await?;
    measure(bench, 200, None).await
}

async fn measure(bench: &Bench, schemas: usize, permifrost: Option<&Path>) -> Result<()> {
    let (roles, tables) = (2 * schemas, TABLES_IN_SCHEMA * schemas);
    heading(&format!(
        "Snowflake: {roles} roles, {schemas} schemas, {tables} tables, {LATENCY:?} a request"
    ));
    let estate = Estate::start(schemas).await?;
    bench.write("regrant.yaml", &estate.policy())?;
    let apply = bench.regrant("apply --yes", VARIABLES)?;
    let apply_traffic = estate.traffic();
    let last = estate
        .schemas
        .last()
        .map(|(database, schema)| (format!("{schema}_write"), format!("{database}.{schema}.t0")));
    let is_granted = last.is_some_and(|(role, table)| {
        estate
            .account
            .has_privilege(&role, "DELETE", "TABLE", &table)
    });
    ensure!(is_granted, "the apply left a grant out");

    let plan = bench.median(|| {
        estate.account.reset_log();
        bench.regrant("plan --exit-code", VARIABLES)
    })?;
    let (statements, plan_traffic) = (estate.account.statements(), estate.traffic());
    let mut replays = Vec::new();
    for _ in 0..bench.rounds {
        replays.push(estate.replay(&statements).await?);
    }
    let baseline = Sample::median(replays)?;
    baseline.print("the plan's statements alone", baseline, "");
    plan.print("no-change plan", baseline, &plan_traffic);
    apply.print("first apply", baseline, &apply_traffic);
    if let Some(python) = permifrost {
        let theirs = bench.median(|| estate.permifrost(bench, python))?;
        let note = format!(
            "{}; {:.1} times regrant's plan",
            estate.traffic(),
            theirs.seconds / plan.seconds
        );
        theirs.print("permifrost run --dry", baseline, &note);
    }
    Ok(())
}
