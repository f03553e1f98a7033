//! People across systems, and access that runs out.

use jiff::{SignedDuration, Timestamp};
use regrant_testcontainers::{juju, snowflake};

use super::{Estate, POLICY, STAFF, list, section, staff};

const EVERYWHERE: &str = "\
version: 1
groups:
  analysts: [alice]
people:
  bob: { accounts: { warehouse: bob_jones } }
postgres:
  app:
    roles:
      reporting: { members: [group:analysts] }
    grants:
      - { to: reporting, privileges: select, tables: public.t1 }
snowflake:
  warehouse:
    account: test
    user: regrant
    password_env: SECRET
    url: SNOWFLAKE_URL
    roles:
      analyst: { users: [group:analysts] }
    grants:
      - { to: analyst, profile: read, schemas: sales.mart }
juju:
  ops:
    addresses: [JUJU_ADDRESS]
    user: admin
    password_env: SECRET
    ca_cert_file: ca.pem
    offers:
      admin/default.db: { consume: [group:analysts] }
";

#[tokio::test]
async fn one_line_onboards_a_person_everywhere_and_one_offboards_them() {
    let warehouse = snowflake::Simulator::start(snowflake::Options::default())
        .await
        .unwrap();
    let objects = [
        "DATABASE sales",
        "SCHEMA sales.mart",
        "TABLE sales.mart.orders (id INT)",
        "USER alice",
        "USER bob_jones",
    ];
    objects
        .iter()
        .for_each(|object| drop(warehouse.execute(&format!("CREATE {object}")).unwrap()));
    let seed = "users: { alice: {}, bob: {} }\noffers: { admin/default.db: {} }";
    let ops = juju::Simulator::start(juju::Options::default().seed(seed))
        .await
        .unwrap();
    let policy = EVERYWHERE
        .replace("SNOWFLAKE_URL", &warehouse.url())
        .replace("JUJU_ADDRESS", &format!("'{}'", ops.address()));
    let Estate { server, project } = Estate::start(STAFF, &policy);
    let estate = Estate {
        server,
        project: project.with("SECRET", juju::PASSWORD),
    };
    estate.write("ca.pem", ops.ca_pem());
    let reach = |role: &str, user: &str| {
        [
            estate.sql(&format!(
                "SELECT has_table_privilege('{role}', 't1', 'select')"
            )) == "t",
            warehouse.has_privilege(
                &format!("USER {user}"),
                "SELECT",
                "TABLE",
                "sales.mart.orders",
            ),
            ops.level(role, &juju::Object::offer("admin/default.db")) == Some("consume"),
        ]
    };
    estate.run(0, "apply --yes");
    assert_eq!(reach("bob", "bob_jones"), [false; 3]);

    let joined = policy.replace("[alice]", "[alice, bob]");
    estate.write("regrant.yaml", &joined);
    let applied = estate
        .run(0, "apply --yes")
        .prints("gains select on table SALES.MART.ORDERS");
    assert_eq!(
        section(&applied, "Effect on logins in app"),
        ["bob gains select on table public.t1"]
    );
    assert_eq!(
        section(&applied, "Effect on logins in ops"),
        ["bob gains consume on offer admin/default.db"]
    );
    assert_eq!(reach("bob", "bob_jones"), [true; 3]);
    estate
        .run(0, "access bob")
        .prints("bob -> reporting: select on table public.t1 (regrant.yaml:11)")
        .prints("user:BOB_JONES -> ANALYST: select on table SALES.MART.ORDERS (regrant.yaml:21)")
        .prints("bob: consume on offer admin/default.db (regrant.yaml:29)");
    estate
        .run(0, "who admin/default.*")
        .prints("admin: admin on offer admin/default.db (from superuser on the controller)");
    estate
        .run(0, "who controller")
        .prints("bob: login on the controller");

    estate.sql("ALTER TABLE t2 OWNER TO bob; GRANT SELECT ON t1 TO bob");
    estate.write(
        "regrant.yaml",
        &joined.replace("bob: { accounts", "bob: { offboarded: true, accounts"),
    );
    let applied = estate
        .run(0, "apply --yes")
        .prints("bob is offboarded and still owns 1 object: table public.t2");
    assert_eq!(
        applied.stdout.matches("can no longer log in").count(),
        3,
        "{}",
        applied.stdout
    );
    assert_eq!(
        [reach("bob", "bob_jones"), reach("alice", "alice")],
        [[false; 3], [true; 3]]
    );
    assert_eq!(
        estate.sql("SELECT rolcanlogin FROM pg_roles WHERE rolname = 'bob'"),
        "f"
    );
    assert!(ops.is_disabled("bob"));
    assert_eq!(
        estate
            .run(0, "access bob")
            .stdout
            .matches("cannot log in")
            .count(),
        3
    );
    assert!(
        list(&estate.run(0, "access bob --format json").json()["access"])
            .iter()
            .all(|access| access["login"] == false)
    );
    estate.run(0, "plan --exit-code");
}

#[test]
fn a_plan_gives_a_week_of_notice_and_then_takes_what_has_expired() {
    let estate = staff();
    let expire_in = |days: i64| {
        let date = (Timestamp::now() + SignedDuration::from_hours(days * 24))
            .strftime("%Y-%m-%d")
            .to_string();
        let rule = format!(
            "      - {{ to: analysts, privileges: select, tables: public.t2, expires: {date} }}\n"
        );
        estate.write(
            "regrant.yaml",
            &(POLICY.replace("carol", &format!("{{ role: carol, expires: {date} }}")) + &rule),
        );
        date
    };
    expire_in(9);
    assert!(!estate.run(0, "apply --yes").stdout.contains("expires"));
    let date = expire_in(6);
    estate
        .run(0, "plan --exit-code")
        .prints(&format!(
            "the membership of carol in reporting expires on {date} 00:00 UTC (regrant.yaml:8)"
        ))
        .prints(&format!(
            "a rule for analysts expires on {date} 00:00 UTC (regrant.yaml:11)"
        ));
    expire_in(-1);
    assert_eq!(
        section(
            &estate
                .run(0, "apply --yes")
                .prints("expired, regrant.yaml:11"),
            "Effect on logins"
        ),
        [
            "alice, bob lose select on table public.t2",
            "carol loses select on table public.t1 (only after SET ROLE)"
        ]
    );
    assert_eq!(
        estate.sql("SELECT has_table_privilege('bob', 't2', 'select'), pg_has_role('carol', 'reporting', 'member')"),
        "f|f"
    );
}

#[test]
fn a_slip_in_the_name_of_someone_who_has_left_is_an_error() {
    let estate = staff();
    estate.sql(r#"CREATE ROLE mallory LOGIN; CREATE ROLE "eve@example.com" LOGIN"#);
    let plan = |code, person: &str| {
        estate.write("regrant.yaml", &format!("{POLICY}people: {{ {person} }}"));
        estate.run(code, "plan --exit-code")
    };
    for (written, meant) in [
        ("Mallory", "mallory"),
        ("malory", "mallory"),
        ("eve", "eve@example.com"),
    ] {
        plan(1, &format!("{written}: {{ offboarded: true }}")).says(&format!(
            "{written} is offboarded and has no account here, but {meant} can log in"
        ));
    }
    plan(0, "rob: { offboarded: true }").prints("has an account for rob");
    assert!(
        !plan(0, "malory: { offboarded: true, not_on: app }")
            .stdout
            .contains("warning")
    );
}
