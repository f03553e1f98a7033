//! A name from a directory is text, and takes over no role.

use regrant_testcontainers::{juju, snowflake};

use super::{POLICY, start_company};
use crate::project::Project;

#[test]
fn odd_names_become_accounts_of_those_very_names() {
    let policy = POLICY.replace(
        "readers: { ",
        "'{schema}_r': { for_schemas: public, members: group:finance }\n      readers: { ",
    );
    let company = start_company(&policy, "");
    let names = [
        "${target}",
        "*",
        "a: [b]",
        "group:finance",
        "o'neil\"; DROP TABLE pay; --",
        "{schema}_x",
    ];
    company.employ(&names);
    company.run(0, "apply --yes");
    company.run(0, "plan --exit-code");
    assert_eq!(company.readers(), names.join(" "));
    assert_eq!(
        company.sql("SELECT pg_has_role('{schema}_x', 'public_r', 'member')"),
        "t"
    );
}

#[test]
fn a_name_in_two_letter_cases_is_one_person_only_if_the_policy_says_so() {
    let company = start_company(POLICY, "");
    company.employ(&["ann", "Ann", "bob"]);
    company
        .run(1, "apply --yes")
        .says("both `Ann` and `ann`")
        .says("lowercase: true");

    let lowercase = POLICY.replace("team }", "team, person_names: { lowercase: true } }");
    company.write("regrant.yaml", &lowercase);
    company.run(0, "apply --yes");
    assert_eq!(company.readers(), "ann bob");
}

#[test]
fn a_name_that_is_already_a_roles_stops_the_run() {
    let policy = POLICY.replace("roles:\n", "roles:\n      api: { login: true }\n");
    let setup = "CREATE ROLE ann LOGIN; CREATE ROLE dba LOGIN SUPERUSER; CREATE ROLE team ROLE ann;
        CREATE ROLE owner; ALTER TABLE pay OWNER TO owner";
    let company = start_company(&policy, setup);
    for (name, cause) in [
        ("pg_monitor", "comes with the system"),
        ("dba", "is a superuser"),
        ("team", "has members, and cannot log in"),
        ("owner", "owns or holds something"),
        ("readers", "is declared as a role for others"),
        ("regrant_logins", "is not possible"),
        ("api", "is declared with a login"),
        ("Ann", "beside the login `ann`"),
        ("PUBLIC", "`public` is everyone"),
    ] {
        company.employ(&["bob", name]);
        company.run(1, "apply --yes --allow all").says(cause);
    }
    assert_eq!(company.readers(), "-");

    // The policy can say that the role is theirs.
    company.write(
        "regrant.yaml",
        &format!("{policy}people: {{ owner: {{ accounts: {{ app: owner }} }} }}"),
    );
    company.employ(&["ann", "owner"]);
    company.run(0, "apply --yes");
    assert_eq!(company.readers(), "ann owner");
}

#[test]
fn forbid_passes_over_people_with_no_account_unless_a_login_may_be_theirs() {
    let (people, _) = POLICY.split_once("    logins").unwrap();
    let policy = format!(
        "{people}    forbid: {{ who: group:finance, privileges: select, tables: public.pay }}\n"
    );
    let company = start_company(
        &policy,
        "CREATE ROLE ann_lee LOGIN; GRANT SELECT ON pay TO ann_lee",
    );
    company.employ(&["bob"]);
    company
        .run(0, "plan")
        .prints("finds no account here for anyone");
    company.employ(&["bob", "ann.lee@example.com"]);
    company.run(1, "plan").says("but ann_lee can log in");
    let rule = "    account_names: { before: '@', replace: { '.': _ } }\n";
    company.write("regrant.yaml", &format!("{policy}{rule}"));
    company.run(3, "plan");
}

fn with_staff(system: &str, names: &str) -> Project {
    let (people, _) = POLICY.split_once("postgres:").unwrap();
    let project = Project::new(&format!("{people}{system}"));
    let rows = names.split(' ').map(|name| format!("{name};Finance\n"));
    project.write(
        "staff.csv",
        &format!("login;team\n{}", String::from_iter(rows)),
    );
    project
}

#[tokio::test]
async fn on_snowflake_a_prefix_is_part_of_the_name() {
    let account = snowflake::Simulator::start(Default::default())
        .await
        .unwrap();
    let project = with_staff(
        "snowflake: { dw: { logins: group:finance } }",
        "user:admin ann@example.com",
    )
    .with("SNOWFLAKE_URL", &account.url())
    .with("SNOWFLAKE_ACCOUNT", "test")
    .with("SNOWFLAKE_USER", "ci")
    .with("SNOWFLAKE_PASSWORD", "secret");
    project
        .run(0, "apply --yes")
        .prints("group:finance from hr");
    project.run(0, "plan --exit-code");
    let members = account
        .execute("SHOW GRANTS OF ROLE regrant_logins")
        .unwrap();
    let mut members = members.column("grantee_name");
    members.sort();
    assert!(
        members[0].contains("ANN@EXAMPLE.COM") && members[1].contains("USER:ADMIN"),
        "{members:?}"
    );

    account.execute("CREATE USER dbt TYPE = SERVICE").unwrap();
    project.write("staff.csv", "login;team\ndbt;Finance\n");
    project.run(1, "plan").says("is a service's");
}

#[tokio::test]
async fn on_juju_a_group_gives_levels_and_nobody_in_it_is_everyone() {
    let options = juju::Options::default().seed("offers: { admin/db.pg: {} }");
    let controller = juju::Simulator::start(options).await.unwrap();
    let target = "juju:
  ops:
    account_names: { suffix: '@external' }
    offers: { admin/db.pg: { consume: [group:finance], reason: Month end } }";
    let project = |names| {
        with_staff(target, names)
            .with(
                "JUJU_CONTROLLER_ADDRESSES",
                &controller.address().to_string(),
            )
            .with("JUJU_CA_CERT", controller.ca_pem())
            .with("JUJU_USERNAME", juju::ADMIN)
            .with("JUJU_PASSWORD", juju::PASSWORD)
    };
    let plan = project("ann").run(0, "plan --format json").json();
    let change = &plan["targets"][0]["changes"][0];
    assert_eq!(change["principal"], "ann@external");
    assert_eq!(change["rule_reason"], "Month end");
    assert_eq!(change["source"]["directory"], "hr");
    project("ann everyone")
        .run(1, "plan")
        .says("is everyone, not a person's account");
}
