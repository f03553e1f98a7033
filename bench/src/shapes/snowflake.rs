//! The shapes on the Snowflake simulator. In each, the user `u1` is to read the table `d.s1.t1`.

use anyhow::Result;
use regrant_testcontainers::snowflake::{Options, Simulator};
use serde_json::{Value, json};

use super::{Design, Shape, Site, numbered};

pub const SHAPES: &[Shape] = &[
    Shape {
        name: "snowflake-tenants",
        usual_size: 200,
        about: "schemas, each with a reader and a user, and staff who read them all",
        design: Design::Snowflake(tenants),
    },
    Shape {
        name: "snowflake-forbids",
        usual_size: 200,
        about: "such tenants, each forbidden the others' tables",
        design: Design::Snowflake(forbids),
    },
];

pub struct Estate {
    sql: String,
    target: Value,
}

impl Estate {
    pub(super) async fn start(self) -> Result<Site> {
        let account = Simulator::start(Options::default()).await?;
        account.execute(&self.sql)?;
        let variables = vec![
            ("SNOWFLAKE_URL", account.url()),
            ("SNOWFLAKE_ACCOUNT", "bench".to_owned()),
            ("SNOWFLAKE_USER", "bench".to_owned()),
            ("SNOWFLAKE_PASSWORD", "any".to_owned()),
        ];
        Ok(Site {
            backend: "snowflake",
            policy: json!({ "version": 1, "snowflake": { "dw": self.target } }),
            variables,
            principal: "user:u1",
            privilege: "select",
            object: "d.s1.t1",
            _server: Box::new(account),
        })
    }
}

fn tenants(count: usize) -> Estate {
    let mut sql = "CREATE DATABASE d;".to_owned();
    let mut roles = json!({});
    for schema in numbered("s", count) {
        sql += &format!("CREATE SCHEMA d.{schema}; CREATE USER {schema}_app;");
        for table in numbered("t", 5) {
            sql += &format!("CREATE TABLE d.{schema}.{table} (a INT);");
        }
        let members = [format!("user:{schema}_app"), "support".to_owned()];
        roles[format!("{schema}_ro")] = json!({ "members": members });
    }
    for user in numbered("u", count / 20) {
        sql += &format!("CREATE USER {user};");
    }
    roles["support"] = json!({ "members": numbered("user:u", count / 20) });
    let grant =
        json!({ "to": "{schema}_ro", "profile": "read", "schemas": "d.s*", "future": true });
    let target = json!({ "roles": roles, "grants": [grant] });
    Estate { sql, target }
}

fn forbids(count: usize) -> Estate {
    let mut estate = tenants(count);
    let mut rules = Vec::new();
    for schema in numbered("s", count) {
        rules.push(json!({
            "who": format!("user:{schema}_app"),
            "privileges": "all",
            "tables": "d.s*.*",
            "except": format!("d.{schema}.*"),
        }));
    }
    estate.target["forbid"] = json!(rules);
    estate
}
