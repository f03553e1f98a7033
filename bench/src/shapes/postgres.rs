//! The shapes on PostgreSQL. In each, the login `u1` is to read the table `s1.t1`.

use anyhow::Result;
use fastrand::Rng;
use regrant_testcontainers::postgres::{Options, Server};
use serde_json::{Value, json};

use super::{Design, Shape, Site, numbered};

pub const SHAPES: &[Shape] = &[
    shape("logins", 500, logins, "logins, each in three groups"),
    shape(
        "leavers",
        500,
        leavers,
        "leavers, half of them with no account",
    ),
    shape(
        "grantees",
        500,
        grantees,
        "logins, each granted CONNECT itself",
    ),
    shape("chain", 200, chain, "roles, each in the one before"),
    shape(
        "tenants",
        200,
        tenants,
        "schemas, each with a reader and a login",
    ),
    shape(
        "support",
        200,
        support,
        "tenants, and staff who read them all",
    ),
    shape(
        "switching",
        200,
        switching,
        "tenants, and staff who SET ROLE to each",
    ),
    shape(
        "delegated",
        200,
        delegated,
        "tenants and staff, with no superuser",
    ),
    shape(
        "routines",
        200,
        routines,
        "tenants, each with a function for PUBLIC",
    ),
    shape(
        "forbids",
        200,
        forbids,
        "tenants, each forbidden the others' tables",
    ),
    shape(
        "exemptions",
        200,
        exemptions,
        "tenants, each with its own unless_via",
    ),
    shape(
        "acls",
        2000,
        acls,
        "tables, each granted to its own three roles",
    ),
    shape(
        "views",
        400,
        views,
        "tables, each under three layers of views",
    ),
];

const fn shape(
    name: &'static str,
    usual_size: usize,
    design: fn(usize) -> Estate,
    about: &'static str,
) -> Shape {
    Shape {
        name,
        usual_size,
        about,
        design: Design::Postgres(design),
    }
}

const ADMIN_PASSWORD: &str = "bench";

pub struct Estate {
    /// What makes the objects, in the database `shop`.
    sql: String,
    target: Value,
    /// The policy's other top-level keys.
    top: Value,
    /// Whether regrant logs in as `admin`, who has CREATEROLE and owns the database, as on a managed
    /// service. Otherwise it is a superuser.
    is_delegated: bool,
}

impl Estate {
    fn new(sql: String, target: Value) -> Self {
        Self {
            sql,
            target,
            top: json!({}),
            is_delegated: false,
        }
    }

    /// Appends a rule to one of the target's lists.
    fn add_rule(&mut self, list: &str, rule: Value) {
        match self.target[list].as_array_mut() {
            Some(rules) => rules.push(rule),
            None => self.target[list] = json!([rule]),
        }
    }

    pub(super) fn start(self) -> Result<Site> {
        let server = Server::start_with(Options::default().setting("autovacuum", "off"))?;
        let mut url = server.admin_url("shop");
        let mut opening = "CREATE DATABASE shop;\n\\connect shop\n".to_owned();
        if self.is_delegated {
            url = server.url("admin", ADMIN_PASSWORD, "shop");
            opening += &format!(
                "CREATE ROLE admin LOGIN CREATEROLE PASSWORD '{ADMIN_PASSWORD}';
                 ALTER DATABASE shop OWNER TO admin;
                 SET ROLE admin;\n"
            );
        }
        server.psql("postgres", &(opening + &self.sql))?;

        let mut policy = self.top;
        policy["version"] = json!(1);
        policy["postgres"] = json!({ "app": self.target });
        Ok(Site {
            backend: "postgres",
            policy,
            variables: vec![("DATABASE_URL", url)],
            principal: "u1",
            privilege: "select",
            object: "s1.t1",
            _server: Box::new(server),
        })
    }
}

/// Makes schemas that each have tables, and for each table `beside` with its number for `{n}`.
fn schemas_with(schemas: usize, tables: usize, beside: &str) -> String {
    let mut sql = String::new();
    for schema in 0..schemas {
        sql += &format!("CREATE SCHEMA s{schema}");
        for table in 0..tables {
            let beside = beside.replace("{n}", &table.to_string());
            sql += &format!(" CREATE TABLE t{table} (a int) {beside}");
        }
        sql += ";\n";
    }
    sql
}

fn schemas(count: usize, tables: usize) -> String {
    schemas_with(count, tables, "")
}

fn reading(role: &str, schemas: &str) -> Value {
    json!({ "to": role, "profile": "read", "schemas": schemas })
}

fn logins(count: usize) -> Estate {
    let teams = count / 10;
    let mut random = Rng::with_seed(1);
    let mut members = vec![Vec::new(); teams];
    let mut estate = Estate::new(schemas(50, 20), json!({ "grants": [reading("u1", "s1")] }));
    for login in numbered("u", count) {
        estate.target["roles"][&login] = json!({ "login": true });
        for team in random.choose_multiple(0..teams, 3) {
            members[team].push(login.clone());
        }
    }
    for (team, members) in members.into_iter().enumerate() {
        let role = format!("r{team}");
        estate.top["groups"][format!("g{team}")] = json!(members);
        estate.target["roles"][&role] = json!({ "members": [format!("group:g{team}")] });
        estate.add_rule("grants", reading(&role, &format!("s{}", team % 50)));
    }
    estate
}

fn leavers(count: usize) -> Estate {
    let target = json!({ "roles": { "u1": { "login": true } }, "grants": [reading("u1", "s1")] });
    let mut estate = Estate::new(schemas(2, 20) + "CREATE ROLE staff;\n", target);
    let logins = numbered("u", count);
    for login in &logins {
        estate.sql += &format!("CREATE ROLE {login} LOGIN IN ROLE staff;\n");
    }
    estate.sql += &format!("GRANT CONNECT ON DATABASE shop TO {};", logins.join(", "));
    for leaver in logins
        .into_iter()
        .step_by(2)
        .chain(numbered("former", count / 2))
    {
        estate.top["people"][leaver] = json!({ "offboarded": true });
    }
    estate
}

fn grantees(count: usize) -> Estate {
    let logins = numbered("u", count);
    let connect = json!({ "to": logins, "privileges": "connect", "databases": "shop" });
    let mut estate = Estate::new(
        schemas(2, 2),
        json!({ "grants": [connect, reading("u1", "s1")] }),
    );
    for login in logins {
        estate.target["roles"][login] = json!({ "login": true });
    }
    estate
}

fn chain(count: usize) -> Estate {
    let target = json!({ "roles": { "r0": {} }, "grants": [reading("r0", "s1")] });
    let mut estate = Estate::new(schemas(2, 20), target);
    let roles = &mut estate.target["roles"];
    for number in 1..count {
        roles[format!("r{number}")] = json!({ "member_of": format!("r{}", number - 1) });
        if number % 10 == 1 {
            roles[format!("u{number}")] =
                json!({ "login": true, "member_of": format!("r{number}") });
        }
    }
    estate
}

fn tenants(count: usize) -> Estate {
    let target = json!({
        "created_by": "postgres",
        "roles": {
            "u1": { "login": true, "member_of": "s1_ro" },
            "{schema}_ro": { "for_schemas": "s*" },
            "{schema}_app": { "for_schemas": "s*", "login": true, "member_of": "{schema}_ro" },
        },
        "grants": [{ "to": "{schema}_ro", "profile": "read", "schemas": "s*", "future": true }],
    });
    Estate::new(schemas(count, 5), target)
}

fn support(count: usize) -> Estate {
    let mut estate = tenants(count);
    let roles = &mut estate.target["roles"];
    roles["support"] = json!({});
    roles["{schema}_ro"]["members"] = json!("support");
    for login in numbered("u", count / 20) {
        roles[login] = json!({ "login": true, "member_of": "support" });
    }
    estate
}

fn switching(count: usize) -> Estate {
    let mut estate = support(count);
    estate.target["roles"]["support"] = json!({ "inherit": false });
    estate.target["roles"]["u1"]["member_of"] = json!(["support", "s1_ro"]);
    estate
}

fn delegated(count: usize) -> Estate {
    let mut estate = support(count);
    estate.is_delegated = true;
    estate.target["created_by"] = json!("admin");
    estate
}

fn routines(count: usize) -> Estate {
    let mut estate = tenants(count);
    for schema in numbered("s", count) {
        estate.sql +=
            &format!("CREATE FUNCTION {schema}.one() RETURNS int LANGUAGE sql AS 'SELECT 1';\n");
    }
    estate
}

fn forbids(count: usize) -> Estate {
    let mut estate = tenants(count);
    for schema in numbered("s", count) {
        let rule = json!({
            "who": format!("{schema}_app"),
            "privileges": "all",
            "tables": "s*.*",
            "except": format!("{schema}.*"),
        });
        estate.add_rule("forbid", rule);
    }
    estate
}

fn exemptions(count: usize) -> Estate {
    let mut estate = tenants(count);
    let rule = json!({
        "who": "*",
        "privileges": "all",
        "tables": "s*.*",
        "unless_via": "{schema}_ro",
    });
    estate.add_rule("forbid", rule);
    estate
}

fn acls(count: usize) -> Estate {
    let mut random = Rng::with_seed(1);
    let roles = numbered("r", 100);
    let usage = json!({ "to": roles, "privileges": "usage", "schemas": "s*" });
    let target = json!({ "grants": [usage, reading("u1", "s1")] });
    let mut estate = Estate::new(schemas(count / 100, 100), target);
    for role in &roles {
        estate.target["roles"][role] = json!({});
    }
    for login in numbered("u", 200) {
        let member_of = random.choose_multiple(&roles, 2);
        estate.target["roles"][login] = json!({ "login": true, "member_of": member_of });
    }
    for number in 0..count {
        let table = format!("s{}.t{}", number / 100, number % 100);
        let to = random.choose_multiple(&roles, 3);
        estate.add_rule(
            "grants",
            json!({ "to": to, "privileges": "select", "tables": table }),
        );
    }
    estate
}

fn views(count: usize) -> Estate {
    let layers = "CREATE VIEW a{n} AS TABLE t{n} \
                  CREATE VIEW b{n} AS TABLE a{n} \
                  CREATE VIEW c{n} AS TABLE b{n}";
    let mut estate = logins(200);
    estate.sql = schemas_with(count / 20, 20, layers);
    let usage = json!({ "to": numbered("r", 20), "privileges": "usage", "schemas": "s*" });
    estate.target["grants"] = json!([usage, reading("u1", "s1")]);
    for schema in 0..count / 20 {
        let (to, views) = (format!("r{}", schema % 20), format!("s{schema}.c*"));
        estate.add_rule(
            "grants",
            json!({ "to": to, "privileges": "select", "views": views }),
        );
    }
    estate
}
