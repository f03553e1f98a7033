//! A simulated account, and the steps that most tests take on one.

use std::ops::Deref;
use std::sync::{Arc, Mutex};

use regrant_core::{
    Access as Way, Consent, Environment, Options, Plan, Policy, Record, Result, Review, import,
};
use regrant_snowflake::Snowflake;
use regrant_testcontainers::snowflake::{self as simulator, Simulator};

pub const PASSWORD: &str = "hunter2-very-secret";

/// A grantee, a privilege, a kind and a name, as [`Simulator::has_privilege`] takes them.
pub type Access = (&'static str, &'static str, &'static str, &'static str);

/// A role, two users and a table, which many tests start from.
pub const SALES: &str = "CREATE ROLE analyst; CREATE USER alice; CREATE USER bob;
    CREATE DATABASE sales; CREATE SCHEMA sales.mart; CREATE TABLE sales.mart.t (a INT);";
pub const BOB_LEAVES: &str = "people: { bob: { offboarded: true } }";
/// What an account runs before it can have inherited grants.
pub const OPT_IN: &str = "ALTER ACCOUNT SET FEATURE_RBAC_INHERITED_GRANTS = 'ENABLED';";

pub struct Account {
    simulator: Simulator,
    pub user: &'static str,
    pub role: &'static str,
    /// The target's key that says how to log in, with its value.
    pub credential: String,
    pub port: u16,
    /// The policy's top-level keys, other than `version` and the target.
    pub people: &'static str,
    pub options: Options,
}

impl Deref for Account {
    type Target = Simulator;

    fn deref(&self) -> &Simulator {
        &self.simulator
    }
}

impl Account {
    pub async fn new(sql: &str) -> Self {
        Self::with(simulator::Options::default(), sql).await
    }

    /// An account with [`SALES`], and what `sql` adds.
    pub async fn with_sales(sql: &str) -> Self {
        Self::new(&format!("{SALES}{sql}")).await
    }

    pub async fn with(options: simulator::Options, sql: &str) -> Self {
        let simulator = Simulator::start(options).await.unwrap();
        simulator.execute(sql).unwrap();
        let options = Options::new(Environment::default().with("PASSWORD", PASSWORD));
        Self {
            port: simulator.port(),
            simulator,
            user: "ci",
            role: "accountadmin",
            credential: "password_env: PASSWORD".to_owned(),
            people: "",
            options,
        }
    }

    /// `keys` are the target's, at any one indentation.
    pub fn policy(&self, keys: &str) -> Result<Policy> {
        let Self {
            user,
            role,
            credential,
            port,
            people,
            ..
        } = self;
        let lines = || keys.lines().filter(|line| !line.trim().is_empty());
        let margin = lines()
            .map(|line| line.len() - line.trim_start().len())
            .min()
            .unwrap_or(0);
        let keys: String = lines()
            .map(|line| format!("    {}\n", &line[margin..]))
            .collect();
        let login = format!("account: test\n    user: {user}\n    role: {role}\n    {credential}");
        let text = format!(
            "version: 1\n{people}\nsnowflake:\n  dw:\n    url: http://127.0.0.1:{port}\n    {login}\n{keys}"
        );
        Policy::parse("regrant.yaml", text, &[&Snowflake])
    }

    /// Options with the usual variables, for a policy that does not say where to connect.
    pub fn by_variables(&self) -> Options {
        let variables = [
            ("SNOWFLAKE_ACCOUNT", "test"),
            ("SNOWFLAKE_URL", &self.url()),
            ("SNOWFLAKE_USER", self.user),
            ("SNOWFLAKE_ROLE", self.role),
            ("SNOWFLAKE_PASSWORD", PASSWORD),
        ];
        Options::new(
            variables
                .into_iter()
                .fold(Environment::default(), |all, (name, value)| {
                    all.with(name, value)
                }),
        )
    }

    /// Plans a policy that regrant wrote.
    pub async fn plan_of(&self, text: &str) -> Plan {
        let plan = Policy::parse("regrant.yaml", text, &[&Snowflake])
            .unwrap()
            .plan(&self.by_variables())
            .await;
        plan.map_err(|error| format!("{error}\n{text}")).unwrap()
    }

    /// The policy that an import writes, once it is seen to be in sync.
    pub async fn import(&self) -> String {
        self.import_of(&[]).await
    }

    pub async fn import_of(&self, roles: &[String]) -> String {
        let drafted = import(&Snowflake, None, roles, &self.by_variables()).await;
        let text = drafted.unwrap().text().to_owned();
        let plan = self.plan_of(&text).await;
        assert!(
            plan.is_in_sync(),
            "{}\n{}\n{text}",
            show(&plan),
            incomplete(&plan)
        );
        assert!(!text.contains(PASSWORD));
        text
    }

    /// Applies a policy that regrant wrote, and checks that it is then in sync.
    pub async fn restore(&self, text: &str) {
        let plan = self.plan_of(text).await;
        let shown = show(&plan);
        let record = plan.apply(&Consent::default().allow("all")).await;
        record.unwrap_or_else(|error| panic!("{error}\n{text}\n{shown}"));
        let next = self.plan_of(text).await;
        assert!(next.is_in_sync(), "{}\n{}", show(&next), incomplete(&next));
    }

    /// The snapshot that `policy` takes, as it is saved.
    pub async fn snapshot_json(&self, policy: &Policy) -> String {
        let snapshots = policy.snapshot(&self.options).await.unwrap();
        snapshots.to_json().unwrap()
    }

    pub async fn try_plan(&self, keys: &str) -> Result<Plan> {
        self.policy(keys)?.plan(&self.options).await
    }

    pub async fn plan(&self, keys: &str) -> Plan {
        self.try_plan(keys).await.unwrap()
    }

    pub async fn try_apply(&self, keys: &str) -> Result<Record> {
        self.try_plan(keys)
            .await?
            .apply(&Consent::default().allow("all"))
            .await
    }

    /// Applies, checks that only the plan's statements ran and that the next plan is empty, and
    /// returns the first plan.
    pub async fn converge(&self, keys: &str) -> String {
        let plan = self.plan(keys).await;
        let (shown, mut planned) = (
            show(&plan),
            Vec::from_iter(plan.targets()[0].statements().map(str::to_owned)),
        );
        self.reset_log();
        plan.apply(&Consent::default().allow("all"))
            .await
            .map_err(|error| format!("{error}\n{shown}"))
            .unwrap();
        let mut sent = self.writes();
        for statements in [&mut sent, &mut planned] {
            statements.sort();
            statements.dedup();
        }
        assert_eq!(sent, planned);
        let next = self.plan(keys).await;
        assert!(
            next.is_empty(),
            "after\n{shown}\nthere is still\n{}",
            show(&next)
        );
        shown
    }

    /// The error of an apply that must change nothing.
    pub async fn refusal(&self, keys: &str) -> String {
        self.reset_log();
        let error = self.try_apply(keys).await.unwrap_err();
        assert_eq!(self.writes(), [""; 0], "{error}");
        error.to_string()
    }

    /// The errors of several such applies, with a blank line between them.
    pub async fn refusals(&self, policies: &[impl AsRef<str>]) -> String {
        let mut errors = Vec::new();
        for keys in policies {
            errors.push(self.refusal(keys.as_ref()).await);
        }
        errors.join("\n\n")
    }

    /// The account as `who`, `access` and `why` see it, under a policy with no rules.
    pub async fn review(&self) -> Review {
        let policy = self.policy("").unwrap();
        policy.review(&self.options).await.unwrap()
    }

    pub fn writes(&self) -> Vec<String> {
        let sent = self.statements().into_iter().filter(|sql| {
            !["SHOW ", "SELECT ", "DESCRIBE "]
                .iter()
                .any(|read| sql.starts_with(read))
        });
        sent.map(|sql| sql + ";").collect()
    }

    pub fn has(&self, (grantee, privilege, kind, name): Access) -> bool {
        self.has_privilege(grantee, privilege, kind, name)
    }

    /// Gathers every statement after which some of `kept` is missing.
    pub fn watch(&self, kept: &[Access]) -> Arc<Mutex<Vec<String>>> {
        assert!(kept.iter().all(|&access| self.has(access)));
        let gaps = Arc::new(Mutex::new(Vec::new()));
        let (kept, found) = (kept.to_vec(), gaps.clone());
        self.observe(move |sql, judge| {
            let lost = kept.iter().filter(|(grantee, privilege, kind, name)| {
                !judge.has_privilege(grantee, privilege, kind, name)
            });
            found
                .lock()
                .unwrap()
                .extend(lost.map(|access| format!("{access:?} after {sql}")));
        });
        gaps
    }
}

pub fn show(plan: &Plan) -> String {
    let target = &plan.targets()[0];
    let hazards = target
        .hazards()
        .iter()
        .map(|hazard| format!("! {}: {}", hazard.name, hazard.message));
    let warnings = target
        .warnings()
        .iter()
        .map(|warning| format!("warning: {warning}"));
    let blind_spots = target
        .blind_spots()
        .iter()
        .map(|spot| format!("blind: {spot}"));
    target
        .statements()
        .map(str::to_owned)
        .chain(hazards)
        .chain(warnings)
        .chain(blind_spots)
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn incomplete(plan: &Plan) -> String {
    plan.targets()[0]
        .incomplete()
        .collect::<Vec<_>>()
        .join("\n")
}

/// SQL for each number below `count`.
pub fn repeat(count: usize, sql: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| sql(number) + ";").collect()
}

impl Account {
    /// How `principal` comes to have `privilege` on `object`, by `who`.
    pub async fn ways(&self, principal: &str, privilege: &str, object: &str) -> Vec<Way> {
        let review = self.review().await;
        let answer = review.who(object).unwrap();
        let ways = answer.iter();
        ways.filter(|way| way.principal == principal && way.privilege == privilege)
            .collect()
    }
}
