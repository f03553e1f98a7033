//! Snowflake, on the simulator. The baseline is the bare driver, sending the statements of
//! regrant's own plan.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use regrant_testcontainers::snowflake::{Options, Simulator};
use snowflake_connector_rs::{AuthConfig, Client, ClientConfig, EndpointConfig, Session};

use crate::measure::{Bench, Sample, heading};

const LATENCY: Duration = Duration::from_millis(50);
const TABLES_IN_SCHEMA: usize = 100;
const SCHEMAS_IN_DATABASE: usize = 20;
/// As many statements as regrant has in flight.
const CONCURRENCY: usize = 32;
const VARIABLES: &[(&str, &str)] = &[("PASSWORD", "any")];

/// Schemas of tables, each with a role that reads it and one that writes it.
struct Workload {
    schemas: Vec<Schema>,
    account: Simulator,
}

struct Schema {
    database: String,
    name: String,
}

impl Workload {
    /// Starts an account that has the tables, and none of the roles.
    async fn start(schema_count: usize) -> Result<Self> {
        let account = Simulator::start(Options::default().latency(LATENCY)).await?;
        let mut schemas = Vec::new();
        for number in 0..schema_count {
            let database = format!("d{}", number / SCHEMAS_IN_DATABASE);
            let name = format!("s{number}");
            let mut sql = format!(
                "CREATE DATABASE IF NOT EXISTS {database}; CREATE SCHEMA {database}.{name}; "
            );
            for table in 0..TABLES_IN_SCHEMA {
                sql += &format!("CREATE TABLE {database}.{name}.t{table} (id INT);");
            }
            account.execute(&sql)?;
            schemas.push(Schema { database, name });
        }
        Ok(Self { schemas, account })
    }

    /// Whether the last schema's writer can write, as a sign that an apply went to its end.
    fn is_applied(&self) -> bool {
        let Some(Schema { database, name }) = self.schemas.last() else {
            return false;
        };
        let role = format!("{name}_write");
        let table = format!("{database}.{name}.t0");
        self.account.has_privilege(&role, "DELETE", "TABLE", &table)
    }

    fn policy(&self) -> String {
        let mut roles = String::new();
        let mut grants = String::new();
        for Schema {
            database,
            name: schema,
        } in &self.schemas
        {
            for profile in ["read", "write"] {
                roles += &format!("      {schema}_{profile}:\n");
                grants += &format!(
                    "      - {{ to: {schema}_{profile}, profile: {profile}, \
                     schemas: {database}.{schema}, future: true }}\n"
                );
            }
        }
        let url = self.account.url();
        format!(
            "version: 1\nsnowflake:\n  dw:\n    url: {url}\n    account: bench\n    \
             user: bench\n    password_env: PASSWORD\n    roles:\n{roles}    grants:\n{grants}"
        )
    }

    /// The same roles, as near as Permifrost can say it.
    fn permifrost_spec(&self) -> String {
        let mut spec = "version: '1.0'\ndatabases:\n".to_owned();
        for Schema { database, .. } in self.schemas.iter().step_by(SCHEMAS_IN_DATABASE) {
            spec += &format!("  - {database}: {{ shared: false }}\n");
        }
        spec += "roles:\n";
        for Schema {
            database,
            name: schema,
        } in &self.schemas
        {
            for profile in ["read", "write"] {
                spec += &format!(
                    "  - {schema}_{profile}: {{ privileges: {{ \
                     databases: {{ read: [{database}] }}, \
                     schemas: {{ read: [{database}.{schema}] }}, \
                     tables: {{ {profile}: ['{database}.{schema}.*'] }} }} }}\n"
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
        stream::iter(statements)
            .map(|sql| send(session, sql.clone()))
            .buffer_unordered(CONCURRENCY)
            .try_collect::<()>()
            .await?;
        Ok(Sample {
            seconds: start.elapsed().as_secs_f64(),
            usage: None,
        })
    }

    /// Times a dry run of Permifrost against the simulator.
    fn permifrost(&self, bench: &Bench, python: &Path) -> Result<Sample> {
        bench.write("roles.yml", &self.permifrost_spec())?;
        // Permifrost has no setting for the host.
        let launcher = format!(
            "import snowflake.connector as driver; connect = driver.connect; \
             driver.connect = lambda **keys: \
             connect(**keys | dict(host='127.0.0.1', port={}, protocol='http')); \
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

    /// What clients have sent since the log was last reset.
    fn traffic(&self) -> String {
        format!(
            "statements: {}, logins: {}",
            self.account.statements().len(),
            self.account.login_count()
        )
    }
}

/// Runs one statement, and downloads all of its rows.
async fn send(session: &Session, sql: String) -> Result<()> {
    session.query(sql).await?.collect_table().await?;
    Ok(())
}

pub async fn run(bench: &Bench, permifrost: Option<&Path>) -> Result<()> {
    measure(bench, 20, permifrost).await?;
    measure(bench, 200, None).await
}

async fn measure(bench: &Bench, schemas: usize, permifrost: Option<&Path>) -> Result<()> {
    let roles = 2 * schemas;
    let tables = TABLES_IN_SCHEMA * schemas;
    heading(&format!(
        "Snowflake: {roles} roles, {schemas} schemas, {tables} tables, {LATENCY:?} a request"
    ));
    let workload = Workload::start(schemas).await?;
    bench.write("regrant.yaml", &workload.policy())?;
    let apply = bench.regrant("apply --yes", VARIABLES)?;
    let apply_traffic = workload.traffic();
    ensure!(workload.is_applied(), "the apply left a grant out");

    let plan = bench.median(|| {
        workload.account.reset_log();
        bench.regrant("plan --exit-code", VARIABLES)
    })?;
    let statements = workload.account.statements();
    let plan_traffic = workload.traffic();
    let mut replays = Vec::new();
    for _ in 0..bench.rounds {
        replays.push(workload.replay(&statements).await?);
    }
    let baseline = Sample::median(replays)?;
    baseline.print("the plan's statements alone", baseline, "");
    plan.print("no-change plan", baseline, &plan_traffic);
    apply.print("first apply", baseline, &apply_traffic);
    if let Some(python) = permifrost {
        let theirs = bench.median(|| workload.permifrost(bench, python))?;
        let note = format!(
            "{}; {:.1} times regrant's plan",
            workload.traffic(),
            theirs.seconds / plan.seconds
        );
        theirs.print("permifrost run --dry", baseline, &note);
    }
    Ok(())
}
