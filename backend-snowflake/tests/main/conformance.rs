//! The conformance suite, on the simulator or on the account in `REGRANT_TEST_SNOWFLAKE_ACCOUNT`.

use regrant_core::Environment;
use regrant_core::backend::{Backend, async_trait};
use regrant_snowflake::Snowflake;
use regrant_testcontainers::conformance::{self, Fixture, Object, Principal, Result};
use regrant_testcontainers::snowflake::{Options, Simulator};
use serde_json::{Value, json};
use snowflake_connector_rs::{
    AuthConfig, CellValue, Client, ClientConfig, DynamicRow, EndpointConfig, Session, SessionConfig,
};

/// It uses a login of its own and plain SQL, so the same code serves a live account.
struct Account {
    session: Session,
    login: Value,
    password: String,
    /// The database's name, which also starts the roles'.
    name: String,
}

impl Account {
    async fn log_in(
        account: &str,
        user: &str,
        role: &str,
        password: &str,
        url: Option<String>,
    ) -> Result<Self> {
        let mut login =
            json!({ "account": account, "user": user, "role": role, "password_env": "PASSWORD" });
        let mut config = ClientConfig::new(user, account, AuthConfig::password(password))
            .with_session(SessionConfig::new().with_role(role));
        if let Some(url) = url {
            config = config.with_endpoint(EndpointConfig::custom_base_url(url.parse()?));
            login["url"] = url.into();
        }
        let name = format!("REGRANT_TEST_{:08X}", fastrand::u32(..));
        Ok(Self {
            session: Client::new(config)?.create_session().await?,
            login,
            password: password.to_owned(),
            name,
        })
    }

    async fn run(&self, script: &str) -> Result<()> {
        for statement in script.replace('$', &self.name).split(';') {
            self.session.query(statement.trim().to_owned()).await?;
        }
        Ok(())
    }

    fn role(&self, principal: Principal) -> String {
        format!("{}_{principal:?}", self.name).to_uppercase()
    }

    fn table(&self, object: Object) -> String {
        format!(
            "{}.{}.t_{object:?}",
            self.name,
            if object == Object::Outside {
                "outside"
            } else {
                "inside"
            }
        )
    }
}

#[async_trait]
impl Fixture for Account {
    fn backend(&self) -> &dyn Backend {
        &Snowflake
    }

    fn environment(&self) -> Environment {
        Environment::default().with("PASSWORD", &self.password)
    }

    fn policy(&self, objects: &[Object]) -> String {
        let (mut target, role) = (self.login.clone(), self.role(Principal::Managed));
        let tables: Vec<_> = objects.iter().map(|&object| self.table(object)).collect();
        target["scope"] = json!({ "databases": self.name, "schemas": "inside" });
        target["roles"] = json!({ &role: {} });
        target["grants"] = json!({ "to": role, "privileges": "select", "tables": tables });
        json!({ "version": 1, "snowflake": { "test": target } }).to_string()
    }

    async fn set(&self, principal: Principal, object: Object, is_held: bool) -> Result<()> {
        let (verb, word) = if is_held {
            ("GRANT", "TO")
        } else {
            ("REVOKE", "FROM")
        };
        self.run(&format!(
            "{verb} SELECT ON TABLE {} {word} ROLE {}",
            self.table(object),
            self.role(principal)
        ))
        .await
    }

    async fn holds(&self, principal: Principal, object: Object) -> Result<bool> {
        let rows: Vec<DynamicRow> = self
            .session
            .query(format!("SHOW GRANTS ON TABLE {}", self.table(object)))
            .await?
            .collect()
            .await?;
        let has = |row: &DynamicRow, column, wanted: &str| matches!(row.value(column).unwrap(), CellValue::String(text) if text == wanted);
        Ok(rows.iter().any(|row| {
            has(row, "privilege", "SELECT") && has(row, "grantee_name", &self.role(principal))
        }))
    }
}

#[tokio::test]
async fn snowflake_conforms() -> Result<()> {
    let (variables, simulator) = (
        Environment::from_process(),
        Simulator::start(Options::default()).await?,
    );
    let get = |name: &str| variables.get(&format!("REGRANT_TEST_SNOWFLAKE_{name}"));
    let require = |name| {
        get(name).ok_or(format!(
            "a live account needs REGRANT_TEST_SNOWFLAKE_{name} too"
        ))
    };
    let account = match get("ACCOUNT") {
        Some(live) => {
            Account::log_in(
                live,
                require("USER")?,
                require("ROLE")?,
                require("PASSWORD")?,
                get("URL").map(str::to_owned),
            )
            .await?
        }
        None => {
            Account::log_in(
                "test",
                "ci",
                "accountadmin",
                "secret",
                Some(simulator.url()),
            )
            .await?
        }
    };
    let setup = "CREATE DATABASE $; CREATE SCHEMA $.inside; CREATE SCHEMA $.outside;
        CREATE TABLE $.inside.t_first (id INT); CREATE TABLE $.inside.t_second (id INT);
        CREATE TABLE $.outside.t_outside (id INT); CREATE ROLE $_MANAGED; CREATE ROLE $_OUTSIDER";
    let result = async {
        account
            .run(setup)
            .await
            .map(|()| conformance::run(&account))?
            .await
            .map_err(Into::into)
    }
    .await;
    let cleaned =
        account.run("DROP DATABASE IF EXISTS $; DROP ROLE IF EXISTS $_MANAGED; DROP ROLE IF EXISTS $_OUTSIDER").await;
    Result::and(result, cleaned)
}
