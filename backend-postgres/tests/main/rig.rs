//! A server with a database `shop`, and the steps that most tests share.

use regrant_core::{Consent, Environment, Error, Options, Plan, Policy, Record};
use regrant_postgres::Postgres;
use regrant_testcontainers::postgres::{self, ADMIN, PASSWORD, Server};
use tokio_postgres::{Client, NoTls};

pub struct Rig {
    pub server: Server,
    /// Who plans and applies. Its password is the superuser's.
    pub login: &'static str,
}

/// A policy whose only target has the keys in `target`, which may be indented.
pub fn policy(target: &str) -> Policy {
    policy_with("", target)
}

/// The same, with the lines in `top` beside the target.
pub fn policy_with(top: &str, target: &str) -> Policy {
    let body: String = target.lines().map(|line| format!("    {line}\n")).collect();
    let text = format!("version: 1\n{top}\npostgres:\n  app:\n{body}");
    Policy::parse("regrant.yaml", text, &[&Postgres]).unwrap_or_else(|error| panic!("{error}"))
}

pub fn options_for(url: &str) -> Options {
    Options::new(Environment::default().with("DATABASE_URL", url))
}

pub fn any_hazard() -> Consent {
    Consent::default().allow("all")
}

pub fn statements(plan: &Plan) -> Vec<String> {
    plan.targets()[0].statements().map(str::to_owned).collect()
}

pub fn hazards(plan: &Plan) -> Vec<&'static str> {
    plan.targets()[0]
        .hazards()
        .iter()
        .map(|hazard| hazard.name)
        .collect()
}

pub fn incomplete(plan: &Plan) -> String {
    plan.targets()[0]
        .incomplete()
        .collect::<Vec<_>>()
        .join("\n")
}

pub async fn try_apply(policy: &Policy, options: &Options) -> Result<Record, Error> {
    policy.plan(options).await?.apply(&any_hazard()).await
}

pub async fn connect(url: &str) -> Client {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

/// How many rounds a seeded test runs: `usual`, unless `variable` asks for another number.
pub fn rounds(variable: &str, usual: u64) -> u64 {
    std::env::var(variable).map_or(usual, |number| number.parse().unwrap())
}

#[track_caller]
pub fn assert_says(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    assert!(
        parts.iter().all(|part| text.contains(part)),
        "expected {parts:?} in:\n{text}"
    );
}

impl Rig {
    pub fn new(setup: &str) -> Self {
        Self::with(postgres::Options::default(), setup)
    }

    pub fn with(options: postgres::Options, setup: &str) -> Self {
        let server = Server::start_with(options).unwrap();
        server
            .psql(
                "postgres",
                &format!("CREATE DATABASE shop;\n\\c shop\n{setup}"),
            )
            .unwrap();
        Self {
            server,
            login: ADMIN,
        }
    }

    /// Logs in as `admin`, which has what a managed service gives, and owns the database and its
    /// schema.
    pub fn as_admin(setup: &str) -> Self {
        let admin = format!(
            "CREATE ROLE admin LOGIN CREATEROLE CREATEDB PASSWORD '{PASSWORD}';
             ALTER DATABASE shop OWNER TO admin; ALTER SCHEMA public OWNER TO admin;\n{setup}"
        );
        Self {
            login: "admin",
            ..Self::new(&admin)
        }
    }

    pub fn url(&self) -> String {
        self.server.url(self.login, PASSWORD, "shop")
    }

    pub fn options(&self) -> Options {
        options_for(&self.url())
    }

    /// A session of the superuser.
    pub async fn session(&self) -> Client {
        connect(&self.server.admin_url("shop")).await
    }

    #[track_caller]
    pub fn sql(&self, script: &str) -> String {
        self.server.psql("shop", script).unwrap()
    }

    /// Demands that each line of `conditions` is true.
    #[track_caller]
    pub fn expect(&self, conditions: &str) {
        let conditions: Vec<_> = conditions
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .collect();
        let script: String = conditions
            .iter()
            .map(|condition| format!("SELECT ({condition}) IS TRUE;\n"))
            .collect();
        let answers = self.sql(&script);
        assert_eq!(answers.lines().count(), conditions.len());
        for (condition, answer) in conditions.into_iter().zip(answers.lines()) {
            assert_eq!(answer, "t", "{condition}");
        }
    }

    /// The tables, views and partitions that `role` holds SELECT on, outside the system's schemas.
    pub fn readable(&self, role: &str) -> String {
        self.sql(&format!(
            "SELECT coalesce(string_agg(oid::regclass::text, ' ' ORDER BY oid::regclass::text), '-') FROM pg_class
             WHERE oid >= 16384 AND relkind IN ('r', 'p', 'v') AND has_table_privilege('{role}', oid, 'select')"
        ))
    }

    pub async fn plan(&self, target: &str) -> Plan {
        policy(target)
            .plan(&self.options())
            .await
            .unwrap_or_else(|error| panic!("{error}"))
    }

    /// Applies a policy that has something to change, demands an empty second plan, and gives the
    /// first's statements.
    pub async fn converge(&self, target: &str) -> Vec<String> {
        self.converge_with(target, &self.options()).await
    }

    pub async fn converge_with(&self, target: &str, options: &Options) -> Vec<String> {
        let policy = policy(target);
        let plan = policy
            .plan(options)
            .await
            .unwrap_or_else(|error| panic!("{error}"));
        let ran = statements(&plan);
        assert!(!plan.is_empty(), "there was nothing to change");
        plan.apply(&any_hazard())
            .await
            .unwrap_or_else(|error| panic!("{error}\n{ran:#?}"));
        let again = policy
            .plan(options)
            .await
            .unwrap_or_else(|error| panic!("{error}"));
        assert!(
            again.is_empty(),
            "after {ran:#?} there is still {:#?}",
            statements(&again)
        );
        ran
    }

    /// Demands that apply stops before it sends a change, and gives its words.
    pub async fn refusal(&self, target: &str) -> String {
        let next_transaction = || self.sql("SELECT txid_snapshot_xmax(txid_current_snapshot())");
        self.sql("ALTER SYSTEM SET autovacuum = off; SELECT pg_reload_conf()");
        let before = next_transaction();
        let Err(error) = try_apply(&policy(target), &self.options()).await else {
            panic!("it was applied: {target}")
        };
        assert_eq!(
            next_transaction(),
            before,
            "something was written before: {error}"
        );
        error.to_string()
    }
}
