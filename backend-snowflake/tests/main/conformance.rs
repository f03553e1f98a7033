//! The conformance suite, on the simulator or on the account in `REGRANT_TEST_SNOWFLAKE_ACCOUNT`.
//!
//! It runs once for each sort of grant that several grantees can have on several objects.

use regrant_core::Environment;
use regrant_core::backend::{Backend, async_trait};
use regrant_snowflake::Snowflake;
use regrant_testcontainers::conformance::{self, Fixture, Object, Principal, Result};
use regrant_testcontainers::snowflake::{Options, Simulator};
use serde_json::{Value, json};
use snowflake_connector_rs::{
    AuthConfig, CellValue, Client, ClientConfig, DynamicRow, EndpointConfig, Session, SessionConfig,
};

use crate::account::OPT_IN;

/// The one right that the suite gives and takes.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Right {
    /// A role's SELECT on a table.
    Plain,
    /// A role's inherited SELECT on a schema's tables.
    Inherited,
    /// A role's privilege on a table that the policy has to list.
    Extra,
    /// A user's SELECT on a table.
    OfUser,
    /// A share's SELECT on a table.
    OfShare,
}

impl Right {
    fn privilege(self) -> &'static str {
        match self {
            Self::Extra => "TELEPORT",
            _ => "SELECT",
        }
    }

    fn grantee_keyword(self) -> &'static str {
        match self {
            Self::OfUser => "USER",
            Self::OfShare => "SHARE",
            _ => "ROLE",
        }
    }
}

/// It uses a login of its own and plain SQL, so the same code serves a live account.
struct Account {
    session: Session,
    login: Value,
    password: String,
    /// The database's name, which also starts the grantees'.
    name: String,
    right: Right,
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
            right: Right::Plain,
        })
    }

    async fn run(&self, script: &str) -> Result<()> {
        for statement in script.replace('$', &self.name).split(';') {
            self.session.query(statement.trim().to_owned()).await?;
        }
        Ok(())
    }

    fn grantee(&self, principal: Principal) -> String {
        format!("{}_{principal:?}", self.name).to_uppercase()
    }

    /// Each object is a table called T, alone in its schema.
    fn schema(&self, object: Object) -> String {
        format!("{}.s_{object:?}", self.name)
    }

    async fn set_up(&self) -> Result<()> {
        self.run("CREATE DATABASE $").await?;
        for object in [Object::First, Object::Second, Object::Outside] {
            let schema = self.schema(object);
            let sql = format!("CREATE SCHEMA {schema}; CREATE TABLE {schema}.t (id INT)");
            self.run(&sql).await?;
        }
        for principal in [Principal::Managed, Principal::Outsider] {
            let grantee = self.grantee(principal);
            let keyword = self.right.grantee_keyword();
            self.run(&format!("CREATE {keyword} {grantee}")).await?;
            if self.right == Right::OfShare {
                let mut sql = format!("GRANT USAGE ON DATABASE $ TO SHARE {grantee}");
                for object in [Object::First, Object::Second, Object::Outside] {
                    let schema = self.schema(object);
                    sql += &format!("; GRANT USAGE ON SCHEMA {schema} TO SHARE {grantee}");
                }
                self.run(&sql).await?;
            }
        }
        Ok(())
    }

    async fn run_suite(&self) -> Result<()> {
        self.set_up().await?;
        Ok(conformance::run(self).await?)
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
        let mut target = self.login.clone();
        let name = self.grantee(Principal::Managed);
        let schemas = [Object::First, Object::Second].map(|object| self.schema(object));
        target["scope"] = json!({ "databases": self.name, "schemas": schemas });
        let mut grants = Vec::new();
        let grantee = match self.right {
            Right::OfUser => {
                target["scope"]["users"] = json!(name);
                format!("user:{name}")
            }
            Right::OfShare => {
                target["shares"] = json!({ &name: {} });
                let share = format!("share:{name}");
                grants.push(json!({ "to": share, "privileges": "usage", "databases": self.name }));
                grants.push(json!({ "to": share, "privileges": "usage", "schemas": schemas }));
                share
            }
            _ => {
                target["roles"] = json!({ &name: {} });
                name
            }
        };
        if self.right == Right::Extra {
            target["extra_privileges"] = json!({ "tables": self.right.privilege() });
        }
        let is_inherited = self.right == Right::Inherited;
        let table = if is_inherited { "*" } else { "t" };
        let tables = objects
            .iter()
            .map(|&object| format!("{}.{table}", self.schema(object)));
        grants.push(json!({
            "to": grantee,
            "privileges": self.right.privilege(),
            "tables": Vec::from_iter(tables),
            "inherited": is_inherited,
        }));
        target["grants"] = json!(grants);
        json!({ "version": 1, "snowflake": { "test": target } }).to_string()
    }

    async fn set(&self, principal: Principal, object: Object, is_held: bool) -> Result<()> {
        let (verb, word) = if is_held {
            ("GRANT", "TO")
        } else {
            ("REVOKE", "FROM")
        };
        let schema = self.schema(object);
        let what = match self.right {
            Right::Inherited => format!("INHERITED SELECT ON ALL TABLES IN SCHEMA {schema}"),
            right => format!("{} ON TABLE {schema}.t", right.privilege()),
        };
        let (keyword, grantee) = (self.right.grantee_keyword(), self.grantee(principal));
        self.run(&format!("{verb} {what} {word} {keyword} {grantee}"))
            .await
    }

    async fn holds(&self, principal: Principal, object: Object) -> Result<bool> {
        let rows: Vec<DynamicRow> = self
            .session
            .query(format!("SHOW GRANTS ON TABLE {}.t", self.schema(object)))
            .await?
            .collect()
            .await?;
        let has = |row: &DynamicRow, column, wanted: &str| matches!(row.value(column).unwrap(), CellValue::String(text) if text == wanted);
        Ok(rows.iter().any(|row| {
            has(row, "privilege", self.right.privilege())
                && has(row, "grantee_name", &self.grantee(principal))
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
        None => on_simulator(&simulator).await?,
    };
    let result = account.run_suite().await;
    let cleaned =
        account.run("DROP DATABASE IF EXISTS $; DROP ROLE IF EXISTS $_MANAGED; DROP ROLE IF EXISTS $_OUTSIDER").await;
    Result::and(result, cleaned)
}

async fn on_simulator(simulator: &Simulator) -> Result<Account> {
    let url = Some(simulator.url());
    Account::log_in("test", "ci", "accountadmin", "secret", url).await
}

/// These would change a live account's settings, or share its data.
#[tokio::test]
async fn every_other_sort_of_grant_conforms_on_the_simulator() -> Result<()> {
    for right in [
        Right::Inherited,
        Right::Extra,
        Right::OfUser,
        Right::OfShare,
    ] {
        let simulator = Simulator::start(Options::default()).await?;
        simulator.execute(OPT_IN)?;
        simulator.add_privilege("TABLE", Right::Extra.privilege())?;
        let account = Account {
            right,
            ..on_simulator(&simulator).await?
        };
        let result = account.run_suite().await;
        result.map_err(|failures| format!("{right:?}: {failures}"))?;
    }
    Ok(())
}
