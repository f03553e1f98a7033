//! Accounts and policies that between them make the adapter send each of its statements.

use regrant_core::Consent;

use crate::account::{Account, BOB_LEAVES, OPT_IN, repeat};
use crate::connecting::Desk;
use crate::users::public_key;

/// What every scenario starts from.
const ESTATE: &str = "
    CREATE DATABASE db; CREATE SCHEMA db.s; CREATE TABLE db.s.t (a INT); CREATE ROLE r;
    CREATE ROLE other; CREATE DATABASE ROLE db.d; CREATE USER ann; CREATE USER bob;";

/// An account, and the policies that are applied to it in turn.
struct Scenario {
    seed: String,
    /// The policy's top-level keys.
    people: &'static str,
    policies: Vec<String>,
}

impl Scenario {
    fn new(seed: &str, policies: &[&str]) -> Self {
        Self {
            seed: seed.to_owned(),
            people: "",
            policies: policies.iter().map(|&policy| policy.to_owned()).collect(),
        }
    }
}

fn scenarios() -> Vec<Scenario> {
    vec![
        every_kind(),
        // Roles and memberships come, lose their options, and go.
        Scenario::new(
            "",
            &[
                r#"
                roles:
                  plain: { member_of: [db.d], users: [ann] }
                  db.plain: { member_of: [db.d], users: [ann] }
                  noted: { comment: "it's a \\", member_of: [{ role: r, grant_option: true }] }
                  db.noted: { comment: new }
                  r: { comment: changed }
                  db.d: { comment: changed }"#,
                "
                roles:
                  plain: { users: [] }
                  db.plain: { users: [] }
                  noted: { member_of: [r] }
                  r:",
                "roles: { noted: , plain: { absent: true }, db.plain: { absent: true } }",
            ],
        ),
        // The same for privileges, with each sort of grantee.
        Scenario::new(
            &repeat(10, |n| format!("CREATE TABLE db.s.t{n} (a INT)")),
            &[
                "
                roles: { r: , db.d: , other: , 'user:ann': { external: true } }
                grants:
                  - { to: [r, db.d], privileges: select, tables: 'db.s.*', future: true,
                      grant_option: true }
                  - { to: other, privileges: select, views: 'db.*.*', future: true }
                  - { to: other, privileges: usage, schemas: 'db.*', future: true }
                  - { to: other, privileges: imported privileges, databases: snowflake }
                  - { to: 'user:ann', privileges: select, tables: db.s.t }",
                "
                roles: { r: , db.d: , other: , 'user:ann': { external: true } }
                grants: [{ to: [r, db.d], privileges: select, tables: 'db.s.*', future: true }]
                revoke: [{ from: 'user:ann', privileges: select, tables: db.s.t }]",
                "
                roles: { r: , db.d: }
                owners: [{ to: db.d, tables: db.s.t }, { to: r, schemas: db.s }]",
            ],
        ),
        // What was passed on goes with CASCADE.
        Scenario::new(
            "GRANT USAGE ON DATABASE db TO ROLE r WITH GRANT OPTION;
            USE ROLE r; GRANT USAGE ON DATABASE db TO ROLE other",
            &["roles: { r: }"],
        ),
        Scenario::new(
            "GRANT ROLE other TO ROLE r WITH GRANT OPTION; CREATE ROLE third;
            USE ROLE r; GRANT ROLE other TO ROLE third",
            &["roles: { r: }"],
        ),
        // Inherited grants and future owners, in each sort of container.
        Scenario::new(
            OPT_IN,
            &[
                "
                roles: { r: , db.d: }
                grants:
                  - { to: [r, db.d], privileges: select, tables: 'db.*.*', inherited: true }
                  - { to: r, privileges: select, views: ['*.*.*', 'db.s.*'], inherited: true }
                  - { to: r, privileges: usage, warehouses: '*', inherited: true }
                owners:
                  - { to: r, tables: ['db.*.*', 'db.s.*'], future: only }
                  - { to: db.d, views: 'db.s.*', future: only }",
                "roles: { r: , db.d: }",
            ],
        ),
        Scenario::new(
            "CREATE APPLICATION app",
            &[
                "
                roles:
                  r: { member_of: 'app:snowflake.events_viewer' }
                  app:snowflake.events_viewer: { external: true, users: ann }",
                "roles: { r: , 'app:snowflake.events_viewer': { external: true, users: [] } }",
            ],
        ),
        Scenario::new(
            "CREATE DATABASE raw; CREATE SECURE VIEW db.s.v AS SELECT 1; CREATE SHARE wide;
            ALTER SHARE wide ADD ACCOUNTS = a.a, a.b, a.c",
            &[
                "
                shares: { partner: , noted: { comment: new } }
                roles: { db.d: { members: 'share:partner' } }
                grants:
                  - { to: 'share:partner', profile: read, schemas: db.s }
                  - { to: 'share:partner', privileges: reference_usage, databases: raw }",
                "shares: { partner: { comment: changed } }",
            ],
        ),
        users(),
        // A role and a database role of one name make a grantor ambiguous.
        Scenario::new(
            "CREATE ROLE d; GRANT SELECT ON TABLE db.s.t TO ROLE d WITH GRANT OPTION;
            GRANT SELECT ON TABLE db.s.t TO DATABASE ROLE db.d WITH GRANT OPTION;
            GRANT USAGE ON DATABASE db TO ROLE d; GRANT USAGE ON SCHEMA db.s TO ROLE d;
            USE ROLE d; GRANT SELECT ON TABLE db.s.t TO ROLE r",
            &["roles: { d: , db.d: }"],
        ),
        Scenario::new(
            "CREATE FUNCTION db.s.f(a VECTOR(FLOAT, 8), b TIMESTAMP_NTZ) RETURNS INT AS 'x';
            CREATE FUNCTION db.s.metric(a TABLE(c DATE)) RETURNS INT AS 'x';
            CREATE PROCEDURE db.s.p(a TEXT, b INT) RETURNS INT AS 'x'",
            &["
                roles: { r: }
                grants:
                  - { to: r, privileges: usage, functions: 'db.s.*' }
                  - { to: r, privileges: usage, procedures: 'db.s.*' }"],
        ),
        Scenario::new(
            "CREATE VIEW db.s.v AS SELECT a FROM db.s.t",
            &["
                roles: { r: }
                forbid: [{ who: r, privileges: select, tables: db.s.t }]"],
        ),
        // A listing beyond Snowflake's limit is narrowed and paged.
        Scenario::new(
            &repeat(10_001, |n| format!("CREATE TABLE db.s.t{n} (a INT)")),
            &["
                roles: { r: }
                grants: [{ to: r, privileges: select, tables: '*.*.t1' }]"],
        ),
        Scenario {
            people: BOB_LEAVES,
            ..Scenario::new("GRANT ROLE r TO USER bob", &["roles: { r: }"])
        },
    ]
}

/// Creates a user with each property, sets each, and unsets those that can be.
fn users() -> Scenario {
    let key = public_key();
    let every = format!(
        "{{ type: service, default_role: r, default_warehouse: wh, default_secondary_roles: none, \
         comment: new, disabled: true, rsa_public_key: '{key}', rsa_public_key_2: '{key}' }}"
    );
    let undone = "users: { ann: { default_role: none, default_warehouse: none, disabled: false, \
                  default_secondary_roles: all, rsa_public_key: none, rsa_public_key_2: none } }";
    let declared = format!("users: {{ plain: , dbt: {every}, ann: {every} }}");
    Scenario::new("", &[&declared, undone])
}

/// Grants on, revokes on and moves every kind in the manual's table, which another test keeps
/// complete.
fn every_kind() -> Scenario {
    let manual = include_str!("../../../../docs/snowflake-kinds.md");
    let (_, table) = manual.split_once("| `account` | ").unwrap();
    let table = format!("| `account` | {table}");
    let mut seed = String::new();
    let mut grants = String::new();
    let mut owners = String::new();
    let mut is_in_schema = true;
    for row in table.lines().take_while(|line| line.starts_with('|')) {
        let cells: Vec<&str> = row.split('|').map(str::trim).collect();
        let key = cells[1].trim_matches('`');
        // These are the privileges of `all`. The others add words, and no shape.
        let privileges = cells[2];
        let future = cells[4].contains("future");
        // The kinds that lie directly in the account come last.
        is_in_schema &= key != "warehouses";
        let name = match key {
            "account" => "true".to_owned(),
            "databases" => "db".to_owned(),
            "schemas" => "db.s".to_owned(),
            "roles" => "other".to_owned(),
            "database_roles" => "db.d".to_owned(),
            _ => {
                let prefix = if is_in_schema { "db.s." } else { "" };
                seed += &creation(key, &format!("{prefix}my_{key}"));
                format!("{prefix}my_{key}")
            }
        };
        if !privileges.is_empty() {
            let mut objects = name.clone();
            if future && let Some((container, _)) = name.rsplit_once('.') {
                objects = format!("'{container}.*', future: true");
            }
            grants += &format!("  - {{ to: r, privileges: [{privileges}], {key}: {objects} }}\n");
        }
        if !FIXED_OWNER.contains(&key) {
            owners += &format!("  - {{ to: r, {key}: {name} }}\n");
        }
    }
    let roles = "roles: { r: }\n";
    let policies = [
        &format!("{roles}grants:\n{grants}"),
        roles,
        &format!("{roles}owners:\n{owners}"),
    ];
    Scenario::new(&seed, &policies)
}

/// The kinds whose owner a policy cannot set.
const FIXED_OWNER: &[&str] = &[
    "account",
    "connections",
    "model_monitors",
    "models",
    "services",
];

fn creation(key: &str, name: &str) -> String {
    let singular = match key.strip_suffix("ies") {
        Some(stem) => format!("{stem}y"),
        None => key.trim_end_matches('s').to_owned(),
    };
    let keyword = singular.replace('_', " ");
    match key {
        "functions" | "procedures" => format!("CREATE {keyword} {name}() RETURNS INT AS 'x';"),
        _ => format!("CREATE {keyword} {name};"),
    }
}

/// Every statement that reaches the simulator in any scenario.
pub async fn statements() -> Vec<String> {
    let mut statements = Vec::new();
    for scenario in scenarios() {
        let mut account = Account::new(&format!("{ESTATE}{}", scenario.seed)).await;
        account.people = scenario.people;
        for policy in &scenario.policies {
            let plan = account.try_plan(policy).await;
            let plan = plan.unwrap_or_else(|error| panic!("{error}\n{policy}"));
            if let Err(error) = plan.apply(&Consent::default().allow("all")).await {
                panic!("{error}\n{policy}");
            }
        }
        statements.extend(account.statements());
    }
    // A snapshot reads what no plan does.
    let account = Account::new(ESTATE).await;
    let policy = account.policy("").unwrap();
    policy.snapshot(&account.options).await.unwrap();
    statements.extend(account.statements());

    let desk = Desk::new("").await;
    desk.login("password = 'p'\nsecondary_roles = 'all'", &[])
        .await;
    statements.extend(desk.account.statements());
    statements
}
